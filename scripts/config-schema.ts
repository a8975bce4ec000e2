// Writes config.schema.json from the zod definition. The descriptions come from the tables of docs/config.md, so they
// are written once, and cost a command's start nothing.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { gatewaySchema, SERVER_ALIASES, settingsSchema } from "../src/config/schema.ts";

const ROW = /^\| `([\w.]+)` +\|(?: `(.*?)`)? +\| (.*?) +\|$/gm;
const MAY_BE_SECRET_REF = ["apiKey", "auth.clientSecret", "auth.privateKey"];
const secretOr = (schema) => ({ anyOf: [schema, { $ref: "#/$defs/secretRef" }] });

/** By option, its documented default and meaning. */
export function documented() {
  const page = readFileSync(new URL("../docs/config.md", import.meta.url), "utf8");
  const tables = page.slice(page.indexOf("## Server options"), page.indexOf("## Variables and secrets"));
  const rows = tables.matchAll(ROW);
  return new Map(rows.map(([, name, fallback, text]) => [name, { default: fallback && JSON.parse(fallback), text }]));
}

/** What zod's own conversion of the input side leaves out or gets wrong. */
function override({ zodSchema, jsonSchema }) {
  if (zodSchema.out instanceof z.ZodEnum) jsonSchema.enum = zodSchema.out.options;
  // A `${VAR}` may stand for any part of a URL.
  delete jsonSchema.format;
}

function described(schema, rows, defaults, path = []) {
  const properties = Object.entries(schema.properties).map(([key, property]) => {
    const name = [...path, key].join(".");
    if (!rows.has(name)) throw new Error(`docs/config.md has no row for "${name}".`);
    let inner = property.properties ? described(property, rows, {}, [...path, key]) : property;
    if (name === "auth") inner = { anyOf: [{ const: "oauth" }, inner] };
    if (name === "sandbox") inner = { anyOf: [{ type: "boolean" }, inner] };
    if (MAY_BE_SECRET_REF.includes(name)) inner = secretOr(inner);
    if (name === "env" || name === "headers") inner.additionalProperties = secretOr(inner.additionalProperties);
    return [key, { description: rows.get(name).text, ...inner, default: defaults[key] }];
  });
  return { ...schema, properties: Object.fromEntries(properties) };
}

export function configSchema() {
  const rows = documented();
  const convert = (schema) => described(z.toJSONSchema(schema, { io: "input", override }), rows, schema.parse({}));
  const { $schema, ...server } = convert(gatewaySchema);
  for (const [alias, option] of SERVER_ALIASES) {
    server.properties[alias] = {
      $ref: `#/$defs/server/properties/${option}`,
      description: `The same as \`${option}\`.`,
    };
  }
  server.properties.disabled = { description: "With `true`, the same as `enabled: false`.", type: "boolean" };
  const $include = {
    description: "Files whose content stands here.",
    anyOf: [{ type: "string" }, { type: "array", items: { type: "string" } }],
  };
  server.properties.$include = $include;
  const servers = (description) => ({
    description,
    type: "object",
    properties: { $include },
    additionalProperties: { $ref: "#/$defs/server" },
  });
  const alias = servers("The same as `servers`.");
  const secretRef = {
    type: "object",
    properties: { source: { type: "string" }, provider: { type: "string" }, id: { type: "string" } },
    required: ["source", "id"],
  };
  const settings = convert(settingsSchema);
  const properties = {
    $schema: { description: "Where an editor finds this schema.", type: "string" },
    $include,
    servers: servers("The MCP servers, by name."),
    mcpServers: alias,
    mcp: { description: "OpenClaw's place for servers.", type: "object", properties: { servers: alias } },
    ...settings.properties,
  };
  return JSON.parse(
    JSON.stringify({ $schema, title: "Clawspan", ...settings, properties, $defs: { server, secretRef } }),
  );
}

if (import.meta.main) {
  writeFileSync("config.schema.json", JSON.stringify(configSchema(), null, 2));
  execSync("biome format --write config.schema.json");
}
