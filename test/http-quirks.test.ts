// Remote servers, and the proxies and balancers in front of them.
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, createGzip, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { textOf, until } from "./support/basics.ts";
import { remote, test } from "./support/test.ts";

const STREAM = { "content-type": "text/event-stream" };
const isCall = ({ message }) => message?.method === "tools/call";
const answer = ({ message }, text = "hi") =>
  JSON.stringify({ jsonrpc: "2.0", id: message.id, result: { content: [{ type: "text", text }] } });

async function serverOf(home, options, entry) {
  const server = await remote(home, options);
  home.configure({ s: { url: server.url, ...entry } });
  return server;
}
const echo = async (home) => textOf(await home.json("call", "s__echo", "text=hi"));
const client = async (home) => (await home.serve()).connect();

describe.concurrent("an answer", () => {
  test("is compressed unasked", async ({ home }) => {
    const codings = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdCompressSync };
    const intercept = (seen, response) => {
      if (!isCall(seen)) return false;
      const { coding, status = 200 } = seen.message.params.arguments;
      if (coding) {
        const body = codings[coding](status === 200 ? answer(seen, coding) : "no such plan");
        return response.writeHead(status, { "content-encoding": coding }).end(body);
      }
      const zip = createGzip();
      zip.pipe(response.writeHead(200, { ...STREAM, "content-encoding": "gzip" }));
      zip.write(`data: ${answer(seen, "from an open stream")}\n\n`);
      zip.flush();
      return true;
    };
    await serverOf(home, { intercept });
    const caller = await client(home);
    for (const coding of Object.keys(codings)) expect(await caller.text("s__echo", { coding })).toBe(coding);
    expect(await caller.text("s__echo")).toBe("from an open stream");
    expect(await caller.text("s__echo", { coding: "br", status: 402 })).toContain("HTTP 402 (no such plan)");
  });

  test("is an event that is labelled as JSON", async ({ home }) => {
    const intercept = (seen, response) =>
      isCall(seen) &&
      response.writeHead(200, { "content-type": "application/json" }).end(`event: message\ndata: ${answer(seen)}\n\n`);
    await serverOf(home, { intercept });
    expect(await echo(home)).toBe("hi");
  });

  test("is bare JSON on a stream, lines of JSON, or comes with very large headers", async ({ home }) => {
    const log = JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: { level: "info" } });
    const intercept = (seen, response) => {
      if (!isCall(seen)) return false;
      const { headers, before = "", open } = seen.message.params.arguments;
      response.writeHead(200, headers)[open ? "write" : "end"](before + answer(seen));
      return true;
    };
    await serverOf(home, { intercept });
    const caller = await client(home);
    const large = { "content-security-policy": "a".repeat(20_000) };
    const ways = [{ headers: STREAM }, { headers: STREAM, open: true }, { before: `${log}\n` }, { headers: large }];
    for (const way of ways) expect(await caller.text("s__echo", way)).toBe("hi");
  });

  test("lacks its blank line, on a stream that stays open", async ({ home }) => {
    const intercept = async (seen, response) => {
      if (!isCall(seen)) return false;
      const { end, slow } = seen.message.params.arguments;
      const event = `event: message\ndata: ${answer(seen)}${end}`;
      const cut = slow ? event.indexOf("}") + 1 : 0;
      response.writeHead(200, STREAM).write(event.slice(0, cut));
      if (slow) await sleep(400);
      response.write(event.slice(cut));
      return true;
    };
    await serverOf(home, { intercept });
    const caller = await client(home);
    const ways = [{ end: "" }, { end: "\n" }, { end: "\r\n" }, { end: "\n\n", slow: true }];
    expect(await Promise.all(ways.map((way) => caller.text("s__echo", way)))).toEqual(ways.map(() => "hi"));
  });

  test('is an error whose id is ""', async ({ home }) => {
    const error = { code: -32700, message: "Maximum stack depth exceeded" };
    const intercept = (seen, response) => isCall(seen) && json(response, 200, { jsonrpc: "2.0", id: "", error });
    await serverOf(home, { intercept });
    expect(await echo(home)).toContain(error.message);
  });

  test("waits at another address, and the call is not repeated if it is gone from there", async ({ home }) => {
    const intercept = (seen, response, server) => {
      if (isCall(seen)) return response.writeHead(303, { location: `/${seen.message.params.name}` }).end();
      if (seen.url === "/echo") return response.end(answer(server.received("tools/call").at(-1)));
      return seen.url === "/count" && json(response, 429, {}, { "retry-after": "0" });
    };
    const server = await serverOf(home, { intercept });
    expect(await echo(home)).toBe("hi");
    expect(textOf(await home.json("call", "s__count"))).toMatch(/303.*outcome is unknown/s);
    expect(server.received("tools/call")).toHaveLength(2);
  });

  test("is a redirect for one call alone", async ({ home }) => {
    const intercept = (seen, response) =>
      seen.message?.params?.name === "echo" &&
      seen.url === "/mcp" &&
      response.writeHead(308, { location: "/mcp/docs/7" }).end();
    const server = await serverOf(home, { intercept });
    expect([await echo(home), server.requests.at(-1).url]).toEqual(["hi", "/mcp"]);
  });
});

describe.concurrent("a legacy SSE server behind a proxy", () => {
  /** It names `base` in front of its endpoint, and takes messages only under `prefix`. */
  const proxied = (base, prefix) => ({
    sse: true,
    intercept(seen, response) {
      const write = response.write.bind(response);
      response.write = (text) => write(text.replace("data: /messages", `data: ${base}/messages`));
      return seen.method === "POST" && !seen.url.startsWith(`${prefix}/messages`) && response.writeHead(404).end();
    },
  });

  test("names its inner origin, which is sent nothing", async ({ home }) => {
    const inner = await remote(home);
    await serverOf(home, proxied(inner.origin, ""));
    expect([await echo(home), inner.requests]).toEqual(["hi", []]);
    await serverOf(home, proxied(inner.origin, "/nowhere"), { transport: "sse" });
    expect([await echo(home), inner.requests]).toEqual([expect.stringContaining("to another origin"), []]);
  });

  test("leaves out the proxy's prefix", async ({ home }) => {
    const server = await remote(home, proxied("", "/api"));
    home.configure({ s: { url: `${server.origin}/api/v1/sse` } });
    expect([await echo(home), server.received("tools/call").length]).toEqual(["hi", 1]);
  });
});

test.concurrent("each connection keeps its own cookies, so a balancer finds its replica", async ({ home }) => {
  let replicas = 0;
  const intercept = ({ message, headers }, response) => {
    if (message?.method === "initialize") {
      response.setHeader("set-cookie", [`lb=${replicas++}; Path=/`, "other=1; Path=/admin", "plan=new"]);
    } else if (message?.params?.arguments?.drop) response.setHeader("set-cookie", "lb=; Path=/; Max-Age=0");
    else if (isCall({ message })) return response.end(answer({ message }, headers.cookie));
  };
  await serverOf(home, { intercept }, { headers: { Cookie: "mine=1; plan=old" } });
  const hub = await home.serve();
  const [one, other] = [await hub.connect(), await hub.connect()];
  const [first, second] = [await one.text("s__echo"), await other.text("s__echo")];
  expect([first, second]).toEqual(Array(2).fill(expect.stringMatching(/^mine=1; lb=\d; plan=new$/)));
  expect(first).not.toBe(second);
  await other.call("s__echo", { drop: true });
  expect([await one.text("s__echo"), await other.text("s__echo")]).toEqual([first, "mine=1; plan=new"]);
});

describe.concurrent("a busy server", () => {
  test.for([false, true])("gets the handshake and the call again after the wait: SSE %s", async (sse, { home }) => {
    const times = new Map([
      ["initialize", []],
      ["tools/call", []],
    ]);
    const intercept = ({ message }, response) =>
      times.get(message?.method)?.push(performance.now()) === 1 && json(response, 429, {}, { "retry-after": "1" });
    await serverOf(home, { sse, intercept }, { transport: sse ? "sse" : "streamable-http" });
    expect(textOf(await home.json("call", "s__count"))).toBe("1");
    for (const [first, second] of times.values()) expect(second - first).toBeGreaterThan(990);
  });

  test("is waited for while it starts, and its url is not blamed while it is down", async ({ home }) => {
    let [isDown, handshakes] = [true, 0];
    const intercept = ({ message }, response) =>
      isDown ? json(response, 502, {}) : message?.method === "initialize" && !handshakes++ && json(response, 503, {});
    await serverOf(home, { intercept });
    expect(await echo(home)).toMatch(/HTTP 502 \(\{\}\)\.$/);
    isDown = false;
    expect(await echo(home)).toBe("hi");
  });

  test("is not probed further after a long wait is asked for, which is stated", async ({ home }) => {
    const date = new Date(Date.now() + 600_000).toUTCString();
    const server = await serverOf(home, {
      intercept: (_, response) => json(response, 429, {}, { "retry-after": date }),
    });
    expect([await echo(home), server.requests.length]).toEqual([
      expect.stringMatching(/429.*a wait of [56]\d\d s\.$/),
      1,
    ]);
  });

  test("gets no call again that may have run, or that was cancelled", async ({ home }) => {
    const intercept = (seen, response) => {
      const { status, wait } = (isCall(seen) && seen.message.params.arguments) || {};
      const body = { jsonrpc: "2.0", id: seen.message?.id, error: { code: -32000, message: "Slow down" } };
      return status && json(response, status, body, wait && { "retry-after": wait });
    };
    const server = await serverOf(home, { intercept });
    const caller = await client(home);
    const stop = new AbortController();
    caller.call("s__count", { status: 429, wait: "2" }, { signal: stop.signal }).catch(() => {});
    await until(() => server.received("tools/call").length > 0);
    stop.abort();
    await expect(caller.call("s__count", { status: 503, wait: "1" })).rejects.toThrow("Slow down");
    expect(await caller.text("s__count", { status: 429 })).toMatch(/Slow down.*outcome is unknown/s);
    await sleep(2200);
    expect(server.received("tools/call")).toHaveLength(3);
  });
});
