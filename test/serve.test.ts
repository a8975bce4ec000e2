import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { request } from "undici";
import { describe, expect } from "vitest";
import { requireDirectLoopback } from "../src/serve/guards.ts";
import { KEY, MODERN } from "./fixtures/peer.js";
import { everything, textOf, until } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
const INITIALIZE = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });

async function post(url, token, headers = {}, body = INITIALIZE) {
  const all = { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers };
  const reply = await request(url, { method: "POST", headers: all, body, reset: true });
  return { status: reply.statusCode, headers: reply.headers, text: await reply.body.text() };
}

describe.concurrent("callers", () => {
  test.for([
    ["http", "legacy"],
    ["http", "modern"],
    ["stdio", "legacy"],
    ["stdio", "modern"],
  ])("over %s, a %s client lists, calls and hears of changes", async ([over, era], { home }) => {
    home.configure({ everything: everything(home.mark), s: local(home) });
    const client = await (over === "http" ? (await home.serve()).connect({ era }) : home.overStdio({ era }));
    expect(await client.names()).toEqual(expect.arrayContaining(["everything__get-sum", "s__echo"]));
    expect(await client.text("everything__get-sum", { a: 2, b: 3 })).toContain("is 5");
    expect([await client.text("s__count"), await client.text("s__count")]).toEqual(["1", "2"]);

    const progress = [];
    await client.call("s__slow", { ms: 300, steps: 3 }, { onprogress: (step) => progress.push(step.progress) });
    expect(progress.slice(0, 2)).toEqual([1, 2]);

    if (era === "modern") await client.listen({ toolsListChanged: true });
    client.heard.length = 0;
    await client.call("s__publish", { name: "fresh" });
    await client.hears("tools/list_changed");
  });

  test("SDK v1 uses one server under its own names", async ({ home }) => {
    const { url } = await home.configure({ "my server": local(home) }).serve();
    const client = home.keep(new ClientV1({ name: "v1", version: "1" }));
    const requestInit = { headers: { authorization: `Bearer ${home.token}` } };
    await client.connect(new HttpV1(new URL(`${url}/my server`), { requestInit }));
    expect(textOf(await client.callTool({ name: "echo", arguments: { text: "hi" } }))).toBe("hi");
  });

  test("unknown members, _meta and a server's own errors arrive whole", async ({ home }) => {
    const { url } = await home.configure({ s: local(home) }).serve();
    const session = { "mcp-session-id": (await post(url, home.token)).headers["mcp-session-id"] };
    const call = async (name, args, more) => {
      const message = { jsonrpc: "2.0", id: 2, method: "tools/call", params: { name, arguments: args, ...more } };
      return JSON.parse((await post(url, home.token, session, JSON.stringify(message))).text);
    };
    const result = { content: [{ type: "text", text: "t", odd: 1 }], _meta: { "a/b": 1 }, future: [null] };
    expect((await call("s__reply", { result })).result).toEqual(result);
    const error = { code: -32050, message: "no", data: { why: 1 } };
    expect((await call("s__reply", { error })).error).toEqual(error);
    const extra = { _meta: { traceparent: "00-1-2-01" }, future: true };
    expect(JSON.parse(textOf((await call("s__inspect", {}, extra)).result)).params).toMatchObject(extra);
  });

  test("a 30 MB result arrives whole", async ({ home }) => {
    const client = await (await home.configure({ s: local(home) }).serve()).connect();
    expect((await client.text("s__large", { bytes: 30e6 })) === "é\n".repeat(10e6)).toBe(true);
  });

  test.for(["legacy", "modern"])(
    "a large result meets every rule that a small one does, for a %s client",
    async (era, { home }) => {
      const hub = await home.configure({ s: { ...local(home), env: { KEY: "the-secret" } } }).serve();
      const client = await hub.connect({ era });
      const padding = { type: "text", text: "é".repeat(100_000) };
      const after = async (block, more) => {
        const { content } = await client.call("s__reply", { result: { content: [padding, block], ...more } });
        expect(content[0]).toEqual(padding);
        return content.slice(1);
      };
      const said = (text) => ({ type: "text", text });
      expect(await after(said("plain"))).toEqual([said("plain")]);
      expect(await after(said("the-secret"), { isError: true })).toEqual([said("[KEY]")]);
      expect(await after("bare")).toEqual([said("bare")]);
      await home.run("disconnect", "s");
      expect(await after(said("plain"))).toEqual([said("plain"), said(expect.stringContaining("started afresh"))]);
    },
  );

  test("a client that does not read is not listened to until it has caught up", async ({ home }) => {
    const { child } = home.configure({ s: local(home) }).spawn(["serve", "--stdio"]);
    let sent = 0;
    const call = (name, args) =>
      child.stdin.write(
        `${JSON.stringify({ jsonrpc: "2.0", id: ++sent, method: "tools/call", params: { name, arguments: args } })}\n`,
      );
    const isHeard = () => {
      call("s__slow", { ms: 0, record: home.file("ran") });
      return until(() => home.lines("ran").length === sent - 1, "the call", sent === 2 ? 30_000 : 1500).catch(
        () => false,
      );
    };
    child.stdout.pause();
    call("s__large", { bytes: 9e6 });
    await until(async () => !(await isHeard()), "the hub to stop reading");
    child.stdout.resume();
    await until(() => home.lines("ran").length === sent - 1);
  });

  test("over stdio, a bad line costs only itself", async ({ home }) => {
    const { stdout, code } = await home.configure({}).run("serve", "--stdio", { input: `{oops\n${INITIALIZE}\n` });
    expect(
      stdout
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toMatchObject([{ error: { code: -32700 } }, { id: 1, result: {} }]);
    expect(code).toBe(0);
  });
});

describe.concurrent("guards", () => {
  test("the token, Host and Origin are checked, and bad requests are named", async ({ home }) => {
    const { url } = await home.configure({ s: local(home) }).serve({ args: ["--allow-host", "hub.example"] });
    const status = async (...args) => (await post(url, ...args)).status;
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(await status(home.token)).toBe(200);
    expect(await status("wrong")).toBe(401);
    expect(await status(home.token, { host: "other.example" })).toBe(403);
    expect(await status(home.token, { host: "hub.example" })).toBe(200);
    expect(await status(home.token, { origin: "https://other.example" })).toBe(403);
    expect(await status(home.token, { "content-type": "text/plain" })).toBe(415);
    expect(await status(home.token, {}, "{oops")).toBe(400);
    expect(await status(home.token, { "mcp-session-id": "gone" }, '{"jsonrpc":"2.0","id":1,"method":"ping"}')).toBe(
      404,
    );
    expect(await post(`${url}/z`, home.token)).toMatchObject({
      status: 404,
      text: expect.stringContaining("no server"),
    });
  });

  test("a 2026 call's Mcp-Param headers must say what its arguments say", async ({ home }) => {
    const marked = (type, header) => ({ type, "x-mcp-header": header });
    const inputSchema = { type: "object", properties: { to: marked("string", "To"), n: marked("integer", "N") } };
    await home.configure({ s: local(home, { tools: [{ name: "route", inputSchema }] }) }).json("tools", "s");
    const hub = await home.serve();
    const status = async (args, headers) => {
      const _meta = { [`${KEY}protocolVersion`]: MODERN, [`${KEY}clientCapabilities`]: {} };
      const params = { name: "s__route", arguments: args, _meta };
      const routing = { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": "s__route" };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
      return (await post(hub.url, home.token, { ...routing, ...headers }, body)).status;
    };
    for (const [args, headers, expected] of [
      [{ to: "é", n: 4 }, { "mcp-param-to": "=?base64?w6k=?=", "mcp-param-n": "4.0" }, 200],
      [{ to: null }, { "mcp-param-other": "x" }, 200],
      [{ to: "eu" }, { "mcp-param-to": "us" }, 400],
      [{ to: "eu" }, {}, 400],
      [{ to: "é" }, { "mcp-param-to": "=?base64?w6!k=?=" }, 400],
      [{ n: 0 }, { "mcp-param-n": "" }, 400],
      [{}, { "mcp-param-to": "us" }, 400],
    ]) {
      expect(await status(args, headers), JSON.stringify([args, headers])).toBe(expected);
    }
    // This client has not listed the tool.
    const client = await hub.connect({ era: "modern" });
    expect((await client.inspect("s__route", { to: "eu" })).args).toEqual({ to: "eu" });
  });

  test("a facade takes requests from loopback alone", () => {
    const from = (remoteAddress) => () =>
      requireDirectLoopback({ socket: { remoteAddress }, headers: { host: "127.0.0.1:1" } });
    for (const address of ["127.0.0.1", "::1", "::ffff:127.0.0.1"]) expect(from(address)).not.toThrow();
    for (const address of ["192.0.2.1", "::ffff:10.0.0.1", undefined]) expect(from(address)).toThrow("only direct");
  });

  test("with no CLAWSPAN_TOKEN, one is made, kept owner-only and never printed", async ({ home }) => {
    const hub = await home.configure({}).serve({ env: { CLAWSPAN_TOKEN: "" } });
    const file = join(home.state, "clawspan/token");
    const token = readFileSync(file, "utf8").trim();
    expect((await post(hub.url, token)).status).toBe(200);
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(hub.stdout + hub.stderr).not.toContain(token);
  });

  test("--no-auth works on loopback only", async ({ home }) => {
    const { url } = await home.configure({}).serve({ args: ["--no-auth"] });
    expect((await post(url, "")).status).toBe(200);
    expect(await home.run("serve", "--no-auth", "--host", "0.0.0.0")).toMatchObject({ code: 2 });
  });
});
