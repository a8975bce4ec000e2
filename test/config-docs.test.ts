import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import JSON5 from "json5";
import { split } from "shlex";
import { expect } from "vitest";
import { configSchema, documented } from "../scripts/config-schema.ts";
import { ConfigLoader } from "../src/config/loader.ts";
import { gatewaySchema, settingsSchema } from "../src/config/schema.ts";
import { ROOT, save } from "./support/basics.ts";
import { parsed, text } from "./support/configs.ts";
import { test } from "./support/test.ts";

const published = parsed(join(ROOT, "config.schema.json"));
const fits = new Ajv2020({ allowUnionTypes: true }).compile(published);

const blocks = (page, language) =>
  Array.from(
    text(join(ROOT, "docs", page)).matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs")),
    ([, it]) => it,
  );

test('the published schema is current; "npm run schema" writes it', () => {
  expect(published).toEqual(configSchema());
});

test("the documented defaults are the real ones", () => {
  const defaults = Object.fromEntries(
    documented()
      .entries()
      .map(([name, row]) => [name, row.default]),
  );
  expect(defaults).toEqual({ ...gatewaySchema.parse({}), ...settingsSchema.parse({}) });
});

test("the schema takes what the hub takes, and refuses what it refuses or ignores", () => {
  const url = "${BASE}/mcp";
  for (const s of [
    { url, auth: "oauth", transport: "sse", connectionTimeoutMs: 5, disabled: true },
    { url, apiKey: { source: "env", id: "KEY" }, headers: { A: { source: "file", id: "/a" }, B: 1 } },
    { transport: "openclaw", tools: ["web_fetch"] },
  ]) {
    expect(fits({ mcp: { servers: { s } } }), JSON.stringify(fits.errors)).toBe(true);
  }
  for (const s of [
    { sharing: "all" },
    { transport: "ws" },
    { toolFiltr: {} },
    { auth: { clientID: "a" } },
    { args: "a" },
  ]) {
    expect(fits({ servers: { s } }), JSON.stringify(s)).toBe(false);
  }
});

test.for([...blocks("config.md", "json5"), ...blocks("moving.md", "json5"), text(join(ROOT, "examples/config.json5"))])(
  "example %# loads with no complaint, and fits the schema",
  async (example, { home }) => {
    const dotenv = save(home.dotenv, "SEARCH_KEY=a-key");
    const config = await new ConfigLoader({ home: home.folder, config: save(home.config, example), dotenv }).load();
    const problems = config.entries.flatMap(({ config, problem }) => (config ? [] : problem));
    expect([config.entries.length > 0, config.errors, config.warnings, problems]).toEqual([true, [], [], []]);
    const document = JSON5.parse(example);
    expect(fits(document.plugins?.entries.clawspan.config ?? document), JSON.stringify(fits.errors)).toBe(true);
  },
);

test("the commands that add and remove a server work as they are written", async ({ home }) => {
  for (const line of blocks("config.md", "sh").join("").trim().split("\n")) {
    const [, command, ...words] = split(line);
    // These servers are not on this machine.
    const { code, stdout } = await home.run(command, ...(command === "add" ? ["--no-probe"] : []), ...words);
    expect(code, stdout).toBe(0);
  }
  expect(parsed(home.config).servers).toEqual({
    files: { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "/srv/docs"], sharing: "shared" },
    search: { url: "https://example.com/mcp", headers: { Authorization: "Bearer ${SEARCH_KEY}" } },
  });
});
