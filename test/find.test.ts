import { readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { until } from "./support/basics.ts";
import { mcpRegistry, packaged, remoteAt, secretInput, serverJson } from "./support/mcp-registry.ts";
import { test } from "./support/test.ts";

const POSTGRES = serverJson(
  "io.github.ann/postgres-mcp",
  "Query your database, read-only",
  packaged("npm", "postgres-mcp", { environmentVariables: [secretInput("DATABASE_URL")] }),
);
const ELEPHANT = serverJson("com.example/elephant", "Hosted PostgreSQL databases", remoteAt("https://example.com/mcp"));
const WEATHER = serverJson("org.example/zephyr", "Weather forecasts", remoteAt("https://example.org/mcp"));

async function setUp(home, options) {
  home.limits({ registryWaitMs: { ...LIMITS.registryWaitMs, update: 25_000 } });
  const registry = home.keep(await mcpRegistry({ servers: [POSTGRES, ELEPHANT, WEATHER], ...options }));
  home.configure({}, { registry: registry.url });
  return registry;
}

const namesFor = async (home, ...words) => (await home.json("find", ...words)).map(({ name }) => name);
const param = (name) => (url) => url.searchParams.get(name);

test("find ranks 20,000 servers, and then asks only for what has changed", async ({ home }) => {
  const registry = await setUp(home, { count: 20_000 });
  // Each is a process of its own.
  const [found, other] = await Promise.all([home.json("find", "postgres"), namesFor(home, "weather", "forecast")]);
  expect(found).toMatchObject([
    { name: POSTGRES.name, publisher: "github.com/ann", runs: "local", needs: [{ key: "env.DATABASE_URL" }] },
    { name: ELEPHANT.name, publisher: "example.com", runs: "remote", needs: [] },
  ]);
  expect(other).toEqual([WEATHER.name]);
  expect(registry.requests.filter((url) => !param("updated_since")(url))).toHaveLength(201);

  registry.requests.length = 0;
  registry.setStatus(POSTGRES.name, "deprecated", { statusMessage: "Use elephant" });
  registry.setStatus(WEATHER.name, "deleted");
  registry.publish({ ...ELEPHANT, version: "2.0.0", description: "Postgres, with branches" });
  expect((await home.run("find", "postgres", "weather")).stdout).toBe(
    `com.example/elephant
  By example.com; remote; lists no needs
  Postgres, with branches

io.github.ann/postgres-mcp (deprecated)
  By github.com/ann; local, from npm; needs DATABASE_URL (secret)
  Query your database, read-only
  Deprecated: Use elephant

To add one: clawspan add <name>
`,
  );
  expect(registry.requests.map(param("updated_since"))).toEqual([expect.any(String)]);
});

test("with the registry down, find uses that registry's copy, and says so", async ({ home }) => {
  const registry = await setUp(home);
  await home.limits({ registryWaitMs: undefined }).serve();
  expect(await namesFor(home, "weather")).toEqual([WEATHER.name]);
  registry.intercept = () => new Promise(() => {});
  expect(await home.run("find", "weather")).toMatchObject({
    stdout: expect.stringContaining(WEATHER.name),
    stderr: expect.stringContaining("is slow to answer. This is from the copy"),
  });
  await registry.close();
  const { code, stdout, stderr } = await home.run("--json", "find", "weather");
  expect([code, JSON.parse(stdout)]).toMatchObject([0, [{ name: WEATHER.name }]]);
  expect(stderr).toMatch(/is unavailable: .* This is from the copy of 20/);

  home.configure({}, { registry: `${registry.url}/another` });
  expect(await home.run("find", "weather")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no copy of its list"),
  });
});

test("a first copy that is cut off keeps its pages, and does not pass for whole", async ({ home }) => {
  const registry = await setUp(home, { count: 450 });
  registry.intercept = () => registry.requests.length > 3 && new Promise(() => {});
  const killed = home.spawn(["find", "postgres"]);
  await until(() => registry.requests.length > 3);
  killed.child.kill("SIGKILL");
  await killed.exited;

  registry.intercept = () => 500;
  const partial = await home.run("find", "postgres");
  expect(partial.stdout).toContain(ELEPHANT.name);
  expect(partial.stderr).toMatch(/HTTP 500. This is from an incomplete copy, of [23]00 servers/);

  // It was on the first page.
  registry.setStatus(ELEPHANT.name, "deleted");
  registry.intercept = undefined;
  registry.requests.length = 0;
  expect(await namesFor(home, "postgres")).toEqual([POSTGRES.name]);
  expect(registry.requests.map(param("cursor"))[0]).toBeTruthy();

  const folder = join(dirname(home.config), "registry");
  const copy = readdirSync(folder).find((name) => name.endsWith(".db"));
  writeFileSync(join(folder, copy), "damaged".repeat(1000));
  expect(await namesFor(home, "postgres")).toEqual([POSTGRES.name]);
});

test("a slip in the option does not lead to the official registry", async ({ home }) => {
  for (const settings of [{ registry: "registry.example" }, { regsitry: "https://registry.example" }]) {
    const { code, stderr } = await home.configure({}, settings).run("find", "weather");
    expect([code, stderr]).toEqual([2, expect.stringContaining("not certain which registry")]);
    expect((await home.run("doctor")).stdout).toMatch(/config.json: reg/);
  }
});
