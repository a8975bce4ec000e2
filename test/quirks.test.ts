import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { preload, save, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

const isCall = ({ message }) => message?.method === "tools/call";
const rpcError = (id, code, message) => ({ jsonrpc: "2.0", id, error: { code, message } });
const toolNames = async (home) => (await home.json("tools", "s")).map(({ name }) => name.slice(3));
const client = async (home) => (await home.serve()).connect();
const stream = (response) => response.writeHead(200, { "content-type": "text/event-stream" });

async function echoes({ home }) {
  expect(textOf(await home.json("call", "s__echo", "text=hi"))).toBe("hi");
}

const lists =
  (names) =>
  async ({ home }) =>
    expect(await toolNames(home)).toEqual(names);

/** A server that answers requests in a session that it does not know like this. */
const forgetful = (answer) => ({
  intercept: ({ headers, message }, response, { sessions }) =>
    message && headers["mcp-session-id"] && !sessions.has(headers["mcp-session-id"]) && answer(response, message.id),
});

async function startsAfresh({ home, server }) {
  const caller = await client(home);
  await caller.call("s__count");
  server.sessions.clear();
  expect(textOf(await caller.call("s__count"))).toMatch(/^1\nNote: server "s" started afresh/);
}

async function repeatsOnlyWhatIsSafe({ home, server }) {
  const caller = await client(home);
  await caller.call("s__count");
  server.sessions.clear();
  expect(textOf(await caller.call("s__count"))).toMatch(/lost the session.*outcome is unknown/s);
  expect(server.received("tools/call")).toHaveLength(2);
  expect(await caller.text("s__count")).toBe("1");
  server.sessions.clear();
  expect((await caller.call("s__look")).isError).toBeFalsy();
}
const readOnlyTool = { tools: [{ name: "look", annotations: { readOnlyHint: true } }] };

async function keepsItsSession({ home, server }) {
  const caller = await client(home);
  expect([await caller.text("s__count"), await caller.text("s__count")]).toEqual(["1", "2"]);
  expect(server.received("tools/call").map(({ headers }) => server.sessions.has(headers["mcp-session-id"]))).toEqual([
    true,
    true,
  ]);
}

/**
 * Each row is a server named "s": `stdio` or `http` holds the fixture's options, `entry` adds to its config entry, and
 * `check` is what must hold. By default, that is that a call works.
 */
const ROWS = {
  ...Object.fromEntries(
    [
      [404, "customer 7 was not found", /customer 7/],
      [400, "the checkout session could not be closed", /checkout session/],
      [302, "", /outcome is unknown/],
    ].map(([status, words, told]) => [
      `a tool runs, and then its server answers ${status}`,
      {
        http: {
          intercept: (seen, response) =>
            isCall(seen) && json(response, status, rpcError(seen.message.id, -32000, words), { location: "/mcp?done" }),
        },
        async check({ home, server }) {
          expect(textOf(await home.json("call", "s__count"))).toMatch(told);
          expect(server.received("tools/call")).toHaveLength(1);
        },
      },
    ]),
  ),
  ...Object.fromEntries(
    [
      ["its server has no ping", (id) => rpcError(id, -32000, "Paid, but no receipt"), () => {}],
      ["it has ended its session", () => rpcError(null, -32000, "Paid, and session closed"), (all) => all.clear()],
    ].map(([how, body, then]) => [
      `a tool runs and answers 404, and ${how}`,
      {
        http: {
          intercept({ message }, response, { sessions }) {
            if (message?.method === "ping") return response.writeHead(404).end();
            if (message?.method !== "tools/call") return false;
            then(sessions);
            return json(response, 404, body(message.id));
          },
        },
        async check({ home, server }) {
          expect(textOf(await home.json("call", "s__count"))).toContain("Paid");
          expect(server.received("tools/call")).toHaveLength(1);
        },
      },
    ]),
  ),
  ...Object.fromEntries(
    [200, 500].map((status) => [
      `a tool's error with no id and status ${status} sounds like a lost session`,
      {
        http: {
          ...readOnlyTool,
          intercept: ({ message }, response) =>
            message?.params?.name === "look" && json(response, status, rpcError(null, -32603, "No database session")),
        },
        async check({ home, server }) {
          const caller = await client(home);
          await caller.call("s__count");
          await expect(caller.call("s__look")).rejects.toThrow("No database session");
          expect([textOf(await caller.call("s__count")), server.received("tools/call").length]).toEqual(["2", 3]);
        },
      },
    ]),
  ),
  "a server has moved, and says 301": {
    http: { intercept: ({ url }, response) => url === "/mcp" && response.writeHead(301, { location: "/mcp/" }).end() },
  },
  "a tool prints without a line break, or answers with NaN or to nobody": {
    entry: (_, { args }) => ({ args: [preload("raw-preload"), ...args] }),
    async check({ home }) {
      const raw = async (line) => textOf(await home.json("call", "s__raw", JSON.stringify({ line })));
      expect(await raw('Working...{"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"ok"}]}}')).toBe(
        "ok",
      );
      expect(await raw('{"jsonrpc":"2.0","id":ID,"result":{"mean":NaN}}')).toMatch(/not valid JSON.*NaN/);
      expect(await raw('{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"unreadable"}}')).toContain(
        "unreadable",
      );
    },
  },
  "ids are integers of 64 bits": {
    http: {
      intercept: ({ body, message }, response) =>
        message?.method === "tools/call" &&
        response.end(
          `{"jsonrpc":"2.0","id":${message.id},"result":{"content":[],"structuredContent":${/\{"n":\d+\}/.exec(body)}}}`,
        ),
    },
    async check({ home }) {
      const digits = "1234567890123456789";
      for (const words of [`n=${digits}`, `{"n": ${digits}}`]) {
        expect((await home.run("call", "s__inspect", words, "--json")).stdout).toContain(`"n": ${digits}`);
      }
      const input = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__inspect","arguments":{"n":${digits}}}}\n`;
      const { child } = home.spawn(["serve", "--stdio"]);
      child.stdin.write(input);
      expect(`${await once(child.stdout, "data")}`).toContain(`{"n":${digits}}`);
    },
  },
  "a process prints a banner, log lines and its own input on stdout": { stdio: { quirk: "banner" } },
  "a process floods stderr before it answers": {
    stdio: { quirk: "stderr flood" },
    entry: { env: { API_KEY: "key-1234567" } },
    async check({ home }) {
      await echoes({ home });
      const said = textOf(await home.json("call", "s__crash"));
      expect(said).toMatch(/a line\nkey \[.*\]\nout of cheese/);
      expect(said.length).toBeLessThan(2500);
    },
  },
  "a process exits on the probe": {
    stdio: { quirk: "exits on the probe" },
    async check({ home }) {
      await echoes({ home });
      await echoes({ home });
      expect(home.lines("starts")).toHaveLength(3);
    },
  },
  "a process refuses everything after the probe": { stdio: { quirk: "is spoiled by the probe" } },
  "a process says nothing after the probe": {
    stdio: { quirk: "stalls on the probe" },
    entry: { connectTimeoutMs: 4000 },
    async check({ home }) {
      const caller = await client(home);
      await until(async () => (await caller.text("s__echo", { text: "hi" })) === "hi");
    },
  },
  ...Object.fromEntries(
    ["ignores the probe", "probe is -32602", "probe is {}", "probe has a null id"].map((quirk) => [
      `a process falls back in place: ${quirk}`,
      {
        stdio: { quirk },
        check: ({ home }) => echoes({ home }).then(() => expect(home.lines("starts")).toHaveLength(1)),
      },
    ]),
  ),
  "a server refuses versions that it does not know": {
    stdio: { quirk: "refuses newer versions", version: "2024-11-05" },
  },
  "a server has an unknown version and declares no capabilities": { stdio: { quirk: "bare handshake" } },
  "a server answers in batches, with string ids and no jsonrpc member": { stdio: { quirk: "loose answers" } },
  "a launcher starts a shell that starts the server, and all ignore signals": {
    stdio: { stubborn: true },
    entry: (_, { command, args }) => ({
      command: "sh",
      args: ["-c", 'sh -c \'"$0" "$@"; true\' "$0" "$@"; true', command, ...args],
    }),
    async check({ home }) {
      expect(textOf(await home.json("call", "s__fork", `mark=${home.mark}`))).toBe("forked");
      await until(() => home.running().length === 0, "the tree to end");
    },
  },
  "a process holds a lock, and a second copy is told of sharing": {
    stdio: (home) => ({ quirk: "lock", lock: home.file("lock") }),
    async check({ home }) {
      const hub = await home.serve();
      const [one, other] = [await hub.connect(), await hub.connect()];
      expect(await one.text("s__count")).toBe("1");
      expect(await other.text("s__count")).toMatch(/EEXIST.*clawspan set s sharing=shared/s);
      await one.end();
      expect(await other.text("s__count")).toBe("1");
    },
  },
  "a shared process holds a lock, and its replacement waits for it": {
    stdio: (home) => ({ quirk: "lock", lock: home.file("lock") }),
    entry: { sharing: "shared" },
    async check({ home, entry }) {
      const hub = await home.serve();
      const caller = await hub.connect();
      const inFlight = caller.text("s__slow", { ms: 2000, record: home.file("ran") });
      await until(() => home.lines("ran").length > 0);
      home.configure({ s: { ...entry, env: { EDITED: "yes" } } });
      await until(async () => (await caller.inspect("s__inspect", { env: true })).env.EDITED);
      expect([await inFlight, hub.stderr]).toEqual(["slept", expect.not.stringContaining("EEXIST")]);
    },
  },
  ...Object.fromEntries(
    ["2025-11-25", MODERN].map((version) => [
      `a ${version} process takes longer to start than a probe or a call may`,
      {
        stdio: { startMs: 3500, version },
        entry: { requestTimeoutMs: 2000 },
        async check({ home }) {
          await echoes({ home });
          expect(await toolNames(home)).toContain("echo");
          expect(home.lines("starts")).toHaveLength(1);
        },
      },
    ]),
  ),
  "arguments hold what a shell would act on": {
    stdio: { label: `a b "c" 'd' $HOME %PATH% & | > ^ \\` },
    async check({ home }) {
      const { resources } = await (await client(home)).listResources();
      expect(resources.map(({ uri }) => uri)).toContain(`note://a b "c" 'd' $HOME %PATH% & | > ^ \\`);
    },
  },
  "the launcher is in a per-user folder that PATH lacks, and needs node": {
    stdio: {},
    entry(home, { args }) {
      chmodSync(save(home.file(".local/bin/launch"), '#!/bin/sh\nexec node "$@"\n'), 0o755);
      home.env.PATH = "/nowhere";
      return { command: "launch", args };
    },
  },
  "the launcher is nowhere": {
    entry: { command: "no-such-launcher" },
    async check({ home }) {
      expect(textOf(await home.json("call", "s__echo"))).toMatch(
        /was not found. Install it or give.*PATH is .*\/usr\/bin/,
      );
    },
  },
  "a process closes its output and stays": {
    stdio: { quirk: "closes its output" },
    check: async ({ home }) => expect(textOf(await home.json("call", "s__count"))).toContain("it closed its output"),
  },

  "an unknown session gets 400": {
    http: forgetful((response) =>
      json(response, 400, rpcError(null, -32000, "Bad Request: No valid session ID provided")),
    ),
    check: startsAfresh,
  },
  "an unknown session gets 400, not initialized": {
    http: forgetful((response) => json(response, 400, rpcError(null, -32000, "Bad Request: Server not initialized"))),
    check: startsAfresh,
  },
  "another 400 is left alone": {
    http: {
      intercept: (seen, response) =>
        isCall(seen) && json(response, 400, rpcError(seen.message.id, -32602, "sessionName is missing")),
    },
    async check({ home, server }) {
      await expect((await client(home)).call("s__count")).rejects.toThrow("sessionName is missing");
      expect(server.received("tools/call")).toHaveLength(1);
    },
  },
  ...Object.fromEntries(
    [
      ["-32603 with status 200", (response, id) => json(response, 200, rpcError(id, -32603, "Session not found"))],
      ["-32603 with status 500", (response) => json(response, 500, rpcError(null, -32603, "Unknown session"))],
      ["-32600 with a null id", (response) => json(response, 200, rpcError(null, -32600, "Invalid Request"))],
    ].map(([how, answer]) => [
      `a lost session is reported as ${how}`,
      { http: { ...forgetful(answer), ...readOnlyTool }, check: repeatsOnlyWhatIsSafe },
    ]),
  ),
  "a tool's error speaks of a session of its own": {
    http: {},
    async check({ home }) {
      const caller = await client(home);
      await caller.call("s__count");
      const error = { code: -32603, message: "Browser session not found" };
      await expect(caller.call("s__reply", { error })).rejects.toMatchObject({ code: -32603 });
      expect(textOf(await caller.call("s__count"))).toBe("2");
    },
  },
  ...Object.fromEntries(
    [404, 400, 406].map((status) => [
      `the optional stream gets ${status}`,
      {
        http: { intercept: ({ method }, response) => method === "GET" && json(response, status, "No session") },
        check: keepsItsSession,
      },
    ]),
  ),
  "the optional stream never gets its headers": {
    http: { intercept: ({ method }) => method === "GET" },
    check: keepsItsSession,
  },
  "the optional stream is cut, and its reopening gets 409": {
    http: {
      intercept: ({ method }, response, server) =>
        method === "GET" && server.conflicts-- > 0 && json(response, 409, {}),
    },
    async check({ home, server }) {
      const caller = await client(home);
      await caller.call("s__count");
      const session = server.sessions.get(server.received("tools/call")[0].headers["mcp-session-id"]);
      const old = await until(() => session.stream);
      server.conflicts = 1;
      old.destroy();
      await until(() => session.stream !== old);
      await caller.call("s__publish", { name: "fresh" });
      await until(async () => (await caller.names()).includes("s__fresh"));
      expect([server.conflicts < 1, await caller.text("s__count")]).toEqual([true, "2"]);
    },
  },
  "the optional stream and a call are both silent for an hour": {
    http: {},
    entry: { requestTimeoutMs: 7_200_000 },
    async check({ home, server }) {
      const hub = await home.preload("clock").serve();
      const caller = await hub.connect();
      await caller.call("s__count");
      const session = server.sessions.get(server.received("tools/call")[0].headers["mcp-session-id"]);
      const stream = await until(() => session.stream);
      const answer = Promise.withResolvers();
      session.peer.tools.set("echo", { run: () => answer.promise });
      const waiting = caller.text("s__echo");
      await until(() => server.received("tools/call").length === 2);

      expect(await hub.skipAnHour()).toContain("undici");
      answer.resolve("at last");
      expect([await waiting, await caller.text("s__count"), stream.destroyed]).toEqual(["at last", "2", false]);
    },
  },
  "a call is accepted and never answered": {
    http: {
      intercept: (seen, response) => seen.message?.params?.name === "count" && stream(response).write(": wait\n\n"),
    },
    entry: { requestTimeoutMs: 1000 },
    async check({ home, server }) {
      const caller = await client(home);
      expect(await caller.text("s__count")).toMatch(/within 1000 ms.*outcome is unknown/s);
      const [cancel] = await until(
        () => server.received("notifications/cancelled").length && server.received("notifications/cancelled"),
      );
      expect(server.received("tools/call").map(({ message }) => message.id)).toEqual([cancel.message.params.requestId]);
    },
  },
  "an answer's stream is left open": {
    http: {
      intercept(seen, response, server) {
        if (!isCall(seen)) return false;
        server.left = response;
        const answer = { jsonrpc: "2.0", id: seen.message.id, result: { content: [{ type: "text", text: "open" }] } };
        stream(response).write(`data: ${JSON.stringify(answer)}\r\n\r\n`);
        return true;
      },
    },
    async check({ home, server }) {
      expect(await (await client(home)).text("s__count")).toBe("open");
      await until(() => server.left.destroyed);
    },
  },
  "the last event lacks its blank line": {
    http: {
      intercept: (seen, response) =>
        isCall(seen) &&
        stream(response).end(`data: ${JSON.stringify({ jsonrpc: "2.0", id: seen.message.id, result: "hi" })}`),
    },
  },
  "notifications/initialized gets an error": {
    http: {
      intercept: ({ message }, response) => message?.method === "notifications/initialized" && json(response, 500, {}),
    },
  },
  "the address redirects to itself with a slash": {
    http: { intercept: ({ url }, response) => url === "/mcp" && response.writeHead(307, { location: "/mcp/" }).end() },
    entry: { apiKey: "key-1234567" },
    async check({ home, server }) {
      await echoes({ home });
      expect(server.received("tools/call").at(-1)).toMatchObject({
        url: "/mcp/",
        headers: { authorization: "Bearer key-1234567" },
      });
    },
  },
  "the address redirects from https to http": {
    http: {
      tls: true,
      intercept: ({ url, headers }, response) =>
        url === "/mcp" && response.writeHead(307, { location: `http://${headers.host}/mcp/` }).end(),
    },
    entry: { sslVerify: false },
  },
  "a legacy SSE server forgets its session and keeps the stream": { http: { sse: true }, check: startsAfresh },
  "a legacy SSE server restarts": {
    http: { sse: true },
    async check({ home, server }) {
      const caller = await client(home);
      await caller.call("s__count");
      await server.close();
      const again = await remote(home, { sse: true, port: server.port });
      await until(async () => (await home.status("s")).connections === 0);
      expect(await caller.text("s__count")).toBe("1");
      expect(again.requests.slice(0, 2).map(({ method, message }) => message?.method ?? method)).toEqual([
        "GET",
        "initialize",
      ]);
    },
  },
  "a 2026 tool wants arguments in headers, and changes its mind": {
    http: {
      version: MODERN,
      silent: true,
      tools: [
        {
          name: "route",
          inputSchema: { type: "object", properties: { to: { type: "string", "x-mcp-header": "To" } } },
        },
        {
          name: "invalid",
          inputSchema: { type: "object", properties: { to: { type: "array", "x-mcp-header": "To" } } },
        },
      ],
      intercept: (seen, response, { wanted }) =>
        isCall(seen) &&
        wanted &&
        !seen.headers[wanted] &&
        json(response, 400, rpcError(seen.message.id, -32020, "Mismatch")),
    },
    async check({ home, server }) {
      const caller = await client(home);
      await caller.call("s__route", { to: "é" });
      expect(await caller.names()).not.toContain("s__invalid");
      server.peer.tools.get("route").inputSchema = {
        type: "object",
        properties: { to: { type: "string", "x-mcp-header": "Dest" } },
      };
      server.wanted = "mcp-param-dest";
      expect((await caller.inspect("s__route", { to: "x" })).args).toEqual({ to: "x" });
      const sent = server
        .received("tools/call")
        .map(({ headers }) => [headers["mcp-param-to"], headers["mcp-param-dest"]]);
      expect(sent).toEqual([
        ["=?base64?w6k=?=", undefined],
        ["x", undefined],
        [undefined, "x"],
      ]);
    },
  },

  "every page is the same": { stdio: { quirk: "same page for ever" }, check: lists(["echo"]) },
  "the pages never end": {
    stdio: { quirk: "fresh cursors for ever" },
    check: async ({ home }) => expect(await toolNames(home)).toHaveLength(1000),
  },
  "a page in the middle is empty": { stdio: { quirk: "an empty page" }, check: lists(["a", "b"]) },
  "there are more tools than the limit": {
    stdio: { quirk: "too many tools" },
    async check({ home }) {
      expect(await toolNames(home)).toHaveLength(10_000);
      expect((await home.run("logs", "s")).stdout).toContain("cut off at the limit of 10000");
    },
  },
  ...Object.fromEntries(
    ["lists announce a change", "announces all the time"].map((quirk) => [
      `changes that are none: ${quirk}`,
      {
        http: { quirk },
        async check({ home, server }) {
          const caller = await client(home);
          await caller.call("s__count");
          await caller.names();
          const [session] = await until(
            () => [...server.sessions.values()].every(({ stream }) => stream) && [...server.sessions.values()],
          );
          caller.heard.length = server.requests.length = 0;
          const from = performance.now();
          session.peer.announce("tools/list_changed");
          await sleep(5000);
          // The pauses double from one second.
          expect(server.received("tools/list").length).toBeLessThanOrEqual(
            Math.log2((performance.now() - from) / 1000 + 1) + 1,
          );
          expect(caller.heard).toEqual([]);
          await caller.call("s__publish", { name: "fresh" });
          await caller.hears("tools/list_changed");
        },
      },
    ]),
  ),
  "some tools are malformed": { stdio: { quirk: "odd tools" }, check: lists(["bare", "echo", "union"]) },
  "prompts are declared and never listed": {
    stdio: { quirk: "never lists prompts" },
    entry: { requestTimeoutMs: 600_000 },
    async check({ home }) {
      const caller = await client(home.limits({ otherListsMs: undefined, freshCatalogWaitMs: undefined }));
      await until(async () => (await caller.names()).includes("s__echo"));
      expect(await caller.text("s__echo", { text: "hi" })).toBe("hi");
    },
  },
  "resources are declared and fail to list": { stdio: { quirk: "fails to list resources" } },

  "the config starts with a byte order mark": {
    stdio: {},
    check: ({ home }) => save(home.config, `\uFEFF${readFileSync(home.config)}`) && echoes({ home }),
  },
  "a config that does not parse is never overwritten": {
    stdio: {},
    async check({ home }) {
      const broken = readFileSync(home.config, "utf8").slice(0, -3);
      save(home.config, broken);
      expect((await home.run("add", "other", "http://127.0.0.1:1/mcp")).code).toBe(2);
      expect(readFileSync(home.config, "utf8")).toBe(broken);
    },
  },
  "an entry has only the URL of a legacy SSE server": { http: { sse: true } },
  "a header holds a variable that is not set": {
    http: {},
    entry: { headers: { Authorization: "Bearer ${NOT_SET}" } },
    async check({ home, server }) {
      const { code, stderr } = await home.run("call", "s__echo");
      expect([code, stderr, server.requests]).toEqual([2, expect.stringContaining("NOT_SET"), []]);
    },
  },
};

describe.concurrent("quirks", () => {
  test.for(Object.entries(ROWS))("%s", async ([, row], { home }) => {
    const given = (value, ...args) => (typeof value === "function" ? value(home, ...args) : value);
    const server = row.http && (await remote(home, row.http));
    const base = server ? { url: server.url } : local(home, { starts: home.file("starts"), ...given(row.stdio) });
    const entry = { ...base, ...given(row.entry, base) };
    await (row.check ?? echoes)({ home: home.configure({ s: entry }), server, entry });
  });
});
