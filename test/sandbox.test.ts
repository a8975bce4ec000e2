import { once } from "node:events";
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, expect } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { filesystem, httpServer, memory, ROOT, save, skipTime, stop, textOf, until } from "./support/basics.ts";
import { actionsOf, parsed } from "./support/configs.ts";
import { needSandbox } from "./support/debian.ts";
import { answer, waiting } from "./support/inbox.ts";
import { atTerminal } from "./support/terminal.ts";
import { test } from "./support/test.ts";

beforeAll(needSandbox, 300_000);

const SERVER = join(ROOT, "test/fixtures/confined-server.js");
const confined = (home, sandbox = true, ...args) => ({
  command: process.execPath,
  args: [SERVER, home.mark, ...args],
  sandbox,
});
const dataOf = (home, name) => join(home.state, "clawspan/servers", name, "data");

async function serve(home, options) {
  const hub = await home.serve(options);
  const client = await hub.connect();
  return { hub, client, call: async (name, args) => textOf(await client.call(name, args)) };
}

test("a confined server has its own folders and those that it is given, and no others", async ({ home }) => {
  const [key, note, out] = [
    save(home.file(".ssh/id"), "private"),
    save(home.file("docs/note"), "note"),
    home.file("docs/out"),
  ];
  const root = save(home.file("root/file"), "rooted");
  symlinkSync("docs", home.file("shortcut"));
  const words = ["$(touch x)", "`id`; echo", 'it\'s "so"\n', "", "*", "--dev"];
  const env = { "api-key": "a b", TOKEN: "$HOME 'x'" };
  home.configure({
    a: { ...confined(home, { read: ["~/shortcut"], write: [out] }, ...words), env, roots: ["~/root"] },
    b: confined(home, { read: ["~"] }),
  });
  const socket = createServer((peer) => peer.end());
  await once(home.keep(socket.listen(home.file("docs/socket"))), "listening");
  const { hub, client, call } = await serve(home);
  const [a, b] = await Promise.all([client.inspect("a__about"), client.inspect("b__about")]);
  expect(a).toMatchObject({
    args: [home.mark, ...words],
    cwd: dataOf(home, "a"),
    env: { ...env, HOME: dataOf(home, "a") },
  });
  expect(Object.keys(a.env).filter((name) => name.startsWith("CLAWSPAN"))).toEqual([]);

  for (const path of [join(a.cwd, "kept"), join(a.env.TMPDIR, "scratch"), join(out, "made")]) {
    await call("a__write", { path });
    expect(readFileSync(path, "utf8")).toBe("written");
  }
  expect(await call("a__read", { path: note })).toBe("note");
  expect(await call("a__read", { path: home.file("shortcut/note") })).toBe("note");
  expect(await call("a__read", { path: root })).toBe("rooted");
  for (const path of [key, home.config])
    expect(await call("a__read", { path })).toContain(`The sandbox hides "${path}"`);
  for (const path of [note, root, home.file("lost")])
    expect(await call("a__write", { path })).toContain(`The sandbox does not let it write "${path}"`);
  // The whole home folder is not the state folders in it.
  expect(await call("b__read", { path: key })).toBe("private");
  for (const path of [home.config, join(a.cwd, "kept"), join(a.env.TMPDIR, "scratch")])
    expect(await call("b__read", { path })).toMatch(/^ENOENT/);

  expect(await call("a__connect", { path: home.file("docs/socket") })).toMatch(/EPERM.*allows no Unix sockets/s);
  expect(await call("a__connect", { host: "127.0.0.1", port: Number(new URL(hub.url).port) })).toContain(
    "ECONNREFUSED",
  );
  const seen = await call("a__processes");
  expect(seen).toContain("confined-server.js");
  expect(seen).not.toContain("clawspan.js");

  await client.end();
  await until(() => !existsSync(a.env.TMPDIR) && !existsSync(b.env.TMPDIR));
});

test("a config file in an open folder stays hidden, also once it has been replaced", async ({ home }) => {
  const config = home.file("project/clawspan.json");
  const part = save(home.file("project/private/more.json"), { w: confined(home, { write: ["."] }) });
  save(home.file("project/readme"), "open");
  const servers = { a: confined(home, { read: ["."] }), $include: "private/more.json" };
  save(config, { servers });
  const { call } = await serve(home, { args: ["--config", config] });
  expect(await call("a__read", { path: home.file("project/readme") })).toBe("open");
  save(config, { servers });
  for (const path of [config, part]) expect(await call("a__read", { path })).toMatch(/^ENOENT/);
  expect((await home.run("--config", config, "doctor", "w")).stdout).toContain(`it could rewrite ${config}`);
});

test("the reference servers work confined, on a Node in the home folder, and take a file as a path", async ({
  home,
}) => {
  const bin = home.file(".nvm/versions/node/v26/bin");
  const script = save(home.file(".nvm/versions/node/v26/lib/start"), '#!/bin/sh\nexec node "$@"');
  chmodSync(script, 0o755);
  mkdirSync(bin);
  copyFileSync(process.execPath, join(bin, "node"));
  symlinkSync("../lib/start", join(bin, "start"));
  const folder = home.file("docs");
  const graph = join(dataOf(home, "memory"), "graph.jsonl");
  home.configure({
    files: { ...filesystem(folder), sandbox: { write: [folder] } },
    shut: { ...filesystem(folder), sandbox: true },
    memory: { ...memory(graph), command: "start", env: { MEMORY_FILE_PATH: graph, PATH: bin }, sandbox: true },
    a: confined(home),
  });
  const { call } = await serve(home);
  await call("files__write_file", { path: join(folder, "a.txt"), content: "hello" });
  expect(readFileSync(join(folder, "a.txt"), "utf8")).toBe("hello");
  await call("memory__create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] });
  expect(readFileSync(graph, "utf8")).toContain("Ada");
  expect((await home.run("doctor", "shut")).stdout).toContain(`The sandbox hides "${folder}"`);
  const report = save(home.file("report.txt"), "handed over");
  expect((await home.run("call", "a__read", `path=clawspan-file:${report}?as=path`)).stdout).toContain("handed over");
});

test("a host that is not listed waits for the owner, whose answer holds for that server alone", async ({ home }) => {
  const { port } = home.keep(await httpServer((request, response) => response.end(`reached ${request.headers.host}`)));
  const other = home.keep(await httpServer((_request, response) => response.end("reached")));
  // A name may lead to loopback only where that address is listed.
  const network = [`127.0.0.1:${port}`];
  const servers = { a: confined(home, { network: [...network, "listed.test"] }), b: confined(home, { network }) };
  home.configure(servers).preload("test-hosts");
  let { hub, call } = await serve(home);
  const get = (server, name, at = port) => call(`${server}__fetch`, { url: `http://${name}:${at}/` });
  const host = `api.test:${port}`;

  expect(await get("a", "listed.test")).toBe(`reached listed.test:${port}`);
  expect(await get("a", "127.0.0.1")).toMatch(/^reached/);
  expect(await call("a__get", { url: `http://listed.test:${port}/` })).toMatch(/^reached/);
  for (const name of ["127.0.0.1", "localhost", "listed.test"])
    expect(await get("a", name, other.port)).toMatch(/blocked its connection to .* with its port/);
  expect(await get("b", "listed.test")).toContain("The owner has been asked");
  expect(await get("a", "api.test")).toContain(
    `The sandbox blocked its connection to ${host}. The owner has been asked`,
  );
  await get("a", "api.test");
  await get("a", "once.test");
  const [listed, api, brief] = await waiting(home, 3);
  expect((await home.run("inbox")).stdout).toContain(`a wants to reach ${host}`);
  await Promise.all([answer(home, listed.id, "deny"), answer(home, api.id, "always"), answer(home, brief.id, "once")]);
  expect(await get("b", "listed.test")).toContain("The owner has denied it");
  for (const name of ["api.test", "once.test"]) expect(await get("a", name)).toMatch(/^reached/);
  expect(await home.json("approvals")).toMatchObject([{ server: "a", tool: host }]);

  for (let count = 0; count <= LIMITS.waitingHosts; count++) await get("b", count ? `${count}.flood.test` : "api.test");
  expect(await get("b", "more.test")).toContain("too many questions");
  expect((await waiting(home, LIMITS.waitingHosts))[0]).toMatchObject({ kind: "host", server: "b", subject: host });

  await hub.close();
  home.configure({ a: confined(home, { network }), b: servers.b });
  ({ hub, call } = await serve(home));
  expect(await get("a", "api.test")).toMatch(/^reached/);
  home.configure({ a: confined(home, { network }, "repointed") });
  await until(async () => (await get("a", "api.test")).includes("has been asked"));
  home.configure({ a: confined(home, { network }) });
  await until(async () => (await get("a", "api.test")).startsWith("reached"));
  await home.run("approvals", "revoke", "a", host);
  expect(await get("a", "api.test")).toContain(`blocked its connection to ${host}`);
});

/** Answers "ping" with "ping back". */
async function tcpServer(home) {
  const server = createServer((peer) => peer.on("error", () => {}).once("data", (data) => peer.end(`${data} back`)));
  await once(home.keep(server.listen(0, "127.0.0.1")), "listening");
  return server.address().port;
}

test("plain TCP reaches what is listed or allowed, and nothing else", async ({ home }) => {
  const [port, other] = [await tcpServer(home), await tcpServer(home)];
  const [asked, local] = [`postgres://app:Hunter2pass@asked.test:${port}/app`, `redis://localhost:${other}`];
  const network = [`127.0.0.1:${port}`, `listed.test:${port}`];
  const a = { ...confined(home, { network }, local), env: { DATABASE_URL: "${DB}" } };
  home.configure({ a }).preload("test-hosts");
  await home.run("secret", "set", "DB", { input: asked });
  const { hub, call } = await serve(home);
  for (const host of ["127.0.0.1", "localhost", "listed.test"])
    expect(await call("a__talk", { url: `tcp://${host}:${port}` })).toBe("ping back");
  expect(await call("a__talk", { url: local })).toContain(`clawspan set a sandbox.network+=localhost:${other}`);
  expect(await call("a__connect", { host: "listed.test", port: other })).toMatch(/ECONNREFUSED.*HOST:PORT/s);
  expect(await call("a__talk")).toContain(`blocked its connection to asked.test:${port}. The owner has been asked`);
  const [item] = await waiting(home);
  expect(item).toMatchObject({ kind: "host", subject: `asked.test:${port}` });
  await answer(home, item.id, "always");
  expect(await call("a__talk")).toBe("ping back");

  const relays = () => home.running(`TCP4-LISTEN:${port},`);
  await until(() => relays().length >= 3);
  expect(home.running("Hunter2pass")).toEqual([]);
  await stop(hub.child, "SIGKILL");
  await until(() => relays().length === 0);
});

test("add saves a server that exits for want of a connection, and one command lets it start", async ({ home }) => {
  const address = `localhost:${await tcpServer(home)}`;
  const entry = { ...confined(home, true, "--talk-first"), env: { DATABASE_URL: `postgres://${address}/app` } };
  const { stdout } = await home.run("add", "db", JSON.stringify(entry));
  expect(stdout).toMatch(/^Saved.*it cannot start yet. The sandbox blocked its connection/s);
  const [, advice] = /`clawspan (set db .*?)`/.exec(stdout);
  await home.run(...advice.split(" "));
  expect((await home.run("call", "db__talk")).stdout).toContain("ping back");
});

test("a server that could not start for want of a host is tried again once the owner allows it", async ({ home }) => {
  const port = await tcpServer(home);
  const host = `asked.test:${port}`;
  // The name leads to loopback, which must be listed as well.
  const db = confined(home, { network: [`127.0.0.1:${port}`] }, "--talk-first");
  home.configure({ db: { ...db, env: { DATABASE_URL: `postgres://${host}/app` } } }).preload("test-hosts");
  // Otherwise the hub would soon try again by itself.
  const { client, call } = await serve(home.limits({ discoveryRetryMs: { first: 600_000, longest: 600_000 } }));
  const [item] = await waiting(home);
  expect(item).toMatchObject({ kind: "host", server: "db", subject: host });
  await until(async () => (await home.status("db")).state === "failed");
  expect(await client.names()).toEqual([]);

  await answer(home, item.id, "always");
  await client.hears("tools/list_changed");
  expect(await client.names()).toContain("db__talk");
  expect(await call("db__talk")).toContain("ping back");
});

test("an edit of the sandbox restarts the server, and a killed hub leaves nothing running", async ({ home }) => {
  const path = save(home.file("docs/note"), "note");
  home.configure({ a: confined(home) });
  const { hub, call } = await serve(home);
  expect(await call("a__read", { path })).toMatch(/^ENOENT/);
  home.configure({ a: confined(home, { read: ["~/docs"] }) });
  await until(
    async () =>
      (await call("a__read", { path })).includes("note") && !(await call("a__read", { path })).includes("ENOENT"),
  );
  await call("a__stray", { mark: home.mark });
  // The programs that hold the sandbox name the home folder.
  await until(() => home.running().length === 2 && home.running(home.folder).length > 0);
  await stop(hub.child, "SIGKILL");
  await until(() => home.running().length + home.running(home.folder).length === 0);
  await home.run("call", "a__about");
  expect(readdirSync(join(home.state, "clawspan/sandbox"))).toEqual([expect.stringMatching(/^apply-seccomp/)]);
});

test("it fails closed", async ({ home }) => {
  const started = home.file("started");
  const entry = { command: "/usr/bin/touch", args: [started] };
  mkdirSync(home.file("out"));
  symlinkSync(home.folder, home.file("out/planted"));
  home.configure({
    slip: { ...entry, sandbox: { denyRead: ["~"] } },
    anywhere: { ...entry, sandbox: { network: ["*"] } },
    loopback: { ...entry, sandbox: { network: ["localhost"] } },
    remote: { url: "http://127.0.0.1:1/mcp", sandbox: true },
    state: { ...entry, sandbox: { read: [home.state] } },
    planted: { ...entry, sandbox: { write: ["~/out", "~/out/planted"] } },
  });
  const problems = async (...args) =>
    Object.fromEntries(
      (await home.json("doctor", ...args)).servers.map(({ name, failure }) => [name, failure.problem]),
    );
  expect(await problems()).toEqual({
    slip: expect.stringContaining("sandbox.denyRead: unknown option"),
    anywhere: expect.stringContaining("expected a host"),
    loopback: expect.stringContaining("needs a port"),
    remote: expect.stringContaining('only a server with a "command"'),
    state: expect.stringContaining("is never opened"),
    planted: expect.stringContaining("is a link in a folder that it can write"),
  });
  home.configure({ a: { ...entry, sandbox: true } }).preload("no-bubblewrap");
  expect((await problems()).a).toContain("apt-get install bubblewrap");
  expect(existsSync(started)).toBe(false);
});

test("add confines a server when it is asked to, and offers that at a terminal", async ({ home }) => {
  const folder = home.file("docs");
  mkdirSync(folder);
  const { command, args } = filesystem(folder);
  const { stdout } = await home.run("add", "--sandbox", "asked", "--", command, ...args);
  expect(stdout).toMatch(/it works.*it is confined/s);
  const terminal = atTerminal(home, "add", "--no-probe", "offered", "--", command, ...args);
  await terminal.answer("Confine offered", "y");
  await terminal.answer("write", "y");
  await terminal.ended;
  await home.run("add", "--no-probe", "plain", command, ...args, "--no-sandbox");
  const { asked, offered, plain } = parsed(home.config).servers;
  expect([asked.sandbox, offered.sandbox, plain.sandbox]).toEqual([{ read: [folder] }, { write: [folder] }, undefined]);
  expect(plain.args).toContain("--no-sandbox");
  const replaced = await home.run("add", "--no-probe", "--force", "asked", "--", command, ...args);
  expect(replaced.stdout).toContain("it is no longer confined");
  expect((await home.run("add", "--sandbox", "http://127.0.0.1:1/mcp")).stderr).toContain(
    "--sandbox goes with a command",
  );
});

test("add keeps a snippet's sandbox, opens a relative folder, and knows its line again", async ({ home }) => {
  const folder = home.file("docs");
  mkdirSync(folder);
  const add = (...words) => home.json("add", "--no-probe", ...words);
  const ours = { read: ["~/docs"], network: ["api.example.com"] };
  const snippet = { ours, plain: true, foreign: { filesystem: { denyRead: ["~"] } } };
  const entries = Object.entries(snippet).map(([name, sandbox]) => [name, { command: "x", sandbox }]);
  await add(JSON.stringify({ servers: Object.fromEntries(entries) }));
  const line = ["near", JSON.stringify({ command: "x", args: ["docs", "other", ""], cwd: home.folder })];
  await add("--sandbox", ...line);
  expect(actionsOf(await add(...line))).toEqual({ near: "unchanged" });
  expect(parsed(home.config).servers).toEqual({
    ours: { command: "x", sandbox: ours },
    plain: { command: "x", sandbox: true },
    foreign: { command: "x", enabled: false },
    near: expect.objectContaining({ sandbox: { read: [folder] } }),
  });
});

test("a project that a server only starts in stays hidden, and one that it runs does not", async ({ home }) => {
  const cwd = home.file("project");
  const path = save(join(cwd, ".env"), "KEY=private");
  save(join(cwd, "package.json"), { type: "module" });
  copyFileSync(SERVER, join(cwd, "index.js"));
  const command = save(home.file("tool/start"), `#!/usr/bin/env node\n${readFileSync(SERVER, "utf8")}`);
  chmodSync(command, 0o755);
  home.configure({
    script: { ...confined(home), cwd },
    program: { command, args: [home.mark], cwd, sandbox: true },
    project: { command: process.execPath, args: [".", home.mark], cwd, sandbox: true },
  });
  const { call } = await serve(home);
  for (const name of ["script", "program"])
    expect(await call(`${name}__read`, { path })).toContain("The sandbox hides");
  expect(await call("project__read", { path })).toBe("KEY=private");
});

test("the sandbox's helpers keep no quiet process alive, but a program that it starts does", async ({ home }) => {
  const { port } = home.keep(await httpServer((_request, response) => response.end("reached")));
  home.configure({ a: confined(home, { network: [`127.0.0.1:${port}`] }) });
  const hub = await home.preload("skip").serve();
  const temps = await Array.fromAsync({ length: 2 + LIMITS.recentConnections }, async (_, at) => {
    const client = await hub.connect();
    expect(await client.text("a__fetch", { url: `http://127.0.0.1:${port}/` })).toBe("reached");
    if (at === 0) await client.call("a__stray", { mark: home.mark });
    return (await client.inspect("a__about")).env.TMPDIR;
  });
  await until(async () => {
    await skipTime(hub, 5 * 60_000);
    return !existsSync(temps[1]);
  });
  expect(temps.map(existsSync)).toEqual([true, false, true, true]);
});
