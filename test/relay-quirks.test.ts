// Links, lists, Apps and containers, from a real client to a server that the hub has to make up for.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { json } from "./fixtures/http-server.js";
import { rpcError } from "./fixtures/peer.js";
import { ROOT, save, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

describe.concurrent("a call that is refused until a link is visited", () => {
  const link = { mode: "url", message: "Connect your account", url: "https://example.com/connect", elicitationId: "7" };

  /** `onQuestion` gets each question with the way to finish at the link. */
  async function linked(home, era, onQuestion) {
    const state = { asked: [], done: false };
    const run = (_, { peer }) => {
      state.peer = peer;
      if (state.done) return "connected";
      throw rpcError(-32042, "Connect first", { elicitations: [link] });
    };
    const server = await remote(home, { tools: [{ name: "mail", run }] });
    const finish = (tell) => {
      state.done = true;
      if (tell) state.peer.notify("elicitation/complete", { elicitationId: "7" });
    };
    const handler = async ({ params }) => {
      state.asked.push(params.mode);
      await until(() => server.sessions.values().every(({ stream }) => stream));
      return (
        (await onQuestion(params, finish)) ?? { action: "accept", content: params.mode === "url" ? undefined : {} }
      );
    };
    const hub = await home.configure({ s: { url: server.url } }).serve();
    const capabilities = { elicitation: { url: {}, form: {} } };
    const caller = await hub.connect({ era, capabilities, handlers: { "elicitation/create": handler } });
    return [await caller.text("s__mail"), state.asked, server.received("tools/call").length];
  }

  test("waits for the server's word", async ({ home }) => {
    const later = (_, finish) => void setTimeout(finish, 300, true);
    expect(await linked(home.limits({ linkDoneMs: 600_000 }), "legacy", later)).toEqual(["connected", ["url"], 2]);
  });

  test("waits for the user's word, if the server gives none", async ({ home }) => {
    const onForm = ({ mode }, finish) => void (mode === "form" && finish(false));
    expect(await linked(home, "modern", onForm)).toEqual(["connected", ["url", "form"], 2]);
  });

  test("takes its question back when the server's word comes late", async ({ home }) => {
    const never = ({ mode }, finish) => (mode === "form" ? new Promise(() => finish(true)) : undefined);
    expect(await linked(home, "legacy", never)).toEqual(["connected", ["url", "form"], 2]);
  });
});

test.concurrent("a 2026 caller gets neither -32042 nor half a character", async ({ home }) => {
  const caller = await (await home.configure({ s: local(home) }).serve()).connect({ era: "modern" });
  const refused = await caller.call("s__reply", { error: { code: -32042, message: "Connect first" } });
  expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("Connect first") }] });
  const half = "cut \ud83d";
  const content = [
    { type: "text", text: half },
    { type: "resource", resource: { uri: "a://b", text: half } },
  ];
  expect(
    await caller.call("s__reply", { result: { content, structuredContent: { [half]: [half, "😀"] } } }),
  ).toMatchObject({
    content: [{ text: "cut \ufffd" }, { resource: { text: "cut \ufffd" } }],
    structuredContent: { "cut \ufffd": ["cut \ufffd", "😀"] },
  });
  await expect(caller.call("s__reply", { error: { code: 1, message: half } })).rejects.toThrow("cut \ufffd");
  const { messages } = await caller.getPrompt({ name: "s__greet", arguments: { who: half } });
  expect(messages[0].content.text).toBe("Hello, cut \ufffd");
});

test.concurrent("a 2026 list goes on after an empty cursor, unless its server refuses that", async ({ home }) => {
  const paged = (refuses) =>
    remote(home, {
      version: MODERN,
      intercept({ message: { id, method, params } = {} }, response) {
        if (method !== "tools/list") return false;
        const result = { tools: [{ name: params.cursor === "" ? "b" : "a" }], nextCursor: "" };
        const reply = refuses && params.cursor === "" ? { error: { code: -32602, message: "Bad cursor" } } : { result };
        return json(response, 200, { jsonrpc: "2.0", id, ...reply });
      },
    });
  home.configure({ s: { url: (await paged(false)).url }, t: { url: (await paged(true)).url } });
  expect((await home.json("tools")).map(({ name }) => name)).toEqual(["s__a", "s__b", "t__a"]);
});

test.concurrent("an idle server's expired list is read again, and so is one that lacks a URI", async ({
  home,
  expect,
}) => {
  let uris = ["note://old"];
  const intercept = ({ message: { id, method } = {} }, response) =>
    method === "resources/list" &&
    json(response, 200, {
      jsonrpc: "2.0",
      id,
      result: { ttlMs: 0, resources: uris.map((uri) => ({ uri, name: uri })) },
    });
  const server = await remote(home, { version: MODERN, silent: true, intercept });
  const other = await remote(home, { label: "other" });
  const caller = await (await home.configure({ s: { url: server.url }, t: { url: other.url } }).serve()).connect();
  const listed = async () =>
    (await caller.listResources(undefined, { cacheMode: "bypass" })).resources.map(({ uri }) => uri);
  // Until both servers have been read, a notice may be about the other one.
  await expect.poll(listed).toEqual(expect.arrayContaining(["note://old", "note://other"]));
  uris = [];
  caller.heard.length = 0;
  await listed();
  await caller.hears("resources/list_changed");
  await expect.poll(listed).not.toContain("note://old");
  uris = ["note://new"];
  expect((await caller.readResource({ uri: "note://new" })).contents[0].text).toBe("note://new of fixture");
  await expect(caller.readResource({ uri: "note://none" })).rejects.toThrow("No server has");
});

test.concurrent("Apps work on an endpoint with several servers", async ({ home }) => {
  const uri = "ui://clock/app.html";
  const entry = async (label) => {
    const run = () => label;
    const tools = [
      { name: "show", _meta: { ui: { resourceUri: uri }, "ui/resourceUri": uri }, run },
      { name: "time", annotations: { readOnlyHint: true }, run },
      { name: "set", _meta: { ui: { visibility: ["app"] } }, run },
      { name: "hidden", run },
    ];
    return { url: (await remote(home, { label, tools })).url, toolFilter: { exclude: ["hidden"] } };
  };
  const caller = await (await home.configure({ a: await entry("a"), b: await entry("b") }).serve()).connect();
  const { tools } = await caller.listTools();
  await expect(caller.call("time")).rejects.toThrow("a__time, b__time");
  const show = async (label) => {
    const { _meta } = tools.find(({ name }) => name === `${label}__show`);
    expect([_meta.ui.resourceUri.slice(0, 5), _meta["ui/resourceUri"]]).toEqual(["ui://", _meta.ui.resourceUri]);
    expect((await caller.readResource({ uri: _meta.ui.resourceUri })).contents[0].text).toBe(`${uri} of ${label}`);
    await caller.call(`${label}__show`);
  };
  await show("b");
  expect([await caller.text("time"), await caller.text("set")]).toEqual(["b", "b"]);
  await expect(caller.call("hidden")).rejects.toThrow("not a full name");
  await show("a");
  expect(await caller.text("time")).toBe("a");
  await expect(caller.call("set")).rejects.toThrow("a__set");
});

test.concurrent("a process gets the desktop and the network, and no proxy that holds a password", async ({ home }) => {
  const passed = { DISPLAY: ":1", XDG_RUNTIME_DIR: "/run/user/1", no_proxy: "intranet", REQUESTS_CA_BUNDLE: "/ca.pem" };
  const proxies = { HTTPS_PROXY: "http://ada:hunter22@127.0.0.1:1", http_proxy: "http://127.0.0.1:2" };
  Object.assign(home.env, passed, proxies);
  home.configure({ s: { ...local(home), env: { HTTP_PROXY: "http://127.0.0.1:3" } } });
  const { env } = JSON.parse(textOf(await home.json("call", "s__inspect", "env=true")));
  expect([env, env.HTTPS_PROXY, env.http_proxy]).toMatchObject([passed, undefined, undefined]);
  expect(textOf(await home.json("call", "s__crash"))).toContain("clawspan set s env.HTTPS_PROXY='${HTTPS_PROXY}'");
  expect((await home.run("export", "codex", "--hub")).code).toBe(0);
  expect(home.lines(".codex/config.toml").join("")).toMatch(/env_vars = \[\s*"DISPLAY",\s*"HTTPS_PROXY",/);
});

test.concurrent("a container ends with its connection, and with a hub that is killed", async ({ home }) => {
  const docker = save(
    home.file("bin/docker"),
    `#!/bin/sh\nexec node "${join(ROOT, "test/fixtures/docker-client.js")}" "$@"\n`,
  );
  chmodSync(docker, 0o755);
  const { command, args } = local(home, { stubborn: true });
  const run = ["--host", home.file("engine"), "run", "-i", "--rm", "image", command, ...args];
  const hub = await home.configure({ s: { command: docker, args: run } }).serve();
  const [one, other] = [await hub.connect(), await hub.connect()];
  expect([await one.text("s__count"), await other.text("s__count")]).toEqual(["1", "1"]);
  const containers = () =>
    home.running().filter((pid) => home.lines("engine").some((line) => line.startsWith(`${pid} `)));
  await one.end();
  await until(() => containers().length === 1, "one container to end");
  expect(await other.text("s__count")).toBe("2");
  hub.child.kill("SIGKILL");
  await until(() => containers().length === 0, "the other to end");
});

test.concurrent("a process that frames its messages as a language server does is told apart", async ({ home }) => {
  const script = String.raw`while read -r line; do printf 'Content-Length: 2\r\n\r\n{}'; done`;
  home.configure({ s: { command: "sh", args: ["-c", script, home.mark], connectTimeoutMs: 3000 } });
  expect((await home.run("call", "s__echo")).stderr).toContain("Content-Length header");
});
