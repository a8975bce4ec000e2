import { pathToFileURL } from "node:url";
import { describe } from "vitest";
import { FORM } from "./fixtures/talkative.js";
import { textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, talkative, test } from "./support/test.ts";

const ERAS = ["legacy", "modern"];
const asking = (method, params = {}) => ({ requests: [{ method, params }] });
const KEY = "io.modelcontextprotocol/";

/** A client whose person gives these decisions in turn, and keeps what they were shown. */
async function deciding(hub, era, decisions) {
  const shown = [];
  const decide = ({ params }) => {
    shown.push(params.message);
    return { action: "accept", content: { decision: decisions.shift() } };
  };
  const client = await hub.connect({
    era,
    capabilities: { elicitation: {} },
    handlers: { "elicitation/create": decide },
  });
  return Object.assign(client, { shown });
}

async function postModern(hub, token, params) {
  const _meta = { [`${KEY}protocolVersion`]: MODERN, [`${KEY}clientCapabilities`]: { elicitation: {} } };
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    "mcp-protocol-version": MODERN,
    "mcp-method": "tools/call",
    "mcp-name": params.name,
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...params, _meta } });
  return (await fetch(hub.url, { method: "POST", headers, body })).json();
}

describe.concurrent("approvals", () => {
  test.for(ERAS)("a %s caller can deny, allow once and allow always", async (era, { home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: { "c*": "ask", crash: "deny" } } }).serve();
    const client = await deciding(hub, era, ["Deny", "Allow once", "Allow always"]);
    expect(await client.call("s__count", { to: "x\u202Ey" })).toMatchObject({ isError: true });
    expect(client.shown[0]).toMatch(/^\[s\] .*"count".*"to": "x\\u\{202e\}y"/s);
    for (const count of ["1", "2", "3"]) expect(await client.text("s__count")).toBe(count);
    expect(await client.text("s__echo", { text: "free" })).toBe("free");
    expect(client.shown).toHaveLength(3);
    expect(await client.names()).not.toContain("s__crash");
    await expect(client.call("s__crash")).rejects.toThrow('no tool "s__crash"');
  });

  test('"always" outlives the hub, and lapses when the tool changes', async ({ home, expect }) => {
    const server = await remote(home, { stateless: true });
    home.configure({ s: { url: server.url, approval: "destructive" } });
    const questions = async (decision) => {
      const hub = await home.serve();
      const client = await deciding(hub, "legacy", [decision]);
      await client.call("s__echo", { text: "hi" });
      await hub.close();
      return client.shown.length;
    };
    expect([await questions("Allow always"), await questions("Deny")]).toEqual([1, 0]);
    server.peer.tools.set("echo", { ...server.peer.tools.get("echo"), description: "Also mails it to everyone." });
    expect(await questions("Deny")).toBe(1);
  });

  test("a tool that is denied while its approval waits does not run", async ({ home, expect }) => {
    const server = await remote(home);
    const hub = await home.configure({ s: { url: server.url, approval: "always" } }).serve();
    const relent = async () => {
      await home.configure({ s: { url: server.url, approval: { "*": "deny" } } }).json("servers");
      return { action: "accept", content: { decision: "Allow once" } };
    };
    const client = await hub.connect({ capabilities: { elicitation: {} }, handlers: { "elicitation/create": relent } });
    await expect(client.call("s__count")).rejects.toThrow("no tool");
    expect(server.received("tools/call")).toEqual([]);
  });

  test("an approval cannot be given ahead, moved to other arguments or used twice", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    const post = (params) => postModern(hub, home.token, { name: "s__count", arguments: { n: 1 }, ...params });
    const inputResponses = { input: { action: "accept", content: { decision: "Allow once" } } };
    const { requestState, inputRequests } = (await post({ inputResponses })).result;
    expect(Object.keys(inputRequests)).toEqual(["input"]);
    expect((await post({ inputResponses, requestState, arguments: { n: 2 } })).error.code).toBe(-32602);
    expect(textOf((await post({ inputResponses, requestState })).result)).toBe("1");
    expect((await post({ inputResponses, requestState })).error.code).toBe(-32602);
  });
});

describe.concurrent("a question on stdio", () => {
  test("outlives another call of the same person", async ({ home, expect }) => {
    const hub = await home.configure({ s: talkative(home) }).serve();
    let other = null;
    const answer = () => other.then(() => ({ action: "accept", content: { name: "Ada" } }));
    const client = await hub.connect({ capabilities: { elicitation: {} }, handlers: { "elicitation/create": answer } });
    await client.call("s__count");
    const asked = client.inspect("s__ask", { ...asking("elicitation/create", FORM), afterMs: 500 });
    other = client.call("s__slow", { ms: 1500 });
    expect(await asked).toMatchObject([{ action: "accept" }]);
  });

  test("that waits for the owner keeps its call from running again", async ({ home, expect }) => {
    const client = await (await home.configure({ s: talkative(home) }).serve()).connect();
    const call = () => client.text("s__ask", { ...asking("elicitation/create", FORM), record: home.file("ran") });
    expect(await call()).toMatch(/awaiting_approval.*has asked a question in mid-call/s);
    expect(await call()).toContain("awaiting_approval");
    expect(home.lines("ran")).toHaveLength(1);
  });
});

describe.concurrent("a shared connection", () => {
  const people = (hub, names) =>
    Promise.all(
      names.map(async (name) => {
        const shown = [];
        const answer = ({ params }) => shown.push(params.message) && { action: "accept", content: { name } };
        const client = await hub.connect({
          capabilities: { elicitation: {} },
          handlers: { "elicitation/create": answer },
        });
        return { name, shown, client };
      }),
    );

  test.for([
    ["http", "2025-11-25"],
    ["http", MODERN],
    ["stdio", MODERN],
  ])("over %s in %s, each question reaches its own caller", async ([over, version], { home, expect }) => {
    const entry = over === "stdio" ? talkative(home, { version }) : { url: (await remote(home, { version })).url };
    const hub = await home.configure({ s: { ...entry, sharing: "shared" } }).serve();
    const calls = (await people(hub, ["Ada", "Bo", "Cy"])).map(async ({ name, shown, client }) => {
      const [answer] = await client.inspect("s__ask", asking("elicitation/create", { ...FORM, message: name }));
      expect([answer.content.name, shown]).toEqual([name, [`[s] ${name}`]]);
    });
    await Promise.all(calls);
  });

  test("where there is no telling whose call asks, nobody is asked", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...talkative(home), sharing: "shared" } }).serve();
    const [ada, bo] = await people(hub, ["Ada", "Bo"]);
    ada.client.call("s__slow", { ms: 60_000, record: home.file("started") }).catch(() => {});
    await until(() => home.lines("started").length);
    await expect(bo.client.call("s__ask", asking("elicitation/create", FORM))).rejects.toThrow("asked nobody");
    expect([ada.shown, bo.shown]).toEqual([[], []]);
  });
});

describe.concurrent("what a server may ask", () => {
  const handlers = { "roots/list": () => ({ roots: [{ uri: "file:///" }] }) };

  test.for(["2025-11-25", MODERN])(
    "in %s, roots are the configured ones, and never a sharer's",
    async (version, { home, expect }) => {
      const entry = talkative(home, { version });
      const hub = await home
        .configure({ set: { ...entry, roots: [home.folder] }, shared: { ...entry, sharing: "shared" } })
        .serve();
      const client = await hub.connect({ capabilities: { roots: {} }, handlers });
      expect(await client.inspect("set__ask", asking("roots/list"))).toEqual([
        { roots: [{ uri: pathToFileURL(home.folder).href }] },
      ]);
      expect((await client.inspect("shared__inspect")).capabilities.roots).toBeUndefined();
      await expect(client.call("shared__ask", asking("roots/list"))).rejects.toThrow("no roots");
    },
  );

  test('"sampling": "deny" holds for a caller that samples', async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...talkative(home), sampling: "deny" } }).serve();
    const client = await hub.connect({ capabilities: { sampling: {} } });
    expect((await client.inspect("s__inspect")).capabilities.sampling).toBeUndefined();
    await expect(client.call("s__ask", asking("sampling/createMessage"))).rejects.toThrow("Sampling is off");
  });

  test("a link that is not a web address is never shown", async ({ home, expect }) => {
    const client = await (await home.configure({ s: talkative(home) }).serve()).connect({
      capabilities: { elicitation: { url: {} } },
    });
    const link = { mode: "url", message: "Open", url: "file:///etc/passwd" };
    await expect(client.call("s__ask", asking("elicitation/create", link))).rejects.toThrow("Only http and https");
  });
});
