// node scripts/check-registry.ts <checkout of modelcontextprotocol/registry> [server.json…]
// Holds the tests' mock registry, and what Clawspan asks of it, to that repository's openapi.yaml and server.schema.json.
// Then it prints the entry for each server.json in its docs and seed data, and for any others that are given.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { parse } from "yaml";
import { serverSchema } from "../src/config/schema.ts";
import { withDraftFolder } from "../src/drafts.ts";
import { Fault } from "../src/errors.ts";
import { entryOf } from "../src/registry/entry.ts";
import { Registry } from "../src/registry/registry.ts";
import { generated, mcpRegistry } from "../test/support/mcp-registry.ts";

const COUNT = 20_000;
const [checkout, ...others] = process.argv.slice(2);
if (!checkout) {
  console.error("Usage: node scripts/check-registry.ts <checkout of modelcontextprotocol/registry> [server.json…]");
  process.exit(2);
}
const read = (file) => readFileSync(join(checkout, file), "utf8");

const formats = { uri: URL.canParse, "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/ };
const openapi = parse(read("docs/reference/api/openapi.yaml"));
const ajv = new Ajv2020({ strict: false, formats }).addSchema({ components: openapi.components }, "api");
const isServerJson = new Ajv({ strict: false, formats }).compile(
  JSON.parse(read("docs/reference/server-json/draft/server.schema.json")),
);

function holdTo(schema, value, what) {
  const isValid = ajv.validate(schema.$ref ? `api${schema.$ref}` : schema, value);
  assert(isValid, `${what}: ${ajv.errorsText()}`);
}

/** Checks one request against its operation, and the mock's answer against that operation's responses. */
async function checkExchange(url) {
  const matches = (path) => new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`).test(url.pathname);
  const operation = openapi.paths[Object.keys(openapi.paths).find(matches)]?.get;
  assert(operation, `${url}: no such operation`);
  for (const [name, value] of url.searchParams) {
    const parameter = operation.parameters.find((each) => each.in === "query" && each.name === name);
    assert(parameter, `${url}: no parameter "${name}"`);
    holdTo(parameter.schema, parameter.schema.type === "string" ? value : JSON.parse(value), `${url}: ${name}`);
  }
  const reply = await fetch(url);
  const schema = operation.responses[reply.status]?.content["application/json"].schema;
  assert(schema, `${url}: HTTP ${reply.status} is not among its responses`);
  const body = await reply.json();
  holdTo(schema, body, url);
  for (const { server } of body.servers ?? (body.server ? [body] : []))
    assert(isServerJson(server), `${server.name}: ${JSON.stringify(isServerJson.errors)}`);
}

async function checkMock(home) {
  const mock = await mcpRegistry({ count: COUNT });
  const registry = new Registry({ paths: { home }, current: { registry: mock.url } });
  try {
    const [first, second] = [generated(0), generated(1)];
    await registry.find("invoices", () => {});
    mock.publish({ ...first, version: "2.0.0" });
    mock.setStatus(first.name, "deprecated", { statusMessage: "It has moved" });
    mock.setStatus(second.name, "deleted");
    assert.deepEqual((await registry.find("invoices")).notes, []);
    assert.equal((await registry.lookUp(first.name)).version, "2.0.0");
    assert.equal(await registry.lookUp(second.name), undefined);
    const requests = [...mock.requests];
    for (const url of requests) await checkExchange(url);
    console.log(`${requests.length} requests, and the mock's answers with ${COUNT} servers, fit the documents.`);
  } finally {
    await Promise.all([registry.close(), mock.close()]);
  }
}

function examplesIn(text) {
  return [...text.matchAll(/^ *```json.*\n([\s\S]*?)^ *```/gm)].flatMap(([, block]) => {
    try {
      const json = JSON.parse(block);
      return json.name?.includes("/") && json.description ? [json] : [];
    } catch {
      return [];
    }
  });
}

/** Returns how many of a server's forms have an entry. Each must be a valid one, once its needs are met. */
function showEntries(server) {
  const types = [
    ...(server.remotes ?? []).map(() => "remote"),
    ...(server.packages ?? []).map((each) => each.registryType),
  ];
  const vias = [...new Set(types)].filter((via) => /^(remote|npm|pypi|oci)$/.test(via));
  console.log(server.name);
  return (vias.length > 0 ? vias : [""]).filter((via) => {
    try {
      const { entry, needs, notes } = entryOf(server, [`via=${via}`]);
      console.log(
        `  ${JSON.stringify(entry)}`,
        ...needs.map(({ key }) => `[${key}]`),
        ...notes.map((note) => `(${note})`),
      );
      const met = entryOf(server, [`via=${via}`, ...needs.map(({ key, choices }) => `${key}=${choices?.[0] ?? "x"}`)]);
      assert.deepEqual([met.needs, met.rest], [[], []]);
      return serverSchema.parse(met.entry);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      console.log(`  ${error.message}`);
      return false;
    }
  }).length;
}

await withDraftFolder(checkMock);
const servers = [
  ...JSON.parse(read("data/seed.json")),
  ...globSync("docs/**/*.{md,mdx}", { cwd: checkout }).flatMap((file) => examplesIn(read(file))),
  ...others.map((file) => JSON.parse(readFileSync(file, "utf8"))),
];
const counts = servers.map(showEntries);
console.log(`${counts.filter(Boolean).length} of ${servers.length} servers have an entry.`);
