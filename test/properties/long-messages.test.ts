import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { decode } from "../../src/growing-bytes.ts";
import { readLines } from "../../src/lines.ts";
import { base64In, mapBase64, TextMap } from "../../src/openclaw/files/base64-texts.ts";
import { parseJson } from "../../src/parse-json.ts";
import { parseMessages } from "../../src/protocol/parse.ts";
import { verbatim } from "../../src/protocol/verbatim.ts";
import { readBinary } from "../../src/repair/blocks.ts";
import { readEvents, readText } from "../../src/sources/transports/http-body.ts";

const bytes = randomBytes(800_000);
const LONG = bytes.toString("base64");

function parsedPlainly(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

test.for([
  '"@"',
  '{"a":"@","b":["@é✅",2,"@"]}',
  '{"@" :"@"}',
  '{"a":"@","a":1}',
  '{"__proto__":"@"}',
  '["@\\n","@\\"","@\\\\"]',
  '["@\n"]',
  '["@\0"]',
  '[1"@"]',
  '[-"@"]',
  '["@"0]',
  '["@""@"]',
  '{"@"}',
  '"@',
])("with a long string for @, %j is read as JSON.parse reads it", (shape) => {
  const text = shape.replaceAll("@", LONG);
  expect(JSON.stringify(parseJson(text)) === JSON.stringify(parsedPlainly(text))).toBe(true);
});

test("long strings and raw numbers keep their places", () => {
  const text = `[1.0,"${LONG}",9007199254740992,"${LONG}!"]`;
  expect(JSON.stringify(parseJson(text)) === text).toBe(true);
});

test("long base64 is mended or refused, however late its flaw comes", () => {
  const late = (flaw) => `${LONG.slice(0, 500_001)}${flaw}${LONG.slice(500_001)}`;
  const mended = [LONG, late("\n"), late("\r\n\r\n"), bytes.toString("base64url"), LONG.replace("=", "")];
  expect(mended.map((data) => readBinary(data)?.base64 === LONG)).toEqual(mended.map(() => true));
  for (const flaw of ["!!!!", "AA==", "éééé"]) expect(readBinary(late(flaw))).toBeUndefined();
  expect(readBinary(`${"A".repeat(16 * 1024 - 2)}==${LONG}`)).toBeUndefined();
});

function streamOf(text) {
  const all = Buffer.from(text);
  return Readable.from(
    Array.from({ length: all.length / 65_537 + 1 }, (_, at) => all.subarray(at * 65_537).subarray(0, 65_537)),
  );
}

const READERS = {
  async line(text, seen) {
    const stream = streamOf(`\ufeff${text}\n[1]\n`);
    readLines(stream, (line) => seen.push(decode(line)), expect.unreachable);
    await once(stream, "end");
  },
  body: async (text, seen) => seen.push(await readText({ headers: {}, body: streamOf(`\ufeff${text}`) }), "[1]"),
  event: (text, seen) =>
    readEvents(
      { headers: {}, body: streamOf(`data: ${text}\r\n\r\ndata: [1]`) },
      { onEvent: ({ data }) => seen.push(data) },
    ),
};

test.for(Object.keys(READERS))("a very long %s keeps its value, and what is not JSON stays so", async (kind) => {
  const file = LONG.repeat(16);
  for (const rest of ['"é✅😀 \u00a0\\\\é"', `"${"é ✅ ".repeat(30_000)}"`, '"\\é"']) {
    const [text, seen] = [`["résumé","${file}",${rest}]`, []];
    await READERS[kind](text, seen);
    expect(JSON.stringify(seen.map(parsedPlainly)) === JSON.stringify([parsedPlainly(text), [1]])).toBe(true);
    expect(seen[0].slice(0, 19)).toBe('["r\\u00e9sum\\u00e9"');
  }
});

const FILE = LONG.repeat(8);

test.for(Object.keys(READERS))("a very long %s holds a repeated file once, and goes on as it came", async (kind) => {
  const result = `{"content":["${FILE}"],"n":1.0,"structuredContent":{"a":"${FILE}","b":["${FILE}"]}}`;
  const seen = [];
  await READERS[kind](`{"jsonrpc":"2.0","id":1,"result":${result}}`, seen);
  expect(seen[0].length).toBeLessThan(FILE.length + 1000);
  for (const json of [seen[0], Buffer.from(seen[0])]) {
    const [message] = parseMessages(json);
    expect([JSON.stringify(message.result) === result, verbatim(message.result).join("") === result]).toEqual([
      true,
      true,
    ]);
  }
});

test.for([
  '["@a","@b"]',
  '["@","@a"]',
  '["@a","@","@"]',
  '{"a":"@","@":1}',
  '{"@":"@"}',
  '["é","@é","@é"]',
  '["@\\n","@\\n"]',
  '["\\"@","@"]',
  '["@","\\"@"]',
  '["@\0","@\0"]',
  '["@""@"]',
])("with a file for @, the very long line %j is read as JSON.parse reads it", async (shape) => {
  const [text, seen] = [shape.replaceAll("@", FILE), []];
  await READERS.line(text, seen);
  expect(JSON.stringify(parseJson(seen[0])) === JSON.stringify(parsedPlainly(text))).toBe(true);
});

test("a file in two events of one body is whole in each", async () => {
  const body = `data: ["${FILE}"]\n\n`.repeat(2);
  expect((await readText({ headers: {}, body: streamOf(body) })) === body).toBe(true);
});

test.for([
  ["as it is", (data) => data],
  ["as a data URI", (data) => `data:image/jpeg;base64,${data}`],
  ["in lines", (data) => data.replace(/.{76}/g, "$&\r\n")],
  ["in lines, in JSON", (data) => data.replace(/.{64}/g, "$&\\n")],
  ["with escaped slashes", (data) => data.replaceAll("/", "\\/")],
])("in a text, a file's base64 is found %s, and no shorter or unknown run", ([, written]) => {
  const data = `/9j/${"ab/+".repeat(300)}`;
  const shape = (found) => `{"a":"${data.slice(0, 1020)}","b":['${found}']} ${"Q".repeat(2000)}\nSee ${found}\nNext`;
  const replace = (text) => (base64In(text).data === data ? "file" : "other");
  expect(mapBase64(shape(written(data)), replace, true)).toBe(shape("file"));
  expect(mapBase64([written(data), shape(data)], replace, false)).toEqual(["file", shape(data)]);
});

test.for([10, 20_000, 5_000_000])("texts of %i characters are told apart by their last", (length) => {
  const map = new TextMap().set("a".padStart(length), 1).set("b".padStart(length), 2);
  expect([..."abc"].map((last) => map.get(last.padStart(length)))).toEqual([1, 2, undefined]);
});
