import { Pool } from "undici";
import { describe, expect } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { textOf, until } from "./support/basics.ts";
import { local, remote, test } from "./support/test.ts";

const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };

/** Many sessions on the bare wire, which cost far less than as many clients. */
function wireTo(home, { origin }) {
  const pool = new Pool(origin, { connections: 32 });
  home.keep({ close: () => pool.destroy() });
  const send = (session, method, message) => {
    const headers = { authorization: `Bearer ${home.token}`, "content-type": "application/json" };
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
    const wire = wireTo(home, await home.configure({ s: local(home) }).serve());
    const sessions = await times(LIMITS.sessions, wire.open);
    expect(sessions.filter(({ id }) => !id)).toEqual([]);
    expect(await wire.open()).toMatchObject({ statusCode: 503, text: expect.stringContaining("sessions are open") });
    expect(textOf(await wire.call(sessions[0].id, "s__count"))).toBe("1");
    await wire.end(sessions[1].id);
    expect((await wire.open()).statusCode).toBe(200);
  });

  test("of connections", async ({ home }) => {
    const { url } = await remote(home, { forgetful: true, capabilities: { tools: {} } });
    const wire = wireTo(home, await home.configure({ s: { url, connectTimeoutMs: 100_000 } }).serve());
    const [late, ...sessions] = await times(LIMITS.connections + 1, wire.open);
    const count = async ({ id }) => textOf(await wire.call(id, "s__count"));
    expect(new Set(await Promise.all(sessions.map(count)))).toEqual(new Set(["1"]));
    expect(await count(late)).toMatch(/512 connections are open.*"sharing": "shared"/);
    expect(await count(sessions[0])).toBe("2");
    await wire.end(sessions[1].id);
    await until(async () => (await count(late)) === "1");
  });

  test("of calls in flight", async ({ home }) => {
    const client = await home.configure({ s: { ...local(home), requestTimeoutMs: 100_000 } }).overStdio();
    const { pid } = await client.inspect("s__inspect");
    process.kill(pid, "SIGSTOP");
    const calls = Array.from({ length: LIMITS.callsInFlight + 1 }, () => client.text("s__count"));
    expect(await calls.pop()).toContain("not sent: 4096 are in flight already");
    process.kill(pid, "SIGCONT");
    expect(new Set(await Promise.all(calls)).size).toBe(LIMITS.callsInFlight);
    expect(await client.text("s__count")).toBe(`${LIMITS.callsInFlight + 1}`);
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
    await hub.skipAnHour();
    expect(await call).toMatch(/still at work after 60 minutes.*outcome is unknown/s);
    expect((await client.inspect("s__inspect")).cancelled).toHaveLength(1);
  });

  test("of results that a client over HTTP has not read", async ({ home }) => {
    const wire = wireTo(home, await home.configure({ s: local(home) }).serve());
    const { id } = await wire.open();
    const unread = [];
    let reply = null;
    for (let n = 0; n < 12 && reply?.statusCode !== 503; n++) {
      reply = await wire.post(id, "s__oversize", { mebibytes: 104 });
      unread.push(reply.body);
    }
    expect([unread.length, await unread.pop().text()]).toEqual([6, expect.stringContaining("have not been read")]);
    for (const body of unread) body.on("error", () => {}).destroy();
    await until(async () => textOf((await wire.call(id, "s__count")) ?? { content: [] }) === "1");
  });
});
