import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Secrets } from "../../src/config/secrets.ts";
import { GrowingBytes } from "../../src/growing-bytes.ts";
import { nestsTooDeep } from "../../src/json.ts";
import { lazyStringsOf } from "../../src/lazy-strings.ts";
import { parseBytes } from "../../src/parse-bytes.ts";
import { parseJsonExactly } from "../../src/parse-json.ts";
import { fileNamesIn } from "../../src/protocol/file-reference.ts";
import { repairResult } from "../../src/repair/result.ts";
import { wellFormed } from "../../src/repair/well-formed.ts";

const FILLER = "word ".repeat(14_000);
const parsed = (json) => parseBytes(Buffer.from(json)).value;
const lazyKeys = (object) => [...(lazyStringsOf(object)?.keys() ?? [])];

test("bytes are read as their text is, whatever a long string holds and wherever it stands", () => {
  const sound = [
    "é",
    "😀",
    "\u2028",
    '\\"',
    "\\\\",
    "\\n",
    "\\/",
    "\\u00e9",
    "\\uD7FF",
    "\\ud83d\\ude00",
    "\\uDC00",
    ":",
  ];
  const part = fc.oneof(
    { weight: 30, arbitrary: fc.constantFrom(...sound, "a".repeat(250)) },
    fc.constantFrom('"', "\\", "\\x", "\\u12g4", "\\u12", "\n", "\0"),
  );
  const parts = fc.array(part, { maxLength: 4 }).map((each) => each.join(""));
  const long = fc.tuple(parts, parts).map(([start, end]) => `"${start}${FILLER}${end}"`);
  const shape = fc.constantFrom(
    '{"a":@}',
    '{"a" : @ ,"n":1.0,"b":[{"c":@}],"d":@}',
    '{"a":@,"a":@}',
    '{"__proto__":@}',
    '{"a\\":":[@],@:"\\\\","b":@}',
    '{"a":@@}',
    '{"a":@:1}',
    "@",
  );
  fc.assert(
    fc.property(shape, fc.tuple(long, long, long), (shape, [...strings]) => {
      const text = shape.replaceAll("@", () => strings.pop());
      const [{ value, isExact }, expected] = [parseBytes(Buffer.from(text)), parseJsonExactly(text)];
      const agrees = JSON.stringify(wellFormed(value)) === JSON.stringify(wellFormed(expected.value));
      expect([agrees, isExact]).toEqual([true, expected.isExact]);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test("the rules that every message meets leave a long string unread", () => {
  const secrets = new Secrets();
  secrets.add("a-key-of-twenty-signs", "KEY");
  const result = parsed(JSON.stringify({ content: [{ type: "text", text: `"é"\n${FILLER}` }] }));
  expect(wellFormed(repairResult(secrets.redactResult(result), { name: "read" }, "any"))).toBe(result);
  expect([nestsTooDeep(result), fileNamesIn(result), lazyKeys(result.content[0])]).toEqual([false, [], ["text"]]);
});

test.for([
  ["as it is", "a/key-of-twenty-signs", "a/key-of-twenty-signs"],
  ["with an escaped slash", "a-key-of-twenty/signs", "a-key-of-twenty\\/signs"],
  ["with an escaped letter", "a-key-of-twenty-signs", "a-key-of-twenty-sign\\u0073"],
  ["with a quote", 'a-key-of-twenty"signs', 'a-key-of-twenty\\"signs'],
  ["outside ASCII", "a-key-of-twenty-é😀", "a-key-of-twenty-é😀"],
])("a secret at the end of a long string is redacted, written %s", ([, secret, written]) => {
  const secrets = new Secrets();
  secrets.add(secret, "KEY");
  expect(secrets.redactResult(parsed(`{"text":"${FILLER}${written}"}`)).text.slice(-10)).toBe("word [KEY]");
});

test("a long string is a member like any other to those who copy or replace it", () => {
  const json = `{"a":"${FILLER}","b":"clawspan-file:${FILLER}"}`;
  const object = parsed(json);
  expect([lazyKeys(object), JSON.stringify(structuredClone(parsed(json))) === json]).toEqual([["a", "b"], true]);
  expect(fileNamesIn(object)[0]).toHaveLength(FILLER.trim().length);
  object.a = "\ud800";
  expect(wellFormed(object).a).toBe("\ufffd");
});

test("a string whose start is blank is not lazy, and bytes after a BOM do not go on as they came", () => {
  expect(lazyKeys(parsed(`{"a":"${" ".repeat(300)}${FILLER}","b":" ${FILLER}"}`))).toEqual(["b"]);
  expect(parseBytes(Buffer.from('\ufeff{"a":1}'))).toMatchObject({ value: { a: 1 }, isExact: false });
});

test("a very long message comes whole, in memory of a kind that does not slow the scanner", () => {
  const [growing, chunk] = [new GrowingBytes(), Buffer.from(FILLER)];
  for (let count = 0; count < 300; count++) growing.add(chunk);
  const bytes = growing.take();
  expect([bytes.equals(Buffer.from(FILLER.repeat(300))), bytes.buffer.resizable]).toEqual([true, false]);
});
