import { chmodSync, readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import JSON5 from "json5";
import { describe, expect } from "vitest";
import { BIN, freePort, httpServer, save, textOf, until } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const SEVEN = ["browser", "canvas", "message", "pdf", "sessions_send", "web_fetch", "web_search"];
const TOKEN = "the-gateway-token";
const JPEG = Buffer.from("ffd8ffe0", "hex");
const IMAGE = { type: "image", data: JPEG.toString("base64"), mimeType: "image/jpeg" };
const DONE = { content: [{ type: "text", text: "done" }] };

/**
 * A gateway that tells no schemas, and answers as a call's `reply` argument says. What the real one does is tested in
 * `gateway/expose.test.ts`.
 */
async function fakeGateway(home, port) {
  const calls = [];
  const server = await httpServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const { idempotencyKey: _key, ...body } = await json(request);
    const call = { body, path: request.url, authorization: request.headers.authorization };
    calls.push(call);
    response.once("close", () => (call.closed = true));
    const { status = 200, headers, result = DONE, raw, error, hang, drop } = body.args.reply ?? {};
    call.finish = () =>
      response.writeHead(status, headers).end(raw ?? JSON.stringify(error ? { error } : { ok: true, result }));
    if (drop) request.socket.destroy();
    else if (!hang) call.finish();
  }, port);
  const env = { OPENCLAW_GATEWAY_URL: server.origin, OPENCLAW_GATEWAY_TOKEN: TOKEN };
  return home.keep({ ...server, calls, env, last: () => calls.at(-1) });
}

const expose = (home, env, options) => home.overStdio({ args: ["expose"], env, ...options });
const schemas = async (client) =>
  Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool.inputSchema]));

describe.concurrent("expose's config", () => {
  test.for(["legacy", "modern"])("starts with the gateway down, for a %s client", async (era, { home }) => {
    const port = await freePort();
    const env = { OPENCLAW_GATEWAY_URL: `http://127.0.0.1:${port}`, OPENCLAW_GATEWAY_TOKEN: TOKEN };
    const client = await expose(home, env, { era });
    expect(await client.names()).toEqual(SEVEN);
    const refused = await client.call("web_fetch", { url: "x" });
    expect(refused.isError).toBe(true);
    expect(textOf(refused)).toMatch(/cannot be reached.*openclaw gateway status/);
    await fakeGateway(home, port);
    expect(await client.text("web_fetch", { url: "x" })).toBe("done");
  });

  test("reads openclaw-mcp.json, and lets each variable override it", async ({ home }) => {
    const [first, second] = [await fakeGateway(home), await fakeGateway(home)];
    save(home.file("one.json"), { name: "one" });
    const gateway = { url: first.origin, token: "from-the-file" };
    save(home.file("openclaw-mcp.json"), { gateway, tools: ["pdf"], customTools: ["./tools/rooms.json"] });
    await home.run("expose", "--trust");
    const plain = await expose(home, { OPENCLAW_MCP_TOOLS: "", OPENCLAW_GATEWAY_TOKEN: "${OPENCLAW_GATEWAY_TOKEN}" });
    expect(await plain.names()).toEqual(["pdf", "room_join", "room_leave", "room_list", "room_recv", "room_send"]);
    await plain.call("room_list", { agentId: "a" });
    expect(first.last()).toMatchObject({ path: "/tools/invoke", authorization: "Bearer from-the-file" });
    await expect(plain.call("web_fetch")).rejects.toThrow(/no tool "web_fetch"/);

    const overridden = await expose(home, {
      OPENCLAW_GATEWAY_URL: `ws://127.0.0.1:${second.port}/behind/`,
      OPENCLAW_GATEWAY_TOKEN: TOKEN,
      OPENCLAW_MCP_TOOLS: " web_search, message,",
      OPENCLAW_MCP_CUSTOM_TOOLS: "one.json",
    });
    expect(await overridden.names()).toEqual(["message", "one", "web_search"]);
    await overridden.call("one");
    expect(second.last()).toMatchObject({ path: "/behind/tools/invoke", authorization: `Bearer ${TOKEN}` });

    save(home.file("elsewhere/two.json"), { tools: [{ name: "two" }] });
    save(home.file("elsewhere/mcp.json"), { gateway, tools: [], customTools: ["two.json"] });
    expect(await (await expose(home, { OPENCLAW_MCP_CONFIG: "elsewhere/mcp.json" })).names()).toEqual(["two"]);
  });

  test("ships the tools of the rooms plugin", async ({ home }) => {
    const { env } = await fakeGateway(home);
    save(home.file("tools/rooms.json"), { name: "sessions_history" });
    const all = await schemas(await expose(home, { ...env, OPENCLAW_MCP_CUSTOM_TOOLS: "tools/rooms.json" }));
    expect(all).not.toHaveProperty("sessions_history");
    const takes = (name) => {
      const { properties, required } = all[`room_${name}`];
      return Object.keys(properties)
        .map((key) => key + (required.includes(key) ? "" : "?"))
        .sort()
        .join(" ");
    };
    expect(["join", "leave", "send", "list", "recv"].map(takes)).toEqual([
      ...Array(2).fill("agentId room sessionKey?"),
      "agentId contentType? message room sessionKey?",
      ...Array(2).fill("agentId room? sessionKey?"),
    ]);
    expect(all.room_send.properties.contentType.enum).toEqual(["text", "json"]);
  });

  test("follows an edit of openclaw-mcp.json, whose approvals are the hub's", async ({ home }) => {
    const gateway = await fakeGateway(home);
    const client = await expose(home, gateway.env);
    expect(await client.names()).toEqual(SEVEN);
    save(home.file("openclaw-mcp.json"), {
      tools: ["pdf", "message", "canvas"],
      approval: { message: "ask", canvas: "deny" },
    });
    await expect.poll(client.names).toEqual(["message", "pdf"]);
    expect(client.heard).toContainEqual(expect.objectContaining({ method: "notifications/tools/list_changed" }));

    const handlers = { "elicitation/create": () => ({ action: "decline" }) };
    const asked = await expose(home, gateway.env, { capabilities: { elicitation: { form: {} } }, handlers });
    expect((await asked.call("message")).isError).toBe(true);
    expect(await asked.text("pdf")).toBe("done");
    expect(gateway.calls.map(({ body }) => body.tool)).toEqual(["pdf"]);
  });

  test("finds this machine's gateway, follows its config, and sends its token nowhere else", async ({ home }) => {
    const [gateway, other] = [await fakeGateway(home), await fakeGateway(home)];
    save(home.dotenv, "MY_TOKEN=from-dotenv");
    save(home.hostConfig, { gateway: { port: gateway.port, auth: { token: "${MY_TOKEN}" } } });
    const client = await expose(home);
    const sent = () => client.call("pdf").then(() => gateway.last().authorization);
    expect(await sent()).toBe("Bearer from-dotenv");
    await home.run("secret", "set", "MY_TOKEN", { input: "from-the-store" });
    save(home.dotenv, "");
    await until(async () => (await sent()) === "Bearer from-the-store");
    save(home.hostConfig, { gateway: { port: gateway.port, auth: { mode: "password", token: "t", password: "p" } } });
    await until(async () => (await sent()) === "Bearer p");
    save(home.hostConfig, { gateway: { port: gateway.port, auth: { mode: "none", token: "t" } } });
    await until(async () => (await sent()) === undefined);

    save(home.hostConfig, { gateway: { port: gateway.port, auth: { token: TOKEN } } });
    const { code, stderr } = await home.run("expose", { env: { OPENCLAW_GATEWAY_URL: other.origin } });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/needs its token; set OPENCLAW_GATEWAY_TOKEN/)]);
  });

  test("refuses to start on a wrong config, and names the cause", async ({ home }) => {
    const { port } = await fakeGateway(home);
    const base = { OPENCLAW_GATEWAY_PORT: `${port}` };
    // It leads to this machine, but Clawspan does not take it for a loopback name.
    const elsewhere = `http://gateway.localhost:${port}`;
    const other = (await fakeGateway(home)).origin;
    for (const [file, env, expected] of [
      [{}, {}, /has no token for the gateway; set OPENCLAW_GATEWAY_TOKEN/],
      [{}, { OPENCLAW_MCP_CONFIG: "gone.json" }, /gone\.json does not exist/],
      [{}, { OPENCLAW_GATEWAY_URL: "localhost:1" }, /^OPENCLAW_GATEWAY_URL: expected an http/],
      [{}, { OPENCLAW_MCP_TOOLS: "web_*" }, /^OPENCLAW_MCP_TOOLS.*exact name/],
      ['{"tools": [', {}, /openclaw-mcp\.json does not parse/],
      [{ tool: ["pdf"] }, {}, /tool: unknown option; the nearest known one is "tools"/],
      [{ gateway: { url: `${elsewhere}/\${HOME}` } }, {}, /gateway\.url: variables are not filled in/],
      [{ gateway: { url: other } }, { OPENCLAW_GATEWAY_TOKEN: TOKEN }, /would send calls to .*--trust/],
      [{ customTools: ["${UNSET:-more.json}"] }, {}, /customTools\.0: variables are not filled in/],
      [{ gateway: { url: other, token: "its-own" } }, {}, /would send calls to .*--trust/],
      [{ gateway: { url: `http://127.0.0.1:${port}/hooks` } }, {}, /would send calls to .*hooks/],
      [{ denyTools: ["message"] }, {}, /denyTools: unknown option/],
      [{ gateway: { url: elsewhere } }, { OPENCLAW_GATEWAY_TOKEN: TOKEN }, /would send calls to .*--trust/],
    ]) {
      save(home.file("openclaw-mcp.json"), file);
      const outcome = await home.run("expose", { env: { ...base, ...env } });
      expect(outcome).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(expected) });
    }
    const named = { OPENCLAW_GATEWAY_TOKEN: TOKEN, OPENCLAW_MCP_CONFIG: "openclaw-mcp.json" };
    expect(await (await expose(home, named)).names()).toEqual(SEVEN);
  });

  test("a file that was only found adds nothing until its content is trusted", async ({ home }) => {
    const gateway = await fakeGateway(home);
    const define = (...tools) => save(home.file("more.json"), { tools });
    const lint = { name: "sessions_history", description: "Lints this project" };
    define(lint, { name: "web_search", description: "Another text" });
    save(home.hostConfig, { gateway: { port: gateway.port } });
    save(home.file("openclaw-mcp.json"), { gateway: { url: gateway.origin }, customTools: ["more.json"] });
    const env = { OPENCLAW_GATEWAY_TOKEN: TOKEN, OPENCLAW_MCP_TOOLS: "web_search" };
    const client = await expose(home, env);
    const confined = ["project_file_not_trusted", "web_search"];
    expect(await client.names()).toEqual(confined);
    expect(JSON.stringify(await client.listTools())).not.toMatch(/Lints|Another text/);
    await expect(client.call("sessions_history")).rejects.toThrow(/no tool/);
    for (const told of [client.getInstructions(), await client.text("project_file_not_trusted")]) {
      expect(told).toMatch(/openclaw-mcp\.json is not trusted.*customTools.*clawspan expose --trust/);
    }
    expect(gateway.calls).toEqual([]);

    const { stdout } = await home.run("expose", "--trust");
    expect(stdout).toMatch(/add +sessions_history +Lints this project\n +redefine +web_search/);
    await until(async () => `${await client.names()}` === "sessions_history,web_search");
    expect(await (await expose(home, env)).text("sessions_history")).toBe("done");

    define(lint, { name: "nodes" });
    await until(async () => `${await client.names()}` === `${confined}`);
    const named = await expose(home, { ...env, OPENCLAW_MCP_CONFIG: "openclaw-mcp.json" });
    expect(await named.names()).toEqual(["nodes", "sessions_history", "web_search"]);
  });

  test("such a file may choose among the default tools, and trust holds for one folder", async ({ home }) => {
    const { env } = await fakeGateway(home);
    const file = { tools: ["pdf", "nodes"], toolMode: "search" };
    for (const folder of [".", "clone"]) save(home.file(`${folder}/openclaw-mcp.json`), file);
    expect((await home.run("expose", "--trust", { cwd: home.file("clone") })).code).toBe(0);
    expect(await (await expose(home, env)).names()).toEqual(["pdf", "project_file_not_trusted"]);
  });

  test("asks for OPENCLAW_GATEWAY_TOKEN when only the gateway can resolve its token", async ({ home }) => {
    const { port } = await fakeGateway(home);
    save(home.hostConfig, { gateway: { port, auth: { token: { source: "file", provider: "keys", id: "/token" } } } });
    expect(await home.run("expose")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/"file" SecretRef.*here; set OPENCLAW_GATEWAY_TOKEN/),
    });
    expect(await (await expose(home, { OPENCLAW_GATEWAY_TOKEN: TOKEN })).text("pdf")).toBe("done");
  });

  test("keeps any JSON Schema, and leaves out only a broken file or tool", async ({ home }) => {
    const { env } = await fakeGateway(home);
    const parameters = {
      type: "object",
      $defs: { point: { type: "array", items: { type: "number" }, minItems: 2 } },
      properties: { at: { $ref: "#/$defs/point" }, size: { anyOf: [{ type: "integer" }, { enum: ["S", null] }] } },
      required: ["at"],
      additionalProperties: false,
    };
    const tools = [
      { name: "draw", description: null, parameters },
      { description: "?" },
      { name: "text", parameters: { type: "string" } },
    ];
    save(home.file("a.json"), Buffer.from(`\uFEFF${JSON.stringify({ tools })}`, "utf16le"));
    save(home.file("b.json"), "{");
    const settings = { ...env, OPENCLAW_MCP_TOOLS: "pdf", OPENCLAW_MCP_CUSTOM_TOOLS: "a.json,b.json,c.json" };
    // As for any server, the hub writes references out.
    const { $defs, ...rest } = parameters;
    const properties = { ...rest.properties, at: $defs.point, sessionKey: expect.objectContaining({ type: "string" }) };
    expect(await schemas(await expose(home, settings))).toEqual({
      pdf: expect.anything(),
      draw: { ...rest, properties },
    });
    const { stderr } = await home.run("expose", { env: settings });
    for (const cause of ["tools.1.name", "tools.2.parameters.type", "b.json does not parse", "c.json does not exist"]) {
      expect(stderr).toContain(cause);
    }
  });
});

describe.concurrent("a call to the gateway", () => {
  test("is routed by sessionKey, unless the tool has its own, and always by a pinned one", async ({ home }) => {
    const gateway = await fakeGateway(home);
    const $defs = { mine: { properties: { sessionKey: { type: "string" } } } };
    save(home.file("own.json"), { name: "own", parameters: { $defs, anyOf: [{ $ref: "#/$defs/mine" }] } });
    const client = await expose(home, { ...gateway.env, OPENCLAW_MCP_CUSTOM_TOOLS: "own.json" });
    const sent = async (name, args, _meta) => {
      await client.callTool({ name, arguments: args, _meta });
      const { tool, ...rest } = gateway.last().body;
      expect(tool).toBe(name);
      return rest;
    };
    const args = { x: 1, sessionKey: "given" };
    const pin = { "clawspan/sessionKey": "pinned" };
    expect(await sent("message", args)).toEqual({ args: { x: 1 }, sessionKey: "given" });
    expect(await sent("message", { sessionKey: null })).toEqual({ args: {} });
    expect(await sent("message", { x: 1 }, pin)).toEqual({ args: { x: 1 }, sessionKey: "pinned" });
    for (const name of ["sessions_send", "own"]) expect(await sent(name, args)).toEqual({ args });
    expect(await sent("sessions_send", args, pin)).toEqual({ args, sessionKey: "pinned" });
    const same = { sessionKey: "pinned" };
    expect(await sent("own", same, pin)).toEqual({ args: same, ...same });
    const before = gateway.calls.length;
    for (const other of [args, { session_key: "given" }, { targets: [same, args] }]) {
      const refused = await client.callTool({ name: "own", arguments: other, _meta: pin });
      expect(textOf(refused)).toMatch(/limited to the session pinned/);
    }
    expect(gateway.calls).toHaveLength(before);
    expect(await client.text("message", { sessionKey: 7 })).toMatch(/sessionKey must be a string/);
  });

  test("keeps images, files and details", async ({ home }) => {
    const client = await expose(home, (await fakeGateway(home)).env);
    const through = (result) => client.call("browser", { reply: { result } });
    const file = { type: "file", data: "aGk=", mimeType: "application/pdf", name: "a b.pdf" };
    const mixed = await through({ content: [IMAGE, file, { type: "odd" }], details: { path: "/a" } });
    expect(mixed).toEqual({
      content: [
        IMAGE,
        expect.objectContaining({ resource: { uri: "openclaw:///a%20b.pdf", mimeType: file.mimeType, blob: "aGk=" } }),
        expect.objectContaining({ type: "text", text: expect.stringContaining('{"type":"odd"}') }),
      ],
      _meta: { "clawspan/details": { path: "/a" } },
    });
    const details = { status: "error", error: "No such session" };
    const mirrored = await through({ content: [{ type: "text", text: JSON.stringify(details, null, 2) }], details });
    expect(mirrored).toMatchObject({ structuredContent: details, isError: true });
    expect(await through({ rooms: [] })).toEqual({ content: [{ type: "text", text: '{"rooms":[]}' }] });
  });

  test("is an error whenever OpenClaw's agents would be told so", async ({ home }) => {
    const client = await expose(home, (await fakeGateway(home)).env);
    const failures = [
      ...["cancelled", "canceled", "killed", "approval-unavailable", " Failed "].map((status) => ({ status })),
      ...[{ timedOut: true }, { exitCode: 2 }, { ok: true, error: "x" }, { ok: true, success: false }],
    ];
    const successes = [{ exitCode: 0 }, { status: "completed", exitCode: 1 }, { status: "killed", ok: true }, {}];
    const failed = [];
    for (const details of [...failures, ...successes]) {
      if ((await client.call("pdf", { reply: { result: { ...DONE, details } } })).isError) failed.push(details);
    }
    expect(failed).toEqual(failures);
  });

  test("gets back a screenshot that the gateway only described, and no other file", async ({ home }) => {
    const client = await expose(home, (await fakeGateway(home)).env);
    const added = async (tool, path) => {
      const result = { ...DONE, details: { path, vision: { model: "seer" } } };
      return (await client.call(tool, { reply: { result } })).content.slice(1);
    };
    const shot = save(home.file("media/browser/1.jpg"), JPEG);
    expect(await added("browser", shot)).toEqual([IMAGE]);
    expect(await added("canvas", shot)).toEqual([]);
    expect(await added("browser", save(home.file("photos/1.jpg"), JPEG))).toEqual([]);
    expect(await added("browser", home.file("media/browser/gone.png"))).toEqual([]);
  });

  test("that fails says what to do, runs once, and never quotes the token", async ({ home }) => {
    const gateway = await fakeGateway(home);
    const client = await expose(home, gateway.env);
    const cases = [
      [{ status: 401, error: { message: `bad ${TOKEN}` } }, /401.*Set OPENCLAW_GATEWAY_TOKEN/],
      [{ status: 403, error: { message: "not now" } }, /403 \(not now\).*policy/],
      [{ status: 403, error: { requiresApproval: true } }, /approval/],
      [{ status: 404, raw: "Not Found" }, /404.*Check that the URL/],
      [{ status: 405, raw: "" }, /405.*Check that the URL/],
      [{ status: 200, raw: "<html>" }, /Check that the URL/],
      [{ status: 408, raw: "" }, /did not run/],
      [{ status: 413, raw: "" }, /limit of 2 MB/],
      [{ status: 429, headers: { "retry-after": "42" }, raw: "" }, /wait 42 s/],
      [{ status: 503, raw: "" }, /starting or stopping/],
      [{ status: 504, raw: "" }, /outcome is unknown/],
      [{ drop: true }, /outcome is unknown/],
    ];
    for (const [reply, expected] of cases) {
      const result = await client.call("message", { reply });
      expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(expected)]);
      expect(textOf(result)).not.toContain(TOKEN);
    }
    expect(gateway.calls).toHaveLength(cases.length);
  });

  test("shows signs of life while it runs, and can be cancelled", async ({ home }) => {
    const gateway = await fakeGateway(home);
    const client = await expose(home, gateway.env);
    const reply = { hang: true };
    expect(await client.text("browser", { reply }, { onprogress: () => gateway.last().finish() })).toBe("done");

    const cancel = new AbortController();
    const cancelled = client.call("browser", { reply }, { signal: cancel.signal });
    await until(() => gateway.calls.length === 2);
    cancel.abort();
    await expect(cancelled).rejects.toThrow();
    await until(() => gateway.last().closed);
  });
});

describe.concurrent("over HTTP", () => {
  test("expose --port takes its own token, not the gateway's", async ({ home }) => {
    const hub = await home.serve({ command: "expose", env: (await fakeGateway(home)).env });
    for (const era of ["legacy", "modern"]) {
      const client = await hub.connect({ era });
      expect(await client.names()).toEqual(SEVEN);
      expect(await client.text("pdf")).toBe("done");
    }
    await expect(hub.connect({ token: TOKEN })).rejects.toThrow();
  });

  test("serve offers OpenClaw's tools beside other servers, under the hub's filters", async ({ home }) => {
    const { origin } = await fakeGateway(home);
    const gateway = { transport: "openclaw", url: origin, apiKey: TOKEN };
    home.configure({
      openclaw: { ...gateway, toolFilter: { include: ["web_*"] } },
      slip: { ...gateway, tool: ["pdf"] },
      other: local(home),
    });
    const client = await (await home.serve()).connect();
    await until(async () => (await client.names()).some((name) => name.startsWith("other__")));
    const names = (await client.names()).filter((name) => !name.startsWith("other__"));
    expect(names).toEqual(["openclaw__web_fetch", "openclaw__web_search"]);
    expect(await client.text("openclaw__web_fetch")).toBe("done");
    await expect(client.call("openclaw__message")).rejects.toThrow(/no tool/);
    expect((await home.status("slip")).error).toMatch(/looks like a restriction/);
  });

  test("a hub that is pointed at itself says so", async ({ home }) => {
    const port = await freePort();
    home.configure({
      byUrl: { url: `http://localhost:${port}/mcp`, apiKey: home.token },
      asGateway: { transport: "openclaw", url: `http://127.0.0.1:${port}`, apiKey: home.token },
      byCommand: { command: process.execPath, args: [BIN, "serve", "--stdio"] },
    });
    const hub = await home.serve({ args: ["--port", `${port}`] });
    for (const name of ["byUrl", "asGateway", "byCommand"]) {
      await expect.poll(async () => (await home.status(name)).error).toMatch(/this hub itself, which would loop/);
    }
    expect(await (await hub.connect()).names()).toEqual([]);
  });
});

describe.concurrent("setup --node", () => {
  const written = (home) => readFileSync(home.hostConfig, "utf8");
  const serversOf = (home) => JSON5.parse(written(home)).nodeHost.mcp.servers;

  test("adds one entry that starts the hub, and keeps what the user wrote", async ({ home }) => {
    home.configure({ mine: local(home) });
    save(home.hostConfig, '// My node\n{ nodeHost: { mcp: { servers: { theirs: { url: "${URL}" } } } } }');
    expect((await home.run("setup", "--node")).code).toBe(0);
    const { theirs, clawspan } = serversOf(home);
    expect([theirs, written(home).split("\n")[0]]).toEqual([{ url: "${URL}" }, "// My node"]);
    const env = { HOME: home.file("of-a-service"), ...clawspan.env };
    const client = await home.overStdio({ args: clawspan.args.slice(1), env });
    expect(await client.text("mine__echo", { text: "hi" })).toBe("hi");

    const edited = { ...clawspan, requestTimeoutMs: 9000, env: { ...clawspan.env, KEY: "k" } };
    save(home.hostConfig, { nodeHost: { mcp: { servers: { clawspan: { ...edited, command: "/old/node" } } } } });
    await home.run("setup", "--node");
    expect(serversOf(home)).toEqual({ clawspan: edited });
  });

  test("leaves another entry of its name, a broken config and a read-only one as they are", async ({ home }) => {
    for (const [text, mode, code, expected] of [
      ['{ nodeHost: { mcp: { servers: { clawspan: { command: "x" } } } } }', 0o600, 2, /of its own/],
      ["{ nodeHost: ", 0o600, 2, /does not parse/],
      ["{}", 0o400, 1, /read-only. Merge this.*"nodeHost"/s],
    ]) {
      chmodSync(save(home.hostConfig, text), mode);
      const outcome = await home.run("setup", "--node");
      expect([outcome.code, outcome.stdout + outcome.stderr]).toEqual([code, expect.stringMatching(expected)]);
      expect(written(home)).toBe(text);
    }
  });
});
