import { readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { freePort, httpServer, save, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { entryFor, local, remote, SPEECHES, test } from "./support/test.ts";

describe.concurrent("every transport and revision", () => {
  test.for(SPEECHES)("$transport $version is found, listed and called", async ({ transport, version }, { home }) => {
    home.configure({ s: await entryFor(home, transport, { version }) });
    const client = await (await home.serve()).connect();
    expect(await client.text("s__echo", { text: "héllo ☃" })).toBe("héllo ☃");
    expect((await client.readResource({ uri: "item://fixture/7" })).contents[0].text).toBe(
      "item://fixture/7 of fixture",
    );
    const prompt = await client.getPrompt({ name: "s__greet", arguments: { who: "you" } });
    expect(prompt.messages[0].content.text).toBe("Hello, you");
    expect(await home.status("s")).toMatchObject({ state: "connected", transport, protocolVersion: version });

    client.heard.length = 0;
    await client.call("s__publish", { name: "fresh" });
    await client.hears("tools/list_changed");
    expect(await client.names()).toContain("s__fresh");
  });
});

describe.concurrent("detection", () => {
  test("the verdict is stored, so the next run does not probe", async ({ home }) => {
    const server = await remote(home, { sse: true });
    home.configure({ s: { url: server.url } });
    await home.json("tools");
    expect(server.requests.slice(0, 3).map(({ message, method }) => message?.method ?? method)).toEqual([
      "server/discover",
      "initialize",
      "GET",
    ]);
    server.requests.length = 0;
    expect(textOf(await home.json("call", "s__echo", "text=hi"))).toBe("hi");
    expect(server.requests[0].method).toBe("GET");
  });

  test("a stored verdict gives way when the server changes", async ({ home }) => {
    const before = await remote(home, { version: MODERN });
    await home.configure({ s: { url: before.url } }).json("tools");
    await before.close();
    await remote(home, { port: before.port });
    expect(textOf(await home.json("call", "s__echo", "text=hi"))).toBe("hi");
    expect(await home.status("s")).toMatchObject({ protocolVersion: "2025-11-25" });
  });

  test("a probe that gets no answer does not hold up the next", async ({ home }) => {
    const server = await remote(home, { intercept: ({ message }) => message?.method === "server/discover" });
    expect(textOf(await home.configure({ s: { url: server.url } }).json("call", "s__echo", "text=hi"))).toBe("hi");
  });

  test("a named transport is the only one tried", async ({ home }) => {
    const server = await remote(home, { sse: true });
    const { code, stderr } = await home
      .configure({ s: { url: server.url, transport: "streamable-http" } })
      .run("tools", "s");
    expect([code, stderr]).toEqual([1, expect.stringContaining("HTTP 405")]);
    expect(server.requests.map(({ method }) => method)).not.toContain("GET");
  });

  test("what is not a server gets an error that says so", async ({ home }) => {
    const page = home.keep(await httpServer((_, response) => response.end("<html>")));
    home.configure({
      page: { url: page.origin },
      closed: { url: `http://127.0.0.1:${await freePort()}/mcp` },
      absent: { command: "no-such-program" },
      nowhere: { ...local(home), cwd: "/no/such/folder" },
      hangs: { ...local(home, { hang: true }), connectTimeoutMs: 500 },
    });
    const errors = Object.fromEntries((await home.json("servers")).map(({ name, error }) => [name, error]));
    expect(errors).toEqual({
      page: expect.stringContaining("Check that its url is the MCP endpoint"),
      closed: expect.stringContaining("cannot be reached"),
      absent: expect.stringContaining('"no-such-program" was not found'),
      nowhere: expect.stringContaining("/no/such/folder, does not exist"),
      hangs: expect.stringContaining("clawspan set hangs connectTimeoutMs="),
    });
  });
});

describe.concurrent("remote sessions", () => {
  test("after expiry the refused call runs once, in a new session, and the caller is told", async ({ home }) => {
    const server = await remote(home);
    const client = await (await home.configure({ s: { url: server.url } }).serve()).connect();
    await client.call("s__count");
    expect(await client.text("s__count")).toBe("2");
    server.sessions.clear();
    expect(textOf(await client.call("s__count"))).toMatch(/^1\nNote: server "s" started afresh/);
    expect(textOf(await client.call("s__count"))).toBe("2");
  });

  test("a cut stream is resumed from its last event", async ({ home }) => {
    const server = await remote(home, { interrupt: true });
    expect(textOf(await home.configure({ s: { url: server.url } }).json("call", "s__slow", "ms=200"))).toBe("slept");
    expect(server.received("tools/call")).toHaveLength(1);
    expect(server.requests.some(({ headers }) => headers["last-event-id"])).toBe(true);
  });

  test.for([
    ["a dropped socket", (response) => response.destroy()],
    ["a 500", (response) => json(response, 500, {})],
  ])("a call that meets %s is not sent again", async ([, fail], { home }) => {
    const server = await remote(home, {
      intercept: ({ message }, response) => message?.method === "tools/call" && fail(response),
    });
    const result = await home.configure({ s: { url: server.url } }).json("call", "s__count");
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining("The outcome is unknown")]);
    expect(server.received("tools/call")).toHaveLength(1);
  });

  test.for([-32042, -32021])(
    "a task that fails with %i, which refuses a call, is not sent again",
    async (code, { home }) => {
      const data = { elicitations: [], requiredCapabilities: { elicitation: {} } };
      const intercept = ({ message: { id, method } = {} }, response) =>
        method === "tasks/result" &&
        json(response, 200, { jsonrpc: "2.0", id, error: { code, message: "Late", data } });
      const task = { taskId: "1", status: "working" };
      const tools = [{ name: "work", execution: { taskSupport: "required" }, run: () => ({ task }) }];
      const server = await remote(home, { intercept, tools });
      const result = await home.configure({ s: { url: server.url } }).json("call", "s__work");
      expect(textOf(result)).toMatch(/Late.*outcome is unknown/s);
      expect(server.received("tools/call")).toHaveLength(1);
    },
  );

  test("a session is deleted when its caller's ends", async ({ home, expect }) => {
    const server = await remote(home);
    const client = await (await home.configure({ s: { url: server.url } }).serve()).connect();
    await client.call("s__count");
    expect(server.sessions.size).toBe(1);
    await client.end();
    await expect.poll(() => server.sessions.size).toBe(0);
  });

  test("a server without sessions gets one connection", async ({ home }) => {
    const server = await remote(home, { stateless: true });
    const hub = await home.configure({ s: { url: server.url } }).serve();
    for (let n = 0; n < 3; n++) await (await hub.connect()).call("s__count");
    expect(await home.status("s")).toMatchObject({ connections: 1 });
  });

  test("apiKey and headers are sent, but never to another origin", async ({ home }) => {
    const other = await remote(home);
    const intercept = ({ url }, response) => url === "/away" && response.writeHead(307, { location: other.url }).end();
    const server = await remote(home, { intercept });
    const secrets = { apiKey: "key-123456", headers: { "X-Team": 7 } };
    home.configure({ s: { url: server.url, ...secrets }, away: { url: `${server.origin}/away`, ...secrets } });
    expect((await home.status("away")).error).toContain("redirects to another origin");
    expect(server.received("tools/list")[0].headers).toMatchObject({
      authorization: "Bearer key-123456",
      "x-team": "7",
    });
    expect(other.requests).toEqual([]);
  });

  test("toolDiscoveryInterval finds unannounced tools, and starts no process", async ({ home, expect }) => {
    const server = await remote(home, { stateless: true, silent: true });
    const servers = { far: { url: server.url }, near: local(home, { starts: home.file("starts") }) };
    const client = await (await home.configure(servers, { toolDiscoveryInterval: 200 }).serve()).connect();
    await client.names();
    server.peer.tools.set("late", {});
    await expect.poll(client.names).toContain("far__late");
    await until(() => server.received("tools/list").length > 4);
    expect(home.lines("starts")).toHaveLength(1);

    await client.call("near__publish", { name: "quiet", quietly: true });
    await expect.poll(client.names).toContain("near__quiet");
  });
});

describe.concurrent("processes", () => {
  test("a child gets a minimal environment, its own env and its cwd", async ({ home }) => {
    save(home.dotenv, "FROM_FILE=dotenv-value\n");
    home.configure({ s: { ...local(home), cwd: "~", env: { A: "${FROM_FILE}", B: 2, C: "${UNSET:-fallback}" } } });
    const seen = JSON.parse(textOf(await home.json("call", "s__inspect", "env=true", { env: { OTHER_SECRET: "x" } })));
    expect(seen.env).toEqual({ PATH: expect.any(String), HOME: home.folder, A: "dotenv-value", B: "2", C: "fallback" });
    expect(seen.cwd).toBe(home.folder);
  });

  test("the whole tree ends with the connection, whatever it ignores", async ({ home, expect }) => {
    const { command, args } = local(home, { stubborn: true });
    home.configure({ s: { command: "sh", args: ["-c", '"$0" "$@"; true', command, ...args] } });
    const client = await (await home.serve()).connect();
    await client.call("s__fork", { mark: home.mark });
    await expect.poll(() => home.running().length).toBe(4);
    await client.end();
    await expect.poll(() => home.running()).toEqual([]);
  });

  test("a dead server starts again on the next call, and the interrupted one is not repeated", async ({ home }) => {
    const client = await (await home.configure({ s: local(home) }).serve()).connect();
    const result = await client.call("s__crash", { record: home.file("ran") });
    expect(textOf(result)).toMatch(/Server "s": its process exited with code 3.*out of cheese.*outcome is unknown/s);
    expect(await client.text("s__count")).toBe("1");
    expect(readFileSync(home.file("ran"), "utf8")).toBe("started\n");
  });

  test("a call past requestTimeoutMs is cancelled, unless it reports progress", async ({ home }) => {
    const client = await (await home.configure({ s: { ...local(home), requestTimeoutMs: 1500 } }).serve()).connect();
    expect(await client.text("s__slow", { ms: 60_000 })).toContain("`clawspan set s requestTimeoutMs=");
    expect((await client.inspect("s__inspect")).cancelled).toHaveLength(1);
    expect(await client.text("s__slow", { ms: 3000, steps: 30 })).toBe("slept");
  });
});
