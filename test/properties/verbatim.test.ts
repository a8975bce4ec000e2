import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { parseMessages } from "../../src/protocol/parse.ts";
import { jsonFor, parseRequest, verbatim } from "../../src/protocol/verbatim.ts";
import { readEvents } from "../../src/sources/transports/http-body.ts";

const runs = { seed: 1, numRuns: 300 };

/** What a server is sent for a caller's request, and whether any of the caller's bytes are in it. */
function passedOn(bytes, change = (args) => args) {
  const { params } = parseRequest(bytes);
  const json = jsonFor({ jsonrpc: "2.0", id: 7, params: { name: "real", arguments: change(params.arguments) } });
  const text = new TextDecoder("utf-8", { fatal: true }).decode(
    Buffer.concat([json].flat().map((each) => Buffer.from(each))),
  );
  return { text, asItCame: typeof json !== "string" };
}

const request = (args) => Buffer.from(`{"method":"tools/call","params":{"name":"é","arguments":${args}},"id":1}`);
const sent = (args) => `{"jsonrpc":"2.0","id":7,"params":{"name":"real","arguments":${args}}}`;

test("arguments go out as they came, unless a rule has changed them", () => {
  const args = '{"a": "\\u00e9é", "n": 1.0}';
  expect(passedOn(request(args))).toEqual({ text: sent(args), asItCame: true });
  expect(passedOn(request(args), ({ n }) => ({ n })).text).toBe(sent('{"n":1.0}'));
});

test.for([
  ["a member that no rule has seen", request('{"path":"/etc","path":"/tmp"}'), '{"path":"/tmp"}'],
  ["a second set of arguments", request('{"a":1},"arguments":{"a":2}'), '{"a":2}'],
  ["a line break", request('{"a":\n1}'), '{"a":1}'],
  [
    "bytes that are not UTF-8",
    Buffer.from(request('{"a":"#"}').map((byte) => (byte === 35 ? 255 : byte))),
    '{"a":"\ufffd"}',
  ],
])("a server is never sent %s", ([, bytes, args]) => {
  expect(passedOn(bytes)).toEqual({ text: sent(args), asItCame: false });
});

test("however a request is written, its server gets its arguments and nothing else of it", () => {
  const others = fc.dictionary(fc.constantFrom("0", "a", "_meta", 'x"arguments'), fc.jsonValue({ maxDepth: 2 }));
  const gap = fc.constantFrom("", "", "", " ", "\r\n");
  const members = (object) =>
    Object.entries(object).map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`);
  fc.assert(
    fc.property(others, others, others, gap, gap, (args, before, after, inner, outer) => {
      const params = [...members(before), `"arguments":${inner}${JSON.stringify(args)}`, ...members(after)];
      const { text } = passedOn(Buffer.from(`{"params":{${params.join(`,${outer}`)}},"id":1}`));
      expect(text).not.toMatch(/[\r\n]/);
      expect(JSON.parse(text)).toEqual(JSON.parse(sent(JSON.stringify(args))));
    }),
    runs,
  );
});

async function eventsIn(text, size) {
  const [all, seen] = [Buffer.from(text), []];
  const chunks = Array.from({ length: all.length / size + 1 }, (_, at) => all.subarray(at * size, (at + 1) * size));
  await readEvents({ headers: {}, body: Readable.from(chunks) }, { onEvent: ({ data }) => seen.push(data) });
  return seen;
}

const LONG = "é$& ".repeat(20_000);

test("long lines of data come whole, alone or among others", () => {
  const events = fc.array(fc.array(fc.constantFrom(LONG, ` ${LONG}}`, "short"), { minLength: 1, maxLength: 3 }), {
    maxLength: 3,
  });
  return fc.assert(
    fc.asyncProperty(
      events,
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.integer({ min: 9000, max: 300_000 }),
      async (events, end, size) => {
        const text = events.map((lines) => `${lines.map((line) => `data: ${line}${end}`).join("")}${end}`).join("");
        const seen = await eventsIn(text, size);
        expect(seen.join("|") === events.map((lines) => lines.join("\n")).join("|")).toBe(true);
      },
    ),
    { ...runs, numRuns: 40 },
  );
});

test("a long result in an event goes on as its bytes, without the event that follows it", async () => {
  const result = `{"content":["${LONG}"]}`;
  const [first] = await eventsIn(
    `event: message\ndata: {"id":1,"result":${result}}\n\ndata: {"id":2,"result":{}}\n\n`,
    65_536,
  );
  const pieces = verbatim(parseMessages(first)[0].result);
  expect([Buffer.isBuffer(pieces[0]), pieces.join("") === result]).toEqual([true, true]);
});

test("a line with more bytes than the limit is refused, though it has fewer characters", async () => {
  const { messageBytes } = LIMITS;
  onTestFinished(() => void Object.assign(LIMITS, { messageBytes }));
  Object.assign(LIMITS, { messageBytes: 1000 });
  await expect(eventsIn(`data: ${"語".repeat(600)}\n\n`, 100)).rejects.toThrow("over the limit");
});
