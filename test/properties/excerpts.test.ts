import * as fc from "fast-check";
import { expect, test } from "vitest";
import { jsonIn } from "../../src/json.ts";
import { page, pick, preview, search } from "../../src/openclaw/results/excerpts.ts";

const SEEDED = { seed: 1, numRuns: 200 };
const long = fc.string({
  unit: fc.constantFrom("a", "😀", "\n", "needle", "x".repeat(90)),
  maxLength: 80,
  size: "max",
});
const items = Array.from({ length: 500 }, (_, id) => ({ id, tags: ["a"], ...(id % 2 && { note: null }) }));
const json = JSON.stringify({ items, "a.b": { c: 1 } });

/** Every excerpt, got by doing what each one says. */
function follow(excerpt, maxChars) {
  const all = [];
  for (let offset = "0"; offset; offset = /Go on with offset (\d+)\.\]$/.exec(all.at(-1))?.[1]) {
    all.push(excerpt(Number(offset)));
    expect(all.at(-1).length).toBeLessThanOrEqual(maxChars);
    expect(all.at(-1).isWellFormed()).toBe(true);
  }
  return all;
}
const joined = (pages) => pages.map((each) => each.slice(0, each.lastIndexOf("\n["))).join("");

test("pages join up to the whole text", async () => {
  const property = fc.property(long, fc.integer({ min: 200, max: 500 }), (text, maxChars) => {
    expect(joined(follow((offset) => page(text, offset, maxChars), maxChars))).toBe(text);
  });
  await fc.assert(property, SEEDED);
});

test("a search shows every match", async () => {
  const property = fc.property(long, fc.integer({ min: 200, max: 900 }), (text, maxChars) => {
    let count = 0;
    const numbered = text.replaceAll("needle", () => `${String.fromCharCode(0x4e00 + count++)}Needle`);
    const shown = follow((offset) => search(numbered, "needle", offset, maxChars), maxChars).join("");
    for (const [match] of numbered.matchAll(/.Needle/g)) expect(shown).toContain(match);
  });
  await fc.assert(property, SEEDED);
});

test("a search is literal", () => {
  expect(search("aaa (a+)+$", "(a+)+$", 0, 500)).toBe("[At 4] aaa (a+)+$\n[No more matches.]");
  expect(search("abc", ".", 0, 500)).toBe("[No match from offset 0 on.]");
});

test("a preview gives the shape of JSON, then the first page", () => {
  const shown = preview(json, jsonIn(json), 600);
  const shape = '{items: [500 × {id: number, tags: [string], note?: null}], "a.b": {c: number}}';
  expect(shown.startsWith(`[JSON of the shape ${shape}]\n{"items":[`)).toBe(true);
  expect(shown).toMatch(/Go on with offset \d+\.\]$/);
  expect(preview("{not JSON", jsonIn("{not JSON"), 600)).toBe(page("{not JSON", 0, 600));
});

test.each([
  ["items[0:3].id", "[0,1,2]"],
  ["$.items[-1].id", "499"],
  ["items.2.tags[*]", '["a"]'],
  ['["a.b"].*', "[1]"],
  ["items[498:].tags[0]", '["a","a"]'],
])("%s picks %s", (path, picked) => expect(pick(json, [path], 0)(500)).toBe(`${path}: ${picked}`));

test("a long pick is paged, a missed one shows the shape, and long integers keep their digits", () => {
  const pages = follow((offset) => pick(json, ["items[*].id"], offset)(400), 400);
  expect(joined(pages)).toBe(`items[*].id: ${JSON.stringify(items.map(({ id }) => id))}`);
  for (const path of ["items[*].name", "constructor", "__proto__"]) {
    expect(pick(json, [path], 0)(500)).toContain("nothing is there\n[The JSON has the shape {items");
  }
  expect(pick('{"id": 12345678901234567891}', ["id"], 0)(500)).toBe("id: 12345678901234567891");
});

test("bad input is named", () => {
  expect(() => page("abc", 4, 500)).toThrow("from 0 to 3");
  expect(() => search("abc", "", 0, 500)).toThrow("Search for 1 to");
  expect(() => pick("abc", ["a"], 0)(500)).toThrow("not JSON");
  expect(() => pick(json, ["items[?(@.id)"], 0)(500)).toThrow("is not a path");
  const deep = "[".repeat(50_000) + "]".repeat(50_000);
  expect(() => pick(deep, ["*"], 0)(500)).toThrow("nests too deeply");
  expect(preview(deep, jsonIn(deep), 500).length).toBeLessThanOrEqual(500);
});
