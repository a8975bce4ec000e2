import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe } from "vitest";
import { cancelChatCodes, newConsoleCode, spendConsoleCode } from "../src/store/console-code.ts";
import { Store } from "../src/store/store.ts";
import { until } from "./support/basics.ts";
import { mockProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { local, test } from "./support/test.ts";

const storeOf = (home) => join(dirname(home.config), "clawspan.db");
const create = (home) => home.json("token", "create", "--tools", "*");

async function ask(hub, { token }) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const response = await fetch(hub.url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
  });
  return `${response.status} ${await response.text()}`;
}

function lock(home) {
  const db = home.keep(new DatabaseSync(storeOf(home), { timeout: 10_000 }));
  db.exec("BEGIN IMMEDIATE");
  return db;
}

describe.concurrent("under a running hub, a store", () => {
  test.for([[""], ["", "-wal", "-shm"]])(
    "that is deleted takes its tokens along: %#",
    async (ends, { home, expect }) => {
      const hub = await home.configure({}).serve();
      const old = await create(home);
      expect(await ask(hub, old)).toMatch(/^200/);
      for (const ending of ends) rmSync(storeOf(home) + ending);
      await expect.poll(() => ask(hub, old)).toMatch(/^401/);
      const fresh = await create(home);
      expect(await ask(hub, fresh)).toMatch(/^200/);
      await home.json("token", "revoke", fresh.id);
      await expect.poll(() => ask(hub, fresh)).toMatch(/^401/);
    },
  );

  test("that is replaced is taken as it is, even if a command gets there first", async ({ home, expect }) => {
    const backedUp = await create(home.configure({}));
    copyFileSync(storeOf(home), home.file("backup"));
    const hub = await home.serve();
    await home.json("token", "revoke", backedUp.id);
    const later = await create(home);
    renameSync(home.file("backup"), storeOf(home));
    expect((await home.json("token", "list")).map(({ id }) => id)).toEqual([backedUp.id]);
    const fresh = await create(home);
    const answers = await Promise.all([backedUp, later, fresh].map((token) => ask(hub, token)));
    expect(answers.map((answer) => answer.slice(0, 3))).toEqual(["200", "401", "200"]);
  });

  test("that is newer or damaged is named to a token, without its path", async ({ home, expect }) => {
    const token = await create(home.configure({}));
    copyFileSync(storeOf(home), home.file("backup"));
    const hub = await home.serve();
    writeFileSync(storeOf(home), "damage".repeat(1000));
    expect(await ask(hub, token)).toMatch(/^503 [^/]*store cannot be used: [^/]*(not a database|malformed)[^/]*$/);
    renameSync(home.file("backup"), storeOf(home));
    expect(await ask(hub, token)).toMatch(/^200/);
    using db = new DatabaseSync(storeOf(home));
    db.exec("PRAGMA user_version = 99");
    await expect.poll(() => ask(hub, token)).toMatch(/^503.*a newer Clawspan wrote it/);
  });

  test("that is locked stops no call, and gets the catalog and the journal afterwards", async ({ home, expect }) => {
    const token = await create(home.configure({}));
    const hub = await home.serve();
    const db = lock(home);
    expect(await home.configure({ s: local(home) }).json("tools", "s")).not.toEqual([]);
    expect(await (await hub.connect(token)).text("s__count")).toBe("1");
    // This has the journal try to save.
    await home.json("logs");
    db.exec("ROLLBACK");
    const count = (rows) => db.prepare(`SELECT count(*) AS n FROM ${rows}`).get().n;
    const saved = () => ["catalogs", "notes WHERE key LIKE 'sightings%'", "journal WHERE kind = 'calls'"].map(count);
    await expect.poll(saved).toEqual([1, 1, 1]);
  });

  test("that is locked during a refresh still gets the new token", async ({ home, expect }) => {
    let db = null;
    const misbehave = (_path, form) => {
      if (form.refresh_token) db ??= lock(home);
    };
    const provider = home.keep(await mockProvider({ misbehave }));
    await signIn(home.configure({ s: { url: provider.url } }), "s");
    const hub = await home.serve();
    const client = await hub.connect();
    provider.expire();
    const call = client.text("s__echo", { text: "hi" });
    await until(() => db);
    await home.json("servers");
    db.exec("ROLLBACK");
    expect(await call).toBe("hi");
    await hub.close();
    provider.expire();
    expect((await home.run("call", "s__echo", "text=again")).stdout).toBe("again\n");
  });
});

test("writes wait for a lock that this very thread holds, and keep their order", async ({ home, expect }) => {
  const store = home.keep(await Store.open(dirname(home.config)));
  const { code } = await newConsoleCode(store, "chat");
  const db = lock(home);
  store.saveNote("n", 1);
  store.saveNote("n", 2);
  expect(store.note("n")).toBe(2);
  cancelChatCodes(store);
  const spent = spendConsoleCode(store, code);
  db.exec("ROLLBACK");
  expect(await spent).toBe(false);
  expect(db.prepare("SELECT body FROM notes").all()).toEqual([{ body: "2" }]);

  db.exec("BEGIN IMMEDIATE");
  store.saveNote("n", 3);
  const closed = store.close();
  db.exec("ROLLBACK");
  await closed;
  expect(db.prepare("SELECT body FROM notes").all()).toEqual([{ body: "3" }]);
});

test("twenty commands at once make one new store", async ({ home, expect }) => {
  await Promise.all(Array.from({ length: 20 }, () => create(home)));
  expect(await home.json("token", "list")).toHaveLength(20);
});

test.for(["writeFileSync", "renameSync"])("a draft left by kill -9 at %s goes", async (step, { home, expect }) => {
  home.env.TMPDIR = home.file("tmp");
  mkdirSync(home.env.TMPDIR);
  const killer = `import fs from "node:fs"; import { syncBuiltinESMExports } from "node:module";
    const write = fs.writeFileSync;
    fs.${step} = (...args) => { if ("${step}" === "writeFileSync") write(...args); process.kill(process.pid, "SIGKILL"); };
    syncBuiltinESMExports();`;
  const env = { NODE_OPTIONS: `${home.env.NODE_OPTIONS} --import=data:text/javascript,${encodeURIComponent(killer)}` };
  const add = ["add", "s", "--no-probe", "--env", "KEY=secret", "--", "node"];
  const folders = [home.env.TMPDIR, dirname(home.config)];
  const drafts = () => folders.filter(existsSync).flatMap((each) => readdirSync(each).filter((n) => /draft/.test(n)));
  expect((await home.run(...add, { env })).code).toBe("SIGKILL");
  expect(drafts()).toHaveLength(1);
  expect((await home.run(...add)).code).toBe(0);
  expect(drafts()).toEqual([]);
});
