// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.

import { randomUUID } from "node:crypto";
import { chmodSync, globSync, readFileSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { remoteServer } from "./fixtures/http-server.js";
import { fixture, freePort, save, scratch, until } from "./support/basics.ts";
import { actionsOf, notesOf, parsed } from "./support/configs.ts";
import { atTerminal, ENTER } from "./support/terminal.ts";
import { test } from "./support/test.ts";

const newKey = () => `k3y${randomUUID().replaceAll("-", "")}`;
const store = (home, name, input) => home.run("secret", "set", name, { input });
const bearerSeenBy = (server) => server.received("tools/call").at(-1).headers.authorization.replace("Bearer ", "");

/** The files of a home that hold a text. */
function filesWith(home, text) {
  const files = globSync(["**/*", ".openclaw/**/*"], { cwd: home.folder }).map((name) => home.file(name));
  return files.filter((file) => statSync(file).isFile() && readFileSync(file).includes(text));
}

test("a key is stored without the spaces that came with it", async ({ home }) => {
  const key = newKey();
  const server = home.keep(await remoteServer());
  home.configure({ search: { url: server.url, headers: { Authorization: "Bearer <${SEARCH_KEY}>" } } });
  await store(home, "SEARCH_KEY", ` ${key} \n  \n`);
  await home.run("call", "search__count");
  expect(bearerSeenBy(server)).toBe(`<${key}>`);
});

test("a running hub takes up a secret that is set, changed and removed, and no file holds it", async ({ home }) => {
  const server = home.keep(await remoteServer());
  home.configure({ search: { url: server.url, apiKey: "${SEARCH_KEY}" } });
  const hub = await home.serve();
  const client = await hub.connect();
  expect(await client.text("search__count")).toMatch("`clawspan secret set SEARCH_KEY`");

  const [first, second, third] = [newKey(), newKey(), newKey()];
  expect((await store(home, "SEARCH_KEY", `\uFEFF${first}\r\n`)).stdout).toBe("Stored SEARCH_KEY, for search.\n");
  await client.call("search__count");
  expect(bearerSeenBy(server)).toBe(first);
  await store(home, "SEARCH_KEY", Buffer.from(`\uFEFF${second}\r\n`, "utf16le"));
  await client.call("search__count");
  expect(bearerSeenBy(server)).toBe(second);

  // A command on another config does not go through this hub.
  await home.run("--config", save(home.file("other.json"), {}), "secret", "set", "SEARCH_KEY", { input: third });
  await until(() =>
    client.call("search__count").then(
      () => bearerSeenBy(server) === third,
      () => false,
    ),
  );
  expect((await home.run("secret", "remove", "SEARCH_KEY")).stdout).toContain("that turns off search");
  expect(await client.text("search__count")).toMatch("SEARCH_KEY is not set");
  for (const key of [first, second, third])
    expect([filesWith(home, key), hub.stderr.includes(key)]).toEqual([[], false]);
});

test("a value comes from a masked prompt, and is redacted whatever its name", async ({ home }) => {
  home.configure({ db: { ...fixture(), env: { REGION: "${DB_NAME}" } } });
  const value = "plain words in a row";
  const terminal = atTerminal(home, "secret", "set", "DB_NAME");
  await terminal.answer("The value of DB_NAME", value + ENTER);
  const { code, raw } = await terminal.ended;
  expect([code, raw.includes("plain")]).toEqual([0, false]);
  expect(JSON.parse((await home.run("call", "db__inspect", "env=true")).stdout).env.REGION).toBe("[DB_NAME]");
});

test("a value in an argument, or one that is no value, is refused and not quoted", async ({ home }) => {
  const key = newKey();
  const attempts = [
    [["KEY", key], key, "shell's history"],
    [[`KEY=${key}`], key, "shell's history"],
    [["KEY", `--value=${key}`], key, "shell's history"],
    [[key], key, "capital letters"],
    [["CLAWSPAN_KEY"], key, "opens the store"],
    [["KEY"], "\r\n", "empty"],
    [["KEY"], Buffer.from([0x61, 0xe9]), "not UTF-8"],
    [["KEY"], "x".repeat(65_537), "over 64 KiB"],
  ];
  await Promise.all(
    attempts.map(async ([args, input, reason]) => {
      const { code, stderr } = await home.run("secret", "set", ...args, { input });
      expect([code, stderr, stderr.includes(key)]).toEqual([2, expect.stringContaining(reason), false]);
    }),
  );
  expect(await home.json("secret", "list")).toEqual([]);
});

test("the list says who uses a secret and what hides it, and a lost key file loses nothing", async ({ home }) => {
  const server = home.keep(await remoteServer());
  home.configure({
    search: { url: server.url, apiKey: { source: "env", id: "A" } },
    off: { url: server.url, headers: { a: "${A}", b: "${B:-none}", c: "$${C}" }, enabled: false },
  });
  const key = newKey();
  await Promise.all(["A", "B", "C"].map((name) => store(home, name, key)));
  save(home.dotenv, "B=other");
  expect((await home.run("secret", "list", { env: { C: "other" } })).stdout.split("\n")).toEqual([
    "• A: for off, search",
    `• B: for off; hidden by the B in ${home.dotenv}`,
    "• C: no server refers to it; hidden by the C in the environment",
    "",
  ]);
  expect((await home.run("doctor", "search")).code).toBe(0);

  const keyFile = join(dirname(home.config), "key");
  renameSync(keyFile, home.file("kept"));
  const client = await (await home.serve()).connect();
  expect(await client.text("search__count")).toMatch(/value of A cannot be read.*Restore the key/);
  expect((await home.run("secret", "list")).stderr).toContain(
    `A, B, C cannot be read: the key in CLAWSPAN_KEY or ${keyFile}`,
  );
  renameSync(home.file("kept"), keyFile);
  await until(async () => !(await client.call("search__count")).isError);
  expect(bearerSeenBy(server)).toBe(key);
});

test("import stores literal credentials once it saves, under names that stand for nothing else", async ({ home }) => {
  const server = home.keep(await remoteServer());
  const [first, second, later] = [newKey(), newKey(), newKey()];
  const source = join(scratch(), "mcp.json");
  const offer = (key) => {
    const keyed = (each) => ({ url: server.url, headers: { Authorization: `Bearer ${each}` } });
    save(source, { mcpServers: { "my-api": keyed(key), my_api: keyed(second) } });
  };
  const run = async (...flags) => (await home.json("import", source, ...flags)).servers.map(({ action }) => action);
  const names = async () => (await home.json("secret", "list")).map(({ name, servers }) => `${name} ${servers}`);
  offer(first);
  home.configure({ other: { url: server.url, apiKey: "${MCP_MY_API_AUTHORIZATION}", enabled: false } });
  save(home.dotenv, "MCP_MY_API_AUTHORIZATION_2=taken");
  await run();
  chmodSync(home.config, 0o400);
  expect((await home.run("import", source, "--yes")).stderr).toContain("read-only");
  chmodSync(home.config, 0o600);
  expect(await names()).toEqual([]);

  expect(await run("--yes")).toEqual(["add", "add"]);
  expect(await run("--yes")).toEqual(["unchanged", "unchanged"]);
  offer(later);
  expect(await run("--yes")).toEqual(["skip", "unchanged"]);
  await home.run("call", "my-api__count");
  expect(bearerSeenBy(server)).toBe(first);
  expect(await run("--yes", "--force")).toEqual(["replace", "unchanged"]);
  await home.run("call", "my-api__count");
  expect(bearerSeenBy(server)).toBe(later);
  expect(await names()).toEqual(["MCP_MY_API_AUTHORIZATION_3 my-api", "MCP_MY_API_AUTHORIZATION_4 my_api"]);
  expect([first, second, later].flatMap((key) => filesWith(home, key))).toEqual([]);
});

test("add and set store a key, but not for a server that is turned down, and read stored ones", async ({ home }) => {
  const server = home.keep(await remoteServer());
  const key = newKey();
  const add = (name, url, value) => home.json("add", name, url, "--header", `Authorization: Bearer ${value}`);
  expect((await add("search", `http://127.0.0.1:${await freePort()}/mcp`, key)).applied).toBe(false);
  expect(await home.json("secret", "list")).toEqual([]);
  expect((await add("search", server.url, key)).servers[0].notes).toContain(
    "its key is stored encrypted, as MCP_SEARCH_AUTHORIZATION",
  );
  expect((await add("search", server.url, key)).servers[0].action).toBe("unchanged");
  const before = server.received("tools/list").length;
  expect((await add("twin", server.url, "${MCP_SEARCH_AUTHORIZATION}")).applied).toBe(true);
  expect(server.received("tools/list")[before].headers.authorization).toBe(`Bearer ${key}`);

  const other = newKey();
  const set = () => home.json("set", "search", `headers.Authorization=Bearer ${other}`);
  expect([(await set()).changed, (await set()).changed]).toEqual([true, false]);
  for (const [name, expected] of Object.entries({ search: other, twin: key })) {
    await home.run("call", `${name}__count`);
    expect(bearerSeenBy(server)).toBe(expected);
  }
  expect((await home.run("remove", "twin")).stderr).toContain("clawspan secret remove MCP_SEARCH_AUTHORIZATION`");
  expect([key, other].flatMap((each) => filesWith(home, each))).toEqual([]);
});

test("an imported server can still be adopted, and export and eject know what is stored", async ({ home }) => {
  const servers = { literal: { command: "x", env: { TOKEN: newKey() } }, named: { command: "x", env: { A: "${A}" } } };
  save(home.hostConfig, { plugins: { entries: { clawspan: { enabled: true } } }, mcp: { servers } });
  home.env.CLAWSPAN_KEY = newKey();
  await store(home, "A", newKey());
  await home.run("import", home.hostConfig, "--yes");
  expect(actionsOf(await home.json("adopt", "--yes"))).toEqual({ literal: "adopt", named: "adopt" });
  expect(parsed(home.config).servers.literal.env).toEqual({ TOKEN: "${MCP_LITERAL_TOKEN}" });
  expect((await home.json("export", "codex", "--hub", "--print")).entry.env_vars).toEqual(["CLAWSPAN_KEY"]);
  expect(notesOf(await home.json("eject", "--yes"))).toEqual({
    literal: "",
    named: `only Clawspan can read the stored A; for OpenClaw, add A=… to ${home.dotenv}`,
  });
  expect(parsed(home.hostConfig).mcp.servers).toEqual(servers);
});
