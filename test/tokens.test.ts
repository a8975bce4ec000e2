import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { describe } from "vitest";
import { httpServer, until } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const ERAS = ["legacy", "modern"];
const create = (home, tools, ...more) => home.json("token", "create", "--tools", tools, ...more);
const two = (home) => home.configure({ a: local(home, { label: "a" }), b: local(home, { label: "b" }) });

async function statusOf(url, token, headers) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: headers ? "tools/list" : "initialize", params }),
  });
  await response.body.cancel();
  return response.status;
}

describe.concurrent("a scoped token", () => {
  test.for(ERAS)("limits what a %s client lists, calls, reads and prompts", async (era, { home, expect }) => {
    const hub = await two(home).serve();
    await home.run("tools", "a");
    await home.run("tools", "b");
    const [narrow, wide] = await Promise.all([create(home, "a__ech*,b__count"), create(home, "a__*")]);
    const client = await hub.connect({ era, token: narrow.token });
    expect(await client.names()).toEqual(["a__echo", "b__count"]);
    expect(await client.text("a__echo", { text: "hi" })).toBe("hi");
    await expect(client.call("a__count")).rejects.toThrow(/has no tool "a__count"/);
    expect([(await client.listPrompts()).prompts, (await client.listResources()).resources]).toEqual([[], []]);
    await expect(client.getPrompt({ name: "a__greet" })).rejects.toThrow(/no prompt/);
    await expect(client.readResource({ uri: "note://a" })).rejects.toThrow(/resource/);
    const single = await hub.connect({ era, token: narrow.token, path: "/a" });
    expect(await single.names()).toEqual(["echo"]);
    await expect(single.readResource({ uri: "note://a" })).rejects.toThrow(/resource/);

    const other = await hub.connect({ era, token: wide.token });
    expect((await other.listPrompts()).prompts.map(({ name }) => name)).toEqual(["a__greet"]);
    expect((await other.getPrompt({ name: "a__greet", arguments: { who: "Ada" } })).messages).toHaveLength(1);
    expect((await other.readResource({ uri: "note://a" })).contents[0].text).toBe("note://a of a");
    // A URI that no server in reach lists goes to the only one there is.
    expect((await other.readResource({ uri: "note://b" })).contents[0].text).toBe("note://b of a");
    await expect(other.call("b__count")).rejects.toThrow(/no server "b"/);
    expect(await statusOf(`${hub.url}/b`, wide.token)).toBe(404);
  });

  test.for(ERAS)(
    "when revoked, ends a %s client's calls and servers, and no one else's",
    async (era, { home, expect }) => {
      const hub = await home.configure({ a: local(home) }).serve();
      const [first, second] = await Promise.all([create(home, "*"), create(home, "*")]);
      const [gone, kept] = await Promise.all([first, second].map(({ token }) => hub.connect({ era, token })));
      expect([await gone.text("a__count"), await kept.text("a__count")]).toEqual(["1", "1"]);
      const { pid } = await gone.inspect("a__inspect");
      const slow = gone.text("a__slow", { ms: 100_000, record: home.file("slow") }).catch((error) => error.message);
      await until(() => home.lines("slow").length > 0);
      expect((await home.run("token", "revoke", first.id)).code).toBe(0);
      await until(() => !home.running().includes(pid));
      expect(await statusOf(hub.url, first.token)).toBe(401);
      expect(await kept.text("a__count")).toBe("2");
      await gone.close();
      expect(await slow).not.toBe("slept");
    },
  );

  test("stops at its expiry, even with --no-auth, and cannot use another's session", async ({ home, expect }) => {
    const hub = await two(home).serve({ args: ["--no-auth"] });
    const { token } = await create(home, "a__echo", "--expires", "never");
    const { sessionId } = (await hub.connect()).transport;
    expect(await statusOf(hub.url, "anything", { "mcp-session-id": sessionId })).toBe(200);
    expect(await statusOf(hub.url, token, { "mcp-session-id": sessionId })).toBe(404);
    const brief = await create(home, "*", "--expires", "1s");
    expect(brief.expiresAt - brief.createdAt).toBeCloseTo(1000, -3);
    await until(() => Date.now() > brief.expiresAt);
    expect([await statusOf(hub.url, brief.token), await statusOf(hub.url, token)]).toEqual([401, 200]);
    expect(await home.json("token", "list")).toHaveLength(1);
  });

  test("pins the sessionKey of expose --port, whatever the caller sends", async ({ home, expect }) => {
    const calls = [];
    const gateway = await httpServer(async (request, response) => {
      if (request.method !== "POST") return void response.writeHead(404).end();
      calls.push(await json(request));
      response.end(JSON.stringify({ ok: true, result: { content: [] } }));
    });
    const env = { OPENCLAW_GATEWAY_URL: home.keep(gateway).origin, OPENCLAW_GATEWAY_TOKEN: "the-real-token" };
    const hub = await home.serve({ command: "expose", env });
    const client = await hub.connect(await create(home, "web_*", "--session-key", "agent:main:coder"));
    expect(await client.names()).toEqual(["web_fetch", "web_search"]);
    const _meta = { "clawspan/sessionKey": "agent:main:main" };
    await client.callTool({ name: "web_fetch", arguments: { url: "x" }, _meta });
    expect(await client.text("web_fetch", { url: "x", sessionKey: "agent:main:main" })).toMatch(
      /limited to the session/,
    );
    await expect(client.call("message")).rejects.toThrow(/no tool "message"/);
    expect(calls).toMatchObject([{ tool: "web_fetch", sessionKey: "agent:main:coder" }]);
    expect(calls[0].args).toEqual({ url: "x" });
  });

  test("reaches no server whose name only begins as its pattern does", async ({ home, expect }) => {
    const names = ["web", "web_admin", "web__admin"];
    const hub = await home.configure(Object.fromEntries(names.map((name) => [name, local(home)]))).serve();
    for (const name of names) await home.run("tools", name);
    const bare = await create(home, "web_*,*echo");
    const client = await hub.connect(bare);
    expect([await client.names(), (await client.listResources()).resources]).toEqual([[], []]);
    await expect(client.call("web__echo", { text: "hi" })).rejects.toThrow(/no server/);
    expect(await statusOf(`${hub.url}/web_admin`, bare.token)).toBe(404);
    const one = await hub.connect(await create(home, "web__*,*count"));
    expect(new Set((await one.names()).map((name) => name.split("__")[0]))).toEqual(new Set(["web"]));
  });

  test("is printed once, and kept only as a hash", async ({ home, expect }) => {
    const made = await home.run(
      "token",
      "create",
      "--tools",
      "a__*",
      "--tools",
      "b__*",
      "--expires",
      "30d",
      "--name",
      "ci",
    );
    expect(made.stdout).toMatch(/^clawspan_[\w-]{43}\n$/);
    const [listed] = await home.json("token", "list");
    expect(listed).toMatchObject({ name: "ci", tools: ["a__*", "b__*"] });
    expect((listed.expiresAt - listed.createdAt) / 86_400_000).toBeCloseTo(30);
    const folder = dirname(home.config);
    const kept = readdirSync(folder).map((file) => readFileSync(join(folder, file), "latin1"));
    expect(kept.join()).toContain(listed.id);
    expect([kept, JSON.stringify(listed), made.stderr].join()).not.toContain(made.stdout.slice(9, -1));
  });

  test("is not made from a slip", async ({ home, expect }) => {
    for (const [args, complaint, code = 2] of [
      [["create"], /--tools/],
      [["create", "--tools", "a_*", "b_*"], /commas/],
      [["create", "--tools", "*", "--expires", "30"], /--expires/],
      [["create", "--tools", "*", "--session-key", ""], /empty/],
      [["craete"], /Did you mean "create"/],
      [["revoke", "nope"], /No token has this id/, 1],
    ]) {
      expect(await home.run("token", ...args)).toMatchObject({ code, stderr: expect.stringMatching(complaint) });
    }
    expect(await home.json("token", "list")).toEqual([]);
  });
});
