import { cpSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { afterAll, beforeAll, describe, expect } from "vitest";
import { BIN, everything, freePort, httpServer, processes, ROOT, run, save, textOf, until } from "../support/basics.ts";
import { CHROMIUM_FLAGS, chromium } from "../support/chromium.ts";
import { Gateway } from "../support/gateway.ts";
import { realProvider } from "../support/providers.ts";
import { signIn } from "../support/sign-in.ts";
import { startTelegram } from "../support/telegram.ts";
import { test } from "../support/test.ts";
import { pairMac, published, runNode } from "./nodes.ts";
import { SANDBOX_PLUGIN, sharedGateway } from "./shared.ts";

const SEVEN = ["browser", "canvas", "message", "pdf", "sessions_send", "web_fetch", "web_search"];
const INSPECTOR = join(ROOT, "node_modules/@modelcontextprotocol/inspector-cli/build");
const PAGE = "<!doctype html><title>Tides</title><p>High water is at a quarter past nine.</p>";
const USER = 4242;
const pdfOf = (words) => `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>endobj
4 0 obj<</Length ${words.length + 27}>>stream
BT /F 9 Tf 9 50 Td (${words}) Tj ET
endstream endobj
5 0 obj<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>endobj
trailer<</Root 1 0 R>>
%%EOF`;

const telegram = await startTelegram();
// One page, and the search API of Ollama, whose provider OpenClaw bundles.
const site = await httpServer(async (request, response) => {
  if (request.method === "GET") return void response.writeHead(200, { "content-type": "text/html" }).end(PAGE);
  const { query } = await json(request);
  const results = [{ title: "Tides", url: site.origin, content: `All about ${query}` }];
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ results }));
});
const ssrfPolicy = { allowedHostnames: ["127.0.0.1"] };
const gateway = await Gateway.create({
  channels: { telegram: telegram.channel(USER) },
  tools: { web: { fetch: { ssrfPolicy }, search: { provider: "ollama" } } },
  browser: {
    headless: true,
    executablePath: chromium(),
    extraArgs: CHROMIUM_FLAGS,
    ssrfPolicy,
    profiles: { openclaw: { cdpPort: await freePort() } },
  },
});
/** As a user of `openclaw-tools-mcp` has them. */
const env = { OPENCLAW_GATEWAY_URL: `http://127.0.0.1:${gateway.port}`, OPENCLAW_GATEWAY_TOKEN: gateway.token };

beforeAll(async () => {
  const plugin = join(gateway.home, "probe");
  cpSync(join(import.meta.dirname, "expose-plugin"), plugin, { recursive: true });
  gateway.edit((config) => {
    const ollama = { enabled: true, config: { webSearch: { baseUrl: site.origin } } };
    config.plugins = {
      allow: ["probe", "ollama", "browser", "canvas", "telegram"],
      slots: { memory: "none" },
      load: { paths: [plugin] },
      entries: { probe: { enabled: true }, ollama },
    };
  });
  await gateway.start();
});

afterAll(async () => {
  await gateway.destroy();
  await Promise.all([site.close(), telegram.close()]);
});

const expose = (home, more, options) => home.overStdio({ args: ["expose"], env: { ...env, ...more }, ...options });
const toolOf = async (client, name) =>
  (await client.listTools(undefined, { cacheMode: "bypass" })).tools.find((tool) => tool.name === name);
/** The gateway's schema of `browser` has dozens of arguments that the built-in one lacks. */
const hasTrueSchemas = async (client) => "snapshotFormat" in (await toolOf(client, "browser")).inputSchema.properties;

async function failure(client, name, args) {
  const result = await client.call(name, args);
  expect(result.isError).toBe(true);
  return textOf(result);
}

const CLIENTS = {
  async "SDK v1"(home) {
    const client = home.keep(new ClientV1({ name: "test", version: "1" }));
    const command = { command: process.execPath, args: [BIN, "expose"], cwd: home.folder, stderr: "ignore" };
    await client.connect(new StdioV1({ ...command, env: { ...home.env, ...env } }));
    return client;
  },
  "SDK v2": (home) => expose(home),
  "SDK v2 in the 2026 era": (home) => expose(home, {}, { era: "modern" }),
  "the Inspector's CLI"(home) {
    const inspect = async (...args) => {
      const line = [join(INSPECTOR, "cli.js"), "--cli", process.execPath, BIN, "expose", "--method", ...args];
      // It looks for its own package.json from the current folder.
      const { stdout, stderr } = await run(process.execPath, line, { cwd: INSPECTOR, env: { ...home.env, ...env } });
      return stdout ? JSON.parse(stdout) : expect.fail(stderr);
    };
    return {
      listTools: () => inspect("tools/list"),
      callTool: ({ name, arguments: { url } }) =>
        inspect("tools/call", "--tool-name", name, "--tool-arg", `url=${url}`),
    };
  },
};

describe("expose, on a gateway without the plugin", () => {
  test.for(Object.keys(CLIENTS))("%s lists the seven tools and fetches a page", async (name, { home }) => {
    const client = await CLIENTS[name](home);
    expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(SEVEN);
    const page = await client.callTool({ name: "web_fetch", arguments: { url: site.origin } });
    expect(textOf(page)).toContain("High water is at a quarter past nine.");
    expect(page.structuredContent).toMatchObject({ status: 200 });
  });

  test("message delivers to Telegram, and web_search reaches its provider", async ({ home }) => {
    const client = await expose(home);
    const args = { action: "send", channel: "telegram", target: `${USER}`, message: "Grüße from outside" };
    expect((await client.call("message", args)).isError).toBeUndefined();
    expect(telegram.messages(USER).map(({ text }) => text)).toEqual([args.message]);
    expect(await client.text("web_search", { query: "neap tides" })).toContain("All about neap tides");
  });

  test("browser returns Chromium's screenshot as an image", async ({ home }) => {
    const client = await expose(home);
    // On a busy machine the gateway stops waiting for Chromium before it is up.
    await expect
      .poll(() => client.call("browser", { action: "start" }), { timeout: 180_000 })
      .not.toHaveProperty("isError");
    const opened = await client.call("browser", { action: "open", targetUrl: site.origin });
    expect(opened.isError, textOf(opened)).toBeUndefined();
    const { targetId } = opened._meta["clawspan/details"];
    const shot = await client.call("browser", { action: "screenshot", targetId });
    const { data, mimeType } = shot.content.find((block) => block.type === "image");
    const png = Buffer.from(data, "base64");
    expect([mimeType, png.toString("latin1", 1, 4)]).toEqual(["image/png", "PNG"]);
    expect(png.readUInt32BE(16)).toBeGreaterThan(300);
    // The scripted model takes images, so the gateway itself sent only that model's description.
    expect(shot._meta["clawspan/details"].vision).toMatchObject({ model: "scripted" });
    await client.call("browser", { action: "stop" });
  }, 300_000);

  test("a plugin's tool works by name alone, and from a custom file", async ({ home }) => {
    const byName = await expose(home, { OPENCLAW_MCP_TOOLS: "probe_echo,sessions_history" });
    await expect
      .poll(() => toolOf(byName, "probe_echo"))
      .toMatchObject({
        description: "Repeats its arguments.",
        inputSchema: { properties: { word: { maxLength: 40 }, sessionKey: { type: "string" } }, required: ["word"] },
      });
    const parameters = { type: "object", properties: { word: { type: "string" } } };
    save(home.file("echo.json"), { name: "probe_echo", description: "Mine.", parameters });
    const fromFile = await expose(home, { OPENCLAW_MCP_CUSTOM_TOOLS: "echo.json" });
    expect((await toolOf(fromFile, "probe_echo")).description).toBe("Mine.");
    for (const client of [byName, fromFile]) {
      const result = await client.call("probe_echo", { word: "hi", sessionKey: "agent:main:side" });
      expect(textOf(result)).toBe("hi");
      expect(result._meta["clawspan/details"]).toEqual({ args: { word: "hi" }, sessionKey: "agent:main:side" });
    }
    // Only the gateway's schema tells that this tool has a sessionKey of its own.
    expect(await failure(byName, "sessions_history", { sessionKey: "nowhere" })).toContain("not found: nowhere");
  });

  test("the gateway's refusals say what to do", async ({ home }) => {
    const client = await expose(home, { OPENCLAW_MCP_TOOLS: `${SEVEN},probe_echo,sessions_spawn` });
    expect(await failure(client, "sessions_send", { message: "x" })).toContain(
      'gateway: { tools: { allow: ["sessions_send"] } }',
    );
    // The route that tells the schemas would run this one.
    expect(await failure(client, "sessions_spawn", { task: "x" })).toMatch(/HTTP 404/);
    expect(await failure(client, "pdf", { pdf: site.origin })).toMatch(
      /404.*only with the Clawspan plugin.*clawspan setup/,
    );
    expect(await failure(client, "web_fetch")).toMatch(/400 \(url required\)/);
    expect(await failure(client, "probe_echo", { word: "forbidden" })).toMatch(/403 \(not that word\)/);
    expect(await failure(client, "probe_echo", { word: "x".repeat(2 ** 21) })).toMatch(/limit of 2 MB/);
    // No Mac is paired yet.
    expect(await failure(client, "canvas", { action: "hide" })).toMatch(/500.*openclaw logs.*"tools-invoke"/);
    await until(() => /tools-invoke.*macOS node/.test(gateway.log), "the cause in the gateway's log");

    const stranger = await expose(home, { OPENCLAW_GATEWAY_TOKEN: "not-the-token" });
    expect(await failure(stranger, "web_fetch")).toMatch(/401.*OPENCLAW_GATEWAY_TOKEN/);
  });

  test("canvas sends its command to a paired Mac", async ({ home }) => {
    const mac = home.keep(await pairMac(gateway));
    const shown = await (await expose(home)).call("canvas", { action: "present", url: site.origin });
    expect(shown.structuredContent).toMatchObject({ ok: true, url: site.origin });
    expect(mac.commands).toEqual([["canvas.present", { url: site.origin }]]);
  });

  test("it outlives the gateway, and then sessions_send reaches another session", async ({ home }) => {
    // This one is given neither the port nor the token.
    const found = { args: ["expose"], env: { OPENCLAW_CONFIG_PATH: gateway.configFile } };
    const client = await home.overStdio(found);
    await until(() => hasTrueSchemas(client));

    await gateway.stop("SIGKILL");
    expect(await failure(client, "web_fetch", { url: site.origin })).toContain("openclaw gateway status");
    const fromStore = await expose(home, { OPENCLAW_MCP_TOOLS: "browser" });
    const fresh = await expose(home, { CLAWSPAN_HOME: home.file("empty") });
    expect(await Promise.all([client, fromStore, fresh].map(hasTrueSchemas))).toEqual([true, true, false]);

    await gateway.start();
    expect(await client.text("web_fetch", { url: `${site.origin}/again` })).toContain("High water");
    // The line that the error gives is enough, with no restart.
    gateway.edit((config) => {
      config.gateway.tools = { allow: ["sessions_send"] };
    });
    await gateway.applied();
    await gateway.say("Hello", "other");
    const { prompt, played } = gateway.model.script();
    const sent = await client.inspect("sessions_send", { sessionKey: "agent:main:other", message: prompt });
    expect(sent).toMatchObject({ status: "ok", sessionKey: "agent:main:other", reply: "Done." });
    expect(JSON.stringify((await played).request.messages)).toContain("Hello");

    await until(() => hasTrueSchemas(fresh), "the late gateway's schemas", 60_000);
    await fresh.hears("tools/list_changed");
  }, 300_000);
});

describe("pdf, on a gateway with the plugin", async () => {
  const withPlugin = await sharedGateway({ tools: { web: { fetch: { ssrfPolicy } } } }, ({ home }) => {
    const probe = join(home, "probe");
    cpSync(join(import.meta.dirname, "expose-plugin"), probe, { recursive: true });
    withPlugin.edit(({ plugins, agents }) => {
      plugins.allow.push("document-extract", "probe", "box");
      plugins.load = { paths: [probe, SANDBOX_PLUGIN] };
      const sandbox = { mode: "all", backend: "local", workspaceAccess: "rw" };
      agents.defaults.pdfModel = { primary: "test/scripted" };
      agents.ownership = "explicit";
      agents.defaults.systemAgent = { agentId: "main" };
      agents.entries = {
        main: { workspace: join(home, "workspace") },
        denied: { tools: { deny: ["pdf"] } },
        // This lets the plugin's stand-in through, but not OpenClaw's tool.
        narrow: { tools: { allow: ["group:plugins"] } },
        confined: { workspace: join(home, "confined"), tools: { fs: { workspaceOnly: true } } },
        boxed: { workspace: join(home, "boxed"), sandbox, tools: { sandbox: { tools: { alsoAllow: ["pdf"] } } } },
      };
    });
  });
  const { completions } = withPlugin.model;
  const connect = (home) =>
    expose(home, {
      OPENCLAW_GATEWAY_URL: `http://127.0.0.1:${withPlugin.port}`,
      OPENCLAW_GATEWAY_TOKEN: withPlugin.token,
    });
  const pdfIn = (folder, words) => save(join(withPlugin.home, folder, "tides.pdf"), pdfOf(words));
  const as = (agent) => ({ sessionKey: `agent:${agent}:main` });

  test("the gateway's model reads a file and a URL", async ({ home }) => {
    const client = await connect(home);
    const served = home.keep(
      await httpServer((_, response) =>
        response.writeHead(200, { "content-type": "application/pdf" }).end(pdfOf("Low at three")),
      ),
    );
    const pdfs = [pdfIn("workspace", "High at nine"), `${served.origin}/low.pdf`];
    const result = await client.call("pdf", { pdfs, prompt: "When is the tide?" });
    expect(textOf(result)).toBe("A plain completion.");
    expect(result._meta["clawspan/details"]).toMatchObject({ model: "test/scripted" });
    expect(JSON.stringify(completions.at(-1))).toMatch(/High at nine.*Low at three.*When is the tide\?/);
    expect(await failure(client, "pdf")).toMatch(/500.*openclaw logs/);
    await until(() => /tools-invoke.*pdf required/.test(withPlugin.log), "the cause in the gateway's log");
  });

  test("it reaches no more than the session's agent may", async ({ home }) => {
    const client = await connect(home);
    const shared = pdfIn(".openclaw/media", "For any agent that is not confined");
    expect(await client.text("pdf", { pdf: shared })).toBe("A plain completion.");
    const before = completions.length;
    expect(await failure(client, "pdf", { pdf: pdfIn("private", "Not for agents") })).toMatch(/HTTP 500/);
    expect(await failure(client, "pdf", { pdf: shared, word: "forbidden" })).toMatch(/403 \(not that word\)/);
    expect(await failure(client, "pdf", { pdf: shared, ...as("denied") })).toMatch(/HTTP 404/);
    expect(await failure(client, "pdf", { pdf: shared, ...as("narrow") })).toContain("has no pdf tool");
    for (const agent of ["confined", "boxed"]) {
      expect(await failure(client, "pdf", { pdf: shared, ...as(agent) })).toMatch(/HTTP 500/);
    }
    expect(completions).toHaveLength(before);
    for (const agent of ["confined", "boxed"]) {
      pdfIn(agent, `Only for ${agent}`);
      expect(await client.text("pdf", { pdf: "tides.pdf", ...as(agent) })).toBe("A plain completion.");
      expect(JSON.stringify(completions.at(-1))).toContain(`Only for ${agent}`);
    }
  });

  test("gateway.tools.deny stops it, and agents keep OpenClaw's own tool", async ({ home }) => {
    const pdf = pdfIn("workspace", "High at nine");
    withPlugin.edit((config) => {
      config.gateway.tools = { deny: ["pdf"] };
    });
    await withPlugin.applied();
    expect(await failure(await connect(home), "pdf", { pdf })).toMatch(/404.*gateway\.tools\.deny/);
    expect((await withPlugin.turn("reader", ["pdf", { pdf }])).results[0]).toContain("A plain completion.");
    expect(withPlugin.log).not.toContain("name conflict");
  });
});

describe("setup --node", () => {
  test("an agent calls servers behind a paired node host, and a new one with OAuth needs no restart", async ({
    home,
  }) => {
    // Another machine's OpenClaw, which runs no gateway.
    const machine = await Gateway.create({ plugins: { enabled: false } });
    home.keep({ close: () => machine.destroy() });
    machine.edit((config) => {
      config.gateway.port = gateway.port;
    });
    const demo = everything(home.mark);
    save(machine.ownFile, { servers: { demo } });
    expect(await machine.clawspan("setup", "--node")).toMatchObject({ code: 0 });

    await runNode(home, machine, gateway);
    await published(gateway, "clawspan_demo__echo");
    const first = await gateway.turn("chat", ["clawspan_demo__echo", { message: "from afar" }]);
    expect(first.results[0]).toContain("Echo: from afar");
    expect(processes(home.mark)).toHaveLength(1);

    // A bare URL that needs sign-in. The node host could not have detected its transport, and has no OAuth.
    const { server } = home.keep(await realProvider());
    expect(await machine.clawspan("add", "late", server.url)).toMatchObject({ code: 0 });
    await published(gateway, "clawspan_late__sign_in");
    Object.assign(home.env, machine.env);
    expect(await signIn(home, "late")).toMatchObject({ code: 0 });
    await published(gateway, "clawspan_late__echo");
    const second = await gateway.turn("chat", ["clawspan_late__echo", { text: "just added" }]);
    expect(second.results[0]).toContain("just added");
    expect(server.users).toEqual(["ada"]);
  }, 300_000);
});
