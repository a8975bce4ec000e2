import { expect, test } from "vitest";
import { signature } from "../../src/search/signature.ts";
import { ToolIndex } from "../../src/search/tool-index.ts";

const tool = (name, description, properties = {}, more = {}) => ({
  name,
  description,
  inputSchema: { type: "object", properties, ...more },
});
const index = await ToolIndex.of([
  tool("files__read_file_lines", "Read some lines of a file."),
  tool("files__read_file", "Returns what is stored at a path."),
  tool("files__delete_directory"),
  tool("hackernews__topStories"),
  tool("sky__lookup", "查询城市天气预报"),
  tool("shop__find", "Finds a café.", { isbn: { type: "string" }, format: { enum: ["paperback"] } }),
  tool("odd__it", 7, { constructor: null }),
]);
const names = (query, limit = 8) => index.search(query, limit).map(({ name }) => name);

test.each([
  ["reading files", "files__read_file"],
  ["remove a folder", "files__delete_directory"],
  ["story", "hackernews__topStories"],
  ["Hacker News", "hackernews__topStories"],
  ["weather forecast", "sky__lookup"],
  ["明天的天气", "sky__lookup"],
  ["ISBN", "shop__find"],
  ["paperback", "shop__find"],
  ["cafe", "shop__find"],
  ["it", "odd__it"],
  ["files__read_file_lines", "files__read_file_lines"],
])("%j finds %s first", (query, name) => expect(names(query)[0]).toBe(name));

test("only matches are returned, up to the limit", async () => {
  expect(names("file", 2)).toHaveLength(2);
  for (const query of ["", "zebra", "__proto__", "y".repeat(1e6)]) expect(names(query)).toEqual([]);
  expect((await ToolIndex.of([])).search("file", 8)).toEqual([]);
});

test("a signature gives types, defaults, bounds and hints, with what is required first", () => {
  const properties = {
    limit: { type: "integer", minimum: 1, maximum: 50, default: 10 },
    day: { type: "string", format: "date", description: "The day\n of travel" },
    seats: { type: "array", items: { enum: ["aisle", "window"] } },
    who: { anyOf: [{ $ref: "#/$defs/person" }, { type: "null" }], default: null },
  };
  const person = { properties: { name: { type: "string" }, child: { $ref: "#/$defs/person" } }, required: ["name"] };
  expect(signature(tool("rail__book", "", properties, { required: ["day"], $defs: { person } }))).toBe(
    "rail__book(day: string(date) /* The day of travel */, limit?: integer(1..50) = 10, " +
      'seats?: ("aisle" | "window")[], who?: {name: string, child?: …} | null)',
  );
  expect(signature(tool("a__b"))).toBe("a__b()");
});

test("a huge schema gives a short signature that still has what is required", () => {
  const values = Array.from({ length: 1000 }, (_, n) => `v${n}`);
  const properties = Object.fromEntries(values.map((name) => [name, { enum: values }]));
  const shown = signature(tool("a__b", "", properties, { required: ["v999"] }));
  expect(shown).toMatch(/^a__b\(v999: "v0" \| .* \| …988 more, v0\?.*…\)$/);
  expect(shown.length).toBeLessThan(1300);
});
