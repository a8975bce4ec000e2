import { describe } from "vitest";
import { json } from "./fixtures/http-server.js";
import { skipTime, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];

describe.concurrent("what is quiet", () => {
  test("a quiet process ends behind its launcher, unless it is recent, has a program or works", async ({
    home,
    expect,
  }) => {
    const { command, args } = local(home, { works: home.file("works") });
    home.configure({ s: { command: "sh", args: ["-c", '"$@"; exit', "sh", command, ...args] } });
    const hub = await home.preload("skip").serve();
    const [quiet, browsing, working, ...recent] = await Array.fromAsync({ length: 5 }, async (_, at) => {
      const client = await hub.connect();
      if (at === 1) await client.call("s__fork", { mark: home.mark });
      return Object.assign(client, { pid: (await client.inspect("s__inspect")).pid });
    });
    const runs = ({ pid }) => home.running().includes(pid);
    const skip = (minutes) => skipTime(hub, minutes * MINUTE);
    for (let round = 1; round <= 10 && (round <= 4 || runs(quiet)); round++) {
      process.kill(working.pid, "SIGUSR2");
      await until(() => home.lines("works").length === round);
      await skip(5);
    }
    expect([quiet, browsing, working, ...recent].map(runs)).toEqual([false, true, true, true, true]);
    expect(textOf(await quiet.call("s__count"))).toMatch(/^1\n.*started afresh/);
    await until(() => skip(12 * 60).then(() => home.running().length === 0));
  });

  test("at maxConcurrentServers, the server that has been quiet longest makes way after a minute", async ({
    home,
    expect,
  }) => {
    home.configure({ a: local(home), b: local(home), c: local(home) }, { maxConcurrentServers: 2 });
    await home.run("tools");
    const hub = await home.preload("skip").serve();
    const client = await hub.connect();
    const count = async (name) => textOf(await client.call(`${name}__count`));
    expect([await count("a"), await count("b")]).toEqual(["1", "1"]);
    expect(await count("c")).toContain('"maxConcurrentServers" is 2');
    await skipTime(hub, 61_000);
    expect([await count("c"), await count("b")]).toEqual(["1", "2"]);
    await skipTime(hub, 61_000);
    expect(await count("a")).toMatch(/^1\n.*started afresh/);
  });

  test("has no call, task or subscription, and no idleTimeoutMs of 0", async ({ home, expect }) => {
    let status = "working";
    const intercept = ({ message: { id, method } = {} }, response) => {
      const task = { taskId: "t", status, pollIntervalMs: 50, result: { content: [{ type: "text", text: "done" }] } };
      const result = { resultType: method === "tasks/get" ? "complete" : "task", ...task };
      return ["tools/call", "tasks/get"].includes(method) && json(response, 200, { jsonrpc: "2.0", id, result });
    };
    const server = await remote(home, { version: MODERN, intercept });
    const patient = { requestTimeoutMs: 20 * HOUR };
    home.configure({
      plain: local(home),
      calling: { ...local(home), ...patient },
      subscribed: local(home, { capabilities: { tools: {}, resources: { subscribe: true } } }),
      kept: { ...local(home), idleTimeoutMs: 0 },
      task: { url: server.url, ...patient },
    });
    const hub = await home.preload("skip").serve();
    const [client, subscriber] = [await hub.connect(), await hub.connect({ path: "/subscribed" })];
    const pidOf = async (name) => (await client.inspect(`${name}__inspect`)).pid;
    const [plain, calling, kept] = await Promise.all(["plain", "calling", "kept"].map(pidOf));
    const { pid: subscribed } = await subscriber.inspect("inspect");
    await subscriber.subscribeResource({ uri: (await subscriber.listResources()).resources[0].uri });
    client.call("calling__slow", { ms: HOUR, record: home.file("ran") }).catch(() => {});
    const task = client.text("task__echo", {}, { timeout: 2 * MINUTE });
    await until(() => home.lines("ran").length > 0 && server.received("tasks/get").length > 0);
    await skipTime(hub, 13 * HOUR);
    await until(() => skipTime(hub, MINUTE).then(() => !home.running().includes(plain)));
    expect(new Set(home.running())).toEqual(new Set([calling, kept, subscribed]));
    status = "completed";
    expect(await task).toBe("done");
  });
});

describe.concurrent("an early start", () => {
  test("a search starts a server for its call, but not beside another hub's copy", async ({ home, expect }) => {
    home.configure({ s: local(home) }, { toolMode: "search", debug: true });
    await home.run("tools");
    const [one, other] = [await home.serve(), await home.serve()];
    const [first, second] = [await one.connect(), await other.connect()];
    await first.call("search_tools", { query: "inspect" });
    const early = await until(() => home.running()[0]);
    await second.call("search_tools", { query: "inspect" });
    expect((await first.inspect("s__inspect")).pid).toBe(early);
    expect([home.running(), other.stderr.includes("started early")]).toEqual([[early], false]);
    await one.close();
    await second.call("search_tools", { query: "inspect" });
    await until(() => other.stderr.includes("started early") && home.running().length === 1);
  });

  test("that is not called ends within a minute", async ({ home, expect }) => {
    home.configure({ s: local(home) }, { toolMode: "search" });
    await home.run("tools");
    const hub = await home.preload("skip").serve();
    await (await hub.connect()).call("search_tools", { query: "inspect" });
    await expect.poll(() => home.running()).toHaveLength(1);
    await skipTime(hub, MINUTE);
    await expect.poll(() => home.running(), { timeout: 10_000 }).toEqual([]);
  });
});
