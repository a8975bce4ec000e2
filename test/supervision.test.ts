import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect } from "vitest";
import { BIN, run, save, textOf, until } from "./support/basics.ts";
import { local, remote, test } from "./support/test.ts";

const childrenOf = ({ child }) =>
  execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" })
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([ppid]) => Number(ppid) === child.pid);
const watchdogsOf = (hub) =>
  childrenOf(hub).flatMap((words) => (words.at(-1) === "clawspan-watchdog" ? Number(words[1]) : []));
const storeOf = (home) => join(dirname(home.config), "clawspan.db");

describe.concurrent("a failing server", () => {
  test("a crash loop is given a rest, with its stderr in the error, and ends when the server works", async ({
    home,
  }) => {
    const { command, args } = local(home, { starts: home.file("starts") });
    const script = `if [ -e broken ]; then echo >> attempts x; echo "no database" >&2; exit 1; fi; exec "$0" "$@"`;
    await home
      .configure({ s: { command: "sh", args: ["-c", script, command, ...args], cwd: home.folder } })
      .json("tools");
    save(home.file("broken"), "");
    const client = await (await home.serve()).connect();
    const answers = [];
    for (let n = 0; n < 40; n++) answers.push(await client.text("s__count"));
    expect(answers.every((answer) => answer.includes("no database"))).toBe(true);
    expect(answers.filter((answer) => /keeps failing, and is not started again for \d+ s/.test(answer)).length).toBe(
      40 - home.lines("attempts").length,
    );
    expect(home.lines("attempts").length).toBeLessThan(9);
    rmSync(home.file("broken"));
    await until(async () => (await client.text("s__count")) === "1", "the rest to end", 70_000);
  });

  test("many copies that die together are not a crash loop", async ({ home }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const clients = await Promise.all(Array.from({ length: 4 }, () => hub.connect()));
    const seen = await Promise.all(clients.map((client) => client.inspect("s__inspect")));
    for (const { pid } of seen) process.kill(pid, "SIGKILL");
    await until(async () => (await home.status("s")).connections === 0);
    expect(await clients[0].text("s__count")).toBe("1");
  });

  test("one that hangs in reads is replaced after its second silent call, and a slow one is not", async ({ home }) => {
    const tools = [{ name: "look", annotations: { readOnlyHint: true } }];
    const hub = await home.configure({ s: { ...local(home, { tools }), requestTimeoutMs: 1500 } }).serve();
    const client = await hub.connect();
    const { pid } = await client.inspect("s__look");
    process.kill(pid, "SIGSTOP");
    expect(await client.text("s__look")).toContain("did not answer within 1500 ms, so Clawspan cancelled");
    expect(await client.text("s__look")).toContain("it stopped answering, so Clawspan ended it");
    expect(textOf(await client.call("s__count"))).toMatch(/^1\nNote: server "s" started afresh/);
    expect(home.running()).not.toContain(pid);
    for (let n = 0; n < 2; n++) expect(await client.text("s__slow", { ms: 60_000 })).toContain("did not answer");
    expect(await client.text("s__count")).toBe("2");
  });

  test("with one of three hanging, the other two are listed and called", async ({ home }) => {
    const far = await remote(home);
    home.configure({
      hangs: { ...local(home, { hang: true }), connectTimeoutMs: 600_000 },
      near: local(home),
      far: { url: far.url },
    });
    const client = await (await home.limits({ discoveryWaitMs: 100 }).serve()).connect();
    const stuck = client.call("hangs__count").catch(() => {});
    await until(async () => (await client.names()).filter((name) => name.endsWith("__echo")).length === 2);
    expect([await client.text("near__count"), await client.text("far__count")]).toEqual(["1", "1"]);
    expect(await Promise.race([stuck, "still waiting"])).toBe("still waiting");
  });
});

describe.concurrent("the watchdog", () => {
  test("after kill -9 of the hub no server is left, whatever it ignores", async ({ home }) => {
    const hub = await home
      .configure({ a: local(home, { stubborn: true }), b: local(home, { stubborn: true }) })
      .serve();
    const client = await hub.connect();
    await Promise.all([client.call("a__fork", { mark: home.mark }), client.call("b__count")]);
    await until(() => home.running().length === 4);
    const [first, ...others] = watchdogsOf(hub);
    expect(others).toEqual([]);
    // It is itself replaced if it is killed.
    process.kill(first, "SIGKILL");
    await until(() => watchdogsOf(hub).some((pid) => pid !== first));
    await client.call("b__count");
    hub.child.kill("SIGKILL");
    await until(() => home.running().length === 0, "the servers to end");
  });

  test("it runs only while servers do", async ({ home, expect }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const client = await hub.connect();
    await client.call("s__count");
    expect(watchdogsOf(hub)).toHaveLength(1);
    await client.end();
    await expect.poll(() => childrenOf(hub)).toEqual([]);
  });
});

test("a session that vanishes without DELETE is collected, with its server", async ({ home, expect }) => {
  await home.configure({ s: local(home) }).json("tools");
  const hub = await home.preload("hurry").serve();
  const [stays, vanishes] = [await hub.connect(), await hub.connect()];
  const { pid } = await stays.inspect("s__inspect");
  await vanishes.call("s__count");
  expect(home.running()).toHaveLength(2);
  await vanishes.close();
  await expect.poll(() => home.running()).toEqual([pid]);
});

describe.concurrent("the store", () => {
  test("survives kill -9 in mid-write", async ({ home }) => {
    const writer = `
      const { Store } = await import(${JSON.stringify(new URL("../src/store/store.ts", import.meta.url))});
      const store = new Store(${JSON.stringify(dirname(home.config))});
      for (let n = 0; ; n++) {
        store.saveNote("big", Array(50_000).fill(n));
        if (n === 0) console.log("writing");
      }`;
    await home.configure({ s: local(home, { starts: home.file("starts") }) }).json("tools");
    for (const ms of [3, 17, 41, 89]) {
      const killed = `setTimeout(() => process.kill(process.pid, "SIGKILL"), ${ms})`;
      const timer = `new (await import("node:worker_threads")).Worker(${JSON.stringify(killed)}, { eval: true })`;
      const code = writer.replace('console.log("writing")', timer);
      expect((await run(process.execPath, ["--input-type=module", "-e", code])).code).toBe("SIGKILL");
    }
    expect(await home.json("tools")).not.toEqual([]);
    expect(home.lines("starts")).toHaveLength(1);
    using db = new DatabaseSync(storeOf(home));
    expect(db.prepare("PRAGMA integrity_check").get()).toEqual({ integrity_check: "ok" });
    expect(new Set(JSON.parse(db.prepare("SELECT body FROM notes WHERE key = 'big'").get().body)).size).toBe(1);
  });

  test("of a newer format is named, and left as it is", async ({ home }) => {
    await home.configure({ s: local(home) }).json("token", "create", "--tools", "*");
    using db = new DatabaseSync(storeOf(home));
    const { user_version: format } = db.prepare("PRAGMA user_version").get();
    db.exec(`PRAGMA user_version = ${format + 1}`);
    expect((await home.run("token", "list")).stderr).toContain("a newer Clawspan wrote it");
    expect((await home.run("call", "s__count")).stdout).toBe("1\n");
    db.exec(`PRAGMA user_version = ${format}`);
    expect([format, await home.json("token", "list")]).toMatchObject([2, [{ tools: ["*"] }]]);
  });

  test("a full disk stops no call, and costs nothing that was stored", async ({ home }) => {
    const kept = local(home, { starts: home.file("starts") });
    await home.configure({ kept }).json("tools");
    home.configure({ kept, fresh: local(home), far: { url: (await remote(home)).url } });
    // No file can grow, as on a full disk.
    const full = (...args) =>
      run("sh", ["-c", 'ulimit -f 0; exec "$0" "$@"', process.execPath, BIN, ...args], { env: home.env });
    for (const name of ["fresh", "far"])
      expect(await full("call", `${name}__count`)).toMatchObject({ code: 0, stdout: "1\n" });
    expect(await home.json("tools", "kept")).not.toEqual([]);
    expect(home.lines("starts")).toHaveLength(1);
  });

  test.for([
    ["is not a database", (home) => save(storeOf(home), "not a database ".repeat(100))],
    ["has no folder to live in", (home) => (home.env.CLAWSPAN_HOME = join(save(home.file("a-file"), ""), "state"))],
  ])("one that %s stops no call", async ([, spoil], { home }) => {
    home.configure({ near: local(home), far: { url: (await remote(home)).url } });
    spoil(home);
    const hub = await home.serve({ args: ["--config", home.config] });
    const client = await hub.connect();
    expect([await client.text("near__count"), await client.text("far__count")]).toEqual(["1", "1"]);
    expect(await client.names()).toContain("near__echo");
    expect(hub.stderr).toContain("cannot be used");
  });
});
