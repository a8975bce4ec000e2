import { Pool } from "undici";
import { describe, expect } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { skipTime, textOf, until } from "./support/basics.ts";
import { local, remote, test } from "./support/test.ts";

const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };

/** Many sessions on the bare wire, which cost far less than as many clients. */
function wireTo(home, { origin }, token = home.token) {
  const pool = new Pool(origin, { connections: 32 });
  home.keep({ close: () => pool.destroy() });
  const send = (session, method, message) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const body = message && JSON.stringify({ jsonrpc: "2.0", id: ++wire.sent, ...message });
    return pool.request({ path: "/mcp", method, headers: { ...headers, "mcp-session-id": session }, body });
  };
  const wire = {
    sent: 0,
    async open() {
      const { statusCode, headers, body } = await send(undefined, "POST", { method: "initialize", params: HELLO });
      return { statusCode, id: headers["mcp-session-id"], text: await body.text() };
    },
    end: async (session) => (await send(session, "DELETE")).body.dump(),
    post: (session, name, args) => send(session, "POST", { method: "tools/call", params: { name, arguments: args } }),
    /** A slow answer comes as a stream. */
    call: async (...args) => JSON.parse(/\{.*/.exec(await (await wire.post(...args)).body.text())[0]).result,
  };
  return wire;
}

const another = async (home, hub) => wireTo(home, hub, (await home.json("token", "create", "--tools", "*")).token);
const countsOnce = async (wire) => expect(textOf(await wire.call((await wire.open()).id, "s__count"))).toBe("1");
const times = (count, work) => Promise.all(Array.from({ length: count }, work));

describe.concurrent("limits cost only the call that passes them", () => {
  test("of size and of nesting", async ({ home }) => {
    const client = await (await home.configure({ s: local(home) }).serve()).connect();
    await client.call("s__count");
    for (const idLast of [false, true]) {
      expect(await client.text("s__oversize", { mebibytes: 129, idLast })).toContain("over the limit of 128 MiB");
    }
    expect(await client.text("s__oversize", { levels: 100_000 })).toContain("nests more than 256 levels");
    const deep = JSON.parse(`${"[".repeat(300)}${"]".repeat(300)}`);
    expect(await client.text("s__count", { deep })).toMatch(/not sent.*256 levels/);
    expect(textOf(await client.call("s__count"))).toBe("2");
  });

  test("of what a server has yet to read", async ({ home }) => {
    const client = await (await home.configure({ s: local(home) }).serve()).connect();
    const { pid } = await client.inspect("s__inspect");
    process.kill(pid, "SIGSTOP");
    const padding = "x".repeat(33 << 20);
    const calls = Array.from({ length: 3 }, () => client.text("s__count", { padding }));
    expect(await Promise.race(calls)).toMatch(/not sent: it has yet to read more than 64 MiB/);
    process.kill(pid, "SIGCONT");
    expect((await Promise.all(calls)).filter((answer) => /^\d$/.test(answer)).sort()).toEqual(["1", "2"]);
  });

  test("of sessions", async ({ home }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const wire = wireTo(home, hub);
    const sessions = await times(LIMITS.sessions / 2, wire.open);
    expect(sessions.filter(({ id }) => !id)).toEqual([]);
    expect(await wire.open()).toMatchObject({ statusCode: 503, text: expect.stringContaining("sessions are open") });
    expect(textOf(await wire.call(sessions[0].id, "s__count"))).toBe("1");
    await wire.end(sessions[1].id);
    expect((await wire.open()).statusCode).toBe(200);
    await countsOnce(await another(home, hub));
  });

  test("of connections", async ({ home }) => {
    const { url } = await remote(home, { forgetful: true, capabilities: { tools: {} } });
    // On a slow machine, the first of so many would have been quiet for a minute before the last is open.
    const makeWay = 300_000;
    const hub = await home
      .configure({ s: { url, connectTimeoutMs: 100_000 } })
      .limits({ quietMs: { ...LIMITS.quietMs, makeWay } })
      .preload("skip")
      .serve();
    const wire = wireTo(home, hub);
    const [late, later, ...sessions] = await times(LIMITS.connections / 2 + 2, wire.open);
    const count = async ({ id }) => textOf(await wire.call(id, "s__count"));
    expect(new Set(await Promise.all(sessions.map(count)))).toEqual(new Set(["1"]));
    expect(await count(late)).toMatch(/512 connections open.*sharing=shared/);
    expect(await count(sessions[0])).toBe("2");
    await wire.end(sessions[1].id);
    await until(async () => (await count(late)) === "1");
    expect(await count(later)).toContain("512 connections open");
    await skipTime(hub, makeWay + 1000);
    expect([await count(later), await count(sessions[0])]).toEqual(["1", "3"]);
    await countsOnce(await another(home, hub));
  });

  test("of servers at once", async ({ home }) => {
    const entries = { a: local(home), b: local(home), s: local(home) };
    const hub = await home.configure(entries, { maxConcurrentServers: 2 }).serve();
    const first = await hub.connect();
    expect([await first.text("a__count"), await first.text("b__count")]).toEqual(["1", "1"]);
    expect(await first.text("s__count")).toContain("maxConcurrentServers");
    const other = await another(home, hub);
    const { id } = await other.open();
    expect(textOf(await other.call(id, "s__count"))).toBe("1");
    await other.end(id);
    await until(async () => /^1\n.*started afresh/.test(textOf(await first.call("a__count"))));
  });

  test("of calls in flight", async ({ home }) => {
    const client = await home.configure({ s: { ...local(home), requestTimeoutMs: 100_000 } }).overStdio();
    const { pid } = await client.inspect("s__inspect");
    process.kill(pid, "SIGSTOP");
    const calls = Array.from({ length: LIMITS.callsInFlight / 2 + 1 }, () => client.text("s__count"));
    expect(await calls.pop()).toContain("not sent: this caller has 4096 in flight already");
    expect((await home.run("call", "s__count")).stdout).toBe("1\n");
    process.kill(pid, "SIGCONT");
    expect(new Set(await Promise.all(calls)).size).toBe(LIMITS.callsInFlight / 2);
    expect(await client.text("s__count")).toBe(`${LIMITS.callsInFlight / 2 + 1}`);
  });

  test("of the time for which progress keeps a call alive", async ({ home }) => {
    const hub = await home
      .configure({ s: local(home) })
      .preload("clock")
      .serve();
    const client = await hub.connect();
    const working = Promise.withResolvers();
    const call = client.text("s__slow", { ms: 100_000, steps: 2000 }, { onprogress: working.resolve });
    await working.promise;
    for (let hours = 0; hours < 24; hours++) await hub.skipAnHour();
    expect(await call).toMatch(/still at work after 24 hours.*Clawspan cancelled.*outcome is unknown/s);
    expect((await client.inspect("s__inspect")).cancelled).toHaveLength(1);
  });

  test("of results that a client over HTTP has not read", async ({ home }) => {
    home.limits({ backlogOfClientsBytes: 64 << 20, unreadResultMs: 600_000 });
    const hub = await home.configure({ s: local(home) }).serve();
    const wire = wireTo(home, hub);
    const { id } = await wire.open();
    const unread = await times(4, () => wire.post(id, "s__oversize", { mebibytes: 20 }));
    // Answers that have become streams have their headers before their results.
    const refusal = await until(async () => {
      const reply = await wire.post(id, "s__echo", {});
      const text = await reply.body.text();
      return reply.statusCode === 503 && text;
    });
    expect(refusal).toContain("have not been read");
    const other = await another(home, hub);
    const text = "x".repeat(1 << 20);
    expect(textOf(await other.call((await other.open()).id, "s__echo", { text }))).toBe(text);
    for (const { body } of unread) body.on("error", () => {}).destroy();
    await until(async () => textOf((await wire.call(id, "s__count")) ?? { content: [] }) === "1");
  });

  test("of the time for which a result stays unread", async ({ home }) => {
    const hub = await home
      .configure({ s: local(home) })
      .preload("impatient")
      .serve();
    const wire = wireTo(home, hub);
    const { body } = await wire.post((await wire.open()).id, "s__oversize", { mebibytes: 50 });
    await until(() => hub.stdout.includes("A socket timed out"));
    await expect(body.text()).rejects.toThrow(/closed|does not match/);
  });
});
