import {
  array,
  assert,
  boolean,
  constantFrom,
  jsonValue,
  option,
  property,
  record,
  string,
  uniqueArray,
} from "fast-check";
import JSON5 from "json5";
import { expect, test } from "vitest";
import { setInJson } from "../../src/config/json-edit.ts";

const gap = array(constantFrom(" ", "\n", "\r\n", "\t", "/* a, } */", "// b, {\n", "// 😀\r\n"), { maxLength: 3 }).map(
  (parts) => parts.join(""),
);
const key = constantFrom("a", "b", "null", "é", "x.y", "two words");
const member = record({ key, gaps: array(gap, { minLength: 4, maxLength: 4 }), value: string() });
const comments = (text) => text.match(/\/\* a, \} \*\/|\/\/ b, \{|\/\/ 😀/gu) ?? [];

test("an edit changes one value, and keeps every comment outside it", async () => {
  const edit = (members, trailing, [before, after], name, value) => {
    const written = members.map(
      ({ key, gaps: [a, b], value }) => `${a}${/^[\wé]+$/.test(key) ? key : `'${key}'`}: ${JSON.stringify(value)}${b}`,
    );
    const text = `${before}{servers:{${written.join(",")}${trailing && members.length > 0 ? "," : ""}${after}}}${before}`;
    const edited = setInJson(text, ["servers", name], value);
    const wanted = { servers: { ...JSON5.parse(text).servers, [name]: value } };
    expect(JSON.stringify(JSON5.parse(edited))).toBe(JSON.stringify(wanted));
    expect(comments(edited)).toEqual(comments(text));
  };
  const members = uniqueArray(member, { selector: (each) => each.key });
  const gaps = array(gap, { minLength: 2, maxLength: 2 });
  await assert(
    property(members, boolean(), gaps, key, option(jsonValue({ maxDepth: 2 }), { nil: undefined, freq: 2 }), edit),
    { seed: 7, numRuns: 500 },
  );
});

test.for([
  '{\n\t"servers": {\n\t\t"a": 1\n\t}\n}\n',
  "// mine\r\n{\r\n  servers: {\r\n    // why\r\n    a: 1, // so\r\n  },\r\n}",
  '{\n  "servers": {\n    "a": 1 // last\n  }\n}',
])("adding and removing gives back %j", (text) => {
  const added = setInJson(text, ["servers", "b"], { args: ["x"] });
  if (!text.includes("//")) expect(added).toBe(`${JSON.stringify(JSON.parse(added), null, "\t")}\n`);
  expect(/[^\r]\n/.test(added)).toBe(!text.includes("\r"));
  expect(setInJson(added, ["servers", "b"], undefined)).toBe(text);
});
