import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { definitionDigest, digest, losesDigits, parseJson, parseNumber } from "../src/json.ts";
import { parseJsonExactly } from "../src/parse-json.ts";
import { preload } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const NUMBERS = "[9007199254740993,9007199254740992,1234567890.123456789,1e400,-1E-400,1.0,1.50,-0,1e3,0.0000001,7]";

describe("parsing", () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.\d{1,22})?([eE][+-]?\d{1,3})?$/);
  const { json } = fc.letrec((tie) => ({
    json: fc.oneof(
      { depthSize: "small" },
      number,
      fc.oneof(fc.string(), number, fc.constantFrom('\\":1.0', "\\", '"')).map((text) => JSON.stringify(text)),
      fc.constantFrom("true", "false", "null"),
      fc.array(tie("json")).map((items) => `[${items}]`),
      fc.array(tie("json")).map((items) => `{${items.map((item, at) => `"${at ? `k${at}` : "__proto__"}":${item}`)}}`),
    ),
  }));

  it("gives back any JSON as it was written", () => {
    const property = fc.property(json, (text) => {
      expect(JSON.stringify(parseJson(text))).toBe(text);
      expect(parseJsonExactly(text).isExact).toBe(true);
    });
    return fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it.each(["01.0", "1.", "{1.0:2}", "1.0.0", "[1.0 2.0]", "--1.0", "1e", '"1.0'])("refuses %s", (text) => {
    expect(parseJson(text)).toBeUndefined();
  });

  it("tells a key that comes twice", () => {
    expect(parseJsonExactly('{"a":[{"b":1.0,"\\u0062":2}]}')).toEqual({ value: { a: [{ b: 2 }] }, isExact: false });
  });

  it("tells a lost digit from a lost spelling", () => {
    expect(parseJson(NUMBERS).map(losesDigits).map(Number).join("")).toBe("10111000000");
  });

  it("reads a number as people type it", () => {
    const typed = [" +5 ", "007", ".5", "-.50", "5.", "0", "12345678901234567890", "1,5", "", "-", ".", "0x10"];
    expect(JSON.stringify(typed.map(parseNumber))).toBe(
      "[5,7,0.5,-0.50,5,0,12345678901234567890,null,null,null,null,null]",
    );
  });

  it("digests a number by its value, and a definition as format 1 of the store has it", () => {
    expect(digest(parseJson("[1.0]"))).toBe(digest([1]));
    expect(digest(parseJson("[9007199254740993]"))).not.toBe(digest([9007199254740992]));
    const definition = parseJson('{"maximum":9223372036854775807,"default":9007199254740993,"minimum":0.0}');
    expect(definitionDigest(definition)).toBe("f57173c9bfea8dbb22e44e559edd07f442eee5f6dd8ca42dc2a820b209297847");
  });
});

/** A server that answers `mirror` with the very line that it was sent, and lists a schema with every kind of number. */
function exact(home) {
  const { command, args } = local(home);
  return { command, args: [preload("numbers-preload"), ...args], env: { NUMBERS } };
}

async function post(hub, body, headers = {}) {
  const response = await fetch(hub.url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
    body,
  });
  return { text: await response.text(), session: response.headers.get("mcp-session-id") };
}

test("every number crosses serve as written, both ways, in small and large messages and from the stored catalog", async ({
  home,
}) => {
  home.configure({ s: exact(home) });
  await home.run("tools");
  const hub = await home.serve({ args: ["--no-auth"] });
  const { session } = await post(hub, '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}');
  const send = async (method, params) => {
    const body = `{"jsonrpc":"2.0","id":9007199254740993,"method":"${method}","params":${params}}`;
    return (await post(hub, body, { "mcp-session-id": session })).text;
  };
  const listed = await send("tools/list", "{}");
  expect(listed).toContain('"id":9007199254740993');
  expect(listed).toContain('"maximum":9223372036854775807');
  expect(listed).toContain(`"examples":${NUMBERS}`);
  for (const pad of ["", "x".repeat(100_000)]) {
    const args = `{"maximum":9007199254740993,"all":${NUMBERS},"pad":"${pad}"}`;
    const answer = await send("tools/call", `{"name":"s__mirror","arguments":${args},"_meta":{"progressToken":1.0}}`);
    expect(answer).toContain(`"arguments":${args}`);
    expect(answer).toContain('{"progress":1.0,"total":2.0,"progressToken":1.0}');
  }
});

test("every number crosses the shell as written, with and without a running hub", async ({ home }) => {
  home.configure({ s: exact(home) });
  const check = async () => {
    const { stdout } = await home.run(
      "--json",
      "call",
      "s__mirror",
      `{"all":${NUMBERS}}`,
      "maximum=1234567890.123456789",
    );
    expect(stdout.replace(/\s/g, "")).toContain(`{"all":${NUMBERS},"maximum":1234567890.123456789}`);
  };
  await check();
  await home.serve();
  await check();
  const loose = await home.run("call", "s__mirror", "{all: [0.12345678901234567891], v2: '1.0'}");
  expect(loose).toMatchObject({ code: 2, stderr: expect.stringContaining("0.12345678901234567891 would not arrive") });
  expect((await home.run("call", "s__mirror", "{n: 1.5, v2: '1.0', hex: 0x10}")).code).toBe(0);
});
