// Runs schema repair, cleaning and search over real tools: node scripts/corpus.ts FOLDER [dev|test]
// FOLDER holds catalog.json, [{server, tools}], and queries.json, [{query, split, expected: [{server, tool}]}].

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Ajv2020 } from "ajv/dist/2020.js";
import { countTokens } from "gpt-tokenizer";
import { exposedNames } from "../src/hub/catalog/names.ts";
import { SEARCH_TOOLS } from "../src/hub/search-mode.ts";
import { isObject, valueAt } from "../src/json.ts";
import { repairTool } from "../src/repair/tool.ts";
import { cleanDefinition, injectionFlags } from "../src/repair/untrusted.ts";
import { signature } from "../src/search/signature.ts";
import { ToolIndex } from "../src/search/tool-index.ts";

const [folder, split = "test"] = process.argv.slice(2);
if (!folder) {
  console.error("Usage: node scripts/corpus.ts FOLDER [dev|test]");
  process.exit(2);
}
const read = (file: string) => JSON.parse(readFileSync(join(folder, file), "utf8"));
const catalog = read("catalog.json");
const queries = read("queries.json").filter((query) => query.split === split);
if (queries.length === 0) throw new Error(`queries.json has no search with the split "${split}".`);

const exposed = (server: string, tool: string) => exposedNames(server, [tool]).get(tool);
const toolsOf = (suffix: string) =>
  catalog.flatMap(({ server, tools }) => tools.map((tool) => ({ ...tool, name: exposed(server + suffix, tool.name) })));
const tools = toolsOf("");
const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];

function milliseconds(run: () => unknown): number {
  const start = performance.now();
  run();
  return Math.round((performance.now() - start) * 10) / 10;
}

function mustBeNone(what: string, found: { name: string }[]): void {
  console.log(`  ${what}: ${found.length} ${found.map(({ name }) => name).join(" ")}`);
  if (found.length > 0) process.exitCode = 1;
}

/** A value with every member that a schema names. */
function sampleOf(schema, root = schema, depth = 0) {
  const inner = (part) => sampleOf(part, root, depth + 1);
  if (!isObject(schema)) return null;
  const { $ref, anyOf, oneOf, allOf, properties = {}, items, minimum, minItems = 1 } = schema;
  const other = $ref ? valueAt(root, ...$ref.split("/").slice(1)) : (anyOf ?? oneOf ?? allOf)?.[0];
  if (other && !schema.properties) return inner(other);
  if ("const" in schema || schema.enum) return schema.const ?? schema.enum[0];
  const [type] = [schema.type].flat();
  if (type === "object") return Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, inner(part)]));
  if (type === "array") return depth > 8 ? [] : Array(minItems).fill(inner(items ?? {}));
  return { integer: minimum ?? 1, number: minimum ?? 1, boolean: true, null: null }[type] ?? "text";
}

console.log(`${tools.length} tools on ${catalog.length} servers`);
const ajv = new Ajv2020({ strict: false, logger: false });
function fits({ $schema: _draft, $id: _id, ...schema }, value): boolean {
  return ajv.validateSchema(schema) === true && ajv.validate(schema, value);
}

for (const audience of ["host", "any"] as const) {
  const time = milliseconds(() => tools.map((tool) => repairTool(tool, audience)));
  const pairs = tools.map((tool) => [tool, repairTool(tool, audience).tool]);
  const changed = pairs.filter(([before, after]) => before !== after);
  const text = ({ inputSchema }) => JSON.stringify({ ...inputSchema, $schema: undefined });
  const rewritten = changed.filter(([before, after]) => text(before) !== text(after)).length;
  const kinds = `${changed.length - rewritten} lose only an old $schema, ${rewritten} rewritten`;
  console.log(`Repair for "${audience}", ${time} ms: ${tools.length - changed.length} untouched, ${kinds}`);
  const after = pairs.map(([, tool]) => tool);
  mustBeNone(
    "changed again by a second pass",
    after.filter((tool) => repairTool(tool, audience).tool !== tool),
  );
  const trips = tools.map((tool) => ({ ...tool, args: sampleOf(tool.inputSchema), ...repairTool(tool, audience) }));
  mustBeNone(
    "sample arguments that do not come back as they were",
    trips.filter(({ args, restore }) => !isDeepStrictEqual(restore(structuredClone(args)), args)),
  );
  const valid = trips.filter(({ inputSchema, args }) => fits(inputSchema, args));
  mustBeNone(
    `of ${valid.length} valid samples, refused by the repaired schema`,
    valid.filter(({ tool, args }) => !fits(tool.inputSchema, args)),
  );
  if (audience === "any") {
    mustBeNone(
      "not valid 2020-12",
      after.filter((tool) => !ajv.validateSchema(tool.inputSchema)),
    );
  }
}

console.log(`Cleaning, ${milliseconds(() => tools.map(cleanDefinition))} ms`);
mustBeNone(
  "changed",
  tools.filter((tool) => cleanDefinition(tool) !== tool),
);
const flagged = tools.filter((tool) => injectionFlags(tool).length > 0);
console.log(`  flagged: ${flagged.length}`);
for (const tool of flagged) console.log(`    ${tool.name}: ${injectionFlags(tool).join("; ")}`);

const lengths = tools.map((tool) => signature(tool).length);
console.log(`Signatures: median ${quantile(lengths, 0.5)} characters, longest ${Math.max(...lengths)}`);

const tokens = (list: unknown): string => countTokens(JSON.stringify(list)).toLocaleString("en");
console.log(`Tokens of JSON (o200k): ${tokens(SEARCH_TOOLS)} in search mode, ${tokens(tools)} for all tools`);

const index = await ToolIndex.of(tools);
const hitRate = (k: number): string => {
  const hits = queries.filter(({ query, expected }) =>
    index.search(query, k).some(({ name }) => expected.some(({ server, tool }) => exposed(server, tool) === name)),
  );
  return `${((100 * hits.length) / queries.length).toFixed(1)}% at ${k}`;
};
console.log(`Search, ${queries.length} ${split} queries: ${hitRate(1)}, ${hitRate(5)}`);
for (const copies of [1, 10]) {
  const many = Array.from({ length: copies }, (_, copy) => toolsOf(`-${copy}`)).flat();
  const start = performance.now();
  const large = await ToolIndex.of(many);
  const build = Math.round(performance.now() - start);
  const times = queries.map(({ query }) => milliseconds(() => large.search(query, 8)));
  const search = `median ${quantile(times, 0.5)} ms, 95th percentile ${quantile(times, 0.95)} ms`;
  console.log(`  ${many.length} tools: built in ${build} ms; search ${search}`);
}
