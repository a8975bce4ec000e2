import { readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { filesystem, fixture, ROOT, run, save, until } from "../support/basics.ts";
import { actionsOf, parsed, text } from "../support/configs.ts";
import { Gateway } from "../support/gateway.ts";
import { startTelegram } from "../support/telegram.ts";

// A user's way from `npm install -g` to tools, and back out. The tests share one gateway, and each starts where the one
// before it ended. With INSTALL_FROM=git, the package comes from this checkout's last commit in the place of a tarball.
// That fetches the build tools from the registry and takes minutes, so it is run by hand, before a release.

const FROM_GIT = process.env.INSTALL_FROM === "git";

const SECRET = "a-secret-in-dotenv";
const ADOPTED = ["my.notes", "web"];
const OWNER = 101;
const telegram = await startTelegram();

let gateway = null;
let web = null;
let mcp = null;
let names = null;

async function json(...args) {
  const { code, stdout, stderr } = await gateway.clawspan("--json", ...args);
  expect(code, stdout + stderr).toBe(0);
  return JSON.parse(stdout);
}

const mcpTools = ({ tools }) => tools.filter((name) => name.includes("__")).sort();

async function facades(...keys) {
  const ready = (key) => /facade/.test(gateway.config.mcp.servers[key]?.url) && gateway.config.mcp.servers[key].headers;
  await until(() => keys.every(ready), "the facades");
  // This waits for their first lists, which a turn does only for a few seconds.
  for (const key of keys) await json("tools", key);
  await gateway.applied();
}

/** A call that the owner has to approve on Telegram, where a reload of plugins has restarted the channel. */
async function approvesOnTelegram() {
  save(gateway.ownFile, { servers: { careful: { url: web.url, approval: "always" } } });
  await facades("careful");
  const { prompt, played } = gateway.model.script(["careful__echo", { text: "approved" }]);
  const start = telegram.send(OWNER, prompt);
  telegram.press(OWNER, await telegram.message(OWNER, /Allow the tool|Done/, start), "Allow once");
  expect((await played).results).toEqual([expect.stringContaining("approved")]);
  await telegram.message(OWNER, /Done/, start);
  await json("remove", "careful");
  await gateway.hasEntries(...Object.keys(mcp.servers));
}

/** Installs the package outside the checkout, and makes it the `clawspan` of the gateway's home. */
async function installGlobally() {
  const { home, env } = gateway;
  const npm = async (args, options) => {
    const { code, stdout, stderr } = await run("npm", args, options);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const pack = () => npm(["pack", "--ignore-scripts", "--silent", "--pack-destination", home], { env, cwd: ROOT });
  const source = FROM_GIT ? `git+${pathToFileURL(ROOT)}` : join(home, await pack());
  await npm(["install", "-g", "--prefix", join(home, "npm"), source], { env: FROM_GIT ? process.env : env, cwd: home });
  env.PATH = join(home, "npm/bin") + delimiter + env.PATH;
  gateway.clawspan = (...args) => run("clawspan", args, { env, cwd: home });
}

beforeAll(async () => {
  web = await remoteServer();
  mcp = {
    servers: {
      "my.notes": { ...fixture(), env: { KEY: "${NOTES_KEY}" }, toolFilter: { exclude: ["crash"] } },
      stays: { ...fixture(), enabled: false },
      web: { url: web.url, transport: "streamable-http", headers: { Authorization: "Bearer ${NOTES_KEY}" } },
    },
  };
  const plugins = { allow: ["memory-core", "telegram"], slots: { memory: "none" } };
  gateway = await Gateway.create({
    mcp,
    plugins,
    tools: { toolSearch: false, deny: ["my-notes__fork", "web__l*"] },
    channels: { telegram: telegram.channel(OWNER) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
  });
  save(join(gateway.state, ".env"), `NOTES_KEY=${SECRET}\n`);
  await Promise.all([gateway.start(), installGlobally()]);
  names = mcpTools(await gateway.turn("before"));
}, 900_000);

afterAll(async () => {
  await gateway?.destroy();
  await Promise.all([web?.close(), telegram.close()]);
});

test("setup loads the plugin into a running gateway, and only offers adoption", async () => {
  const result = await json("setup");
  expect([result.gatewayRunning, result.needsRestart, result.adoption.applied]).toEqual([true, false, false]);
  expect(actionsOf(result.adoption)).toEqual({ "my.notes": "adopt", stays: "leave", web: "adopt" });
  expect(gateway.config.plugins.entries.clawspan).toEqual({ enabled: true, hooks: { allowConversationAccess: true } });
  expect(gateway.config.mcp).toEqual(mcp);
  expect(await gateway.say("/clawspan servers")).toContain("No servers are configured");
});

test("a question reaches the chat, with no restart", approvesOnTelegram);

test("a server that is added reaches an agent's next turn, and goes when it is removed", async () => {
  const note = save(join(gateway.home, "docs/note.txt"), "from install to a call");
  const { command, args } = filesystem(join(gateway.home, "docs"));
  await json("add", "files", "--", command, ...args);
  const { results } = await gateway.turn("added", ["files__read_text_file", { path: note }]);
  expect(results).toEqual([expect.stringContaining("from install to a call")]);
  // The hub came from a copy of the plugin that setup has had OpenClaw replace since.
  expect(await json("doctor", "files")).toMatchObject({ ok: true });
  await json("remove", "files");
  await gateway.hasEntries(...Object.keys(mcp.servers));
});

test("setup puts another build of the same version in the running hub's place", async () => {
  const dist = join(gateway.home, "npm/lib/node_modules/clawspan/dist");
  const rewrite = (file, from, to) => save(join(dist, file), text(join(dist, file)).replace(from, to));
  rewrite("attach.js", /[\da-f]{64}/g, "another build");
  for (const file of readdirSync(dist).filter((name) => name.endsWith(".js")))
    rewrite(file, "No servers are configured", "The new build has no servers");
  await json("setup");
  expect(await gateway.say("/clawspan servers")).toContain("The new build has no servers");
  await approvesOnTelegram();
});

test("adopted servers keep their tools' names, the deny rules and their references", async () => {
  await json("adopt", "--yes", "--share", "web");
  await facades(...ADOPTED);
  const turn = await gateway.turn(
    "adopted",
    ["my-notes__inspect", { env: true }],
    ["web__echo", { text: "via the hub" }],
  );
  expect(mcpTools(turn)).toEqual(names);
  expect(names).toEqual(expect.arrayContaining(["my-notes__echo", "web__fork"]));
  for (const hidden of ["my-notes__fork", "my-notes__crash", "web__large"]) expect(names).not.toContain(hidden);
  // The label stands only where the server has quoted the value itself.
  expect(turn.results.join()).not.toContain(SECRET);
  expect(turn.results).toEqual([expect.stringContaining("[NOTES_KEY]"), expect.stringContaining("via the hub")]);
  expect(web.received("tools/call").at(-1).headers.authorization).toBe(`Bearer ${SECRET}`);
  expect((await json("servers")).map(({ name, state }) => [name, state])).toEqual(
    ADOPTED.map((name) => [name, "connected"]),
  );
  expect(parsed(gateway.ownFile).servers["my.notes"].env).toEqual({ KEY: "${NOTES_KEY}" });
  const files = [gateway.configFile, gateway.ownFile, join(gateway.state, "clawspan/adopted.json")];
  expect(files.map(text).join()).not.toContain(SECRET);
});

test("eject gives back the same config, and OpenClaw runs the servers again", async () => {
  await json("eject", "--yes");
  await gateway.applied();
  const turn = await gateway.turn("ejected", ["my-notes__echo", { text: "direct" }]);
  expect([mcpTools(turn), turn.results]).toEqual([names, [expect.stringContaining("direct")]]);
  expect(JSON.stringify(gateway.config.mcp)).toBe(JSON.stringify(mcp));
  expect(await json("servers")).toEqual([]);
});

test("setup runs from inside OpenClaw, and eject still works after an uninstall", async () => {
  await json("add", "extra", web.url);
  const { stdout, stderr } = await gateway.openclaw("clawspan", "setup", "--yes");
  expect([stdout, stderr]).toEqual([
    expect.stringContaining("Adopted 2 servers"),
    expect.not.stringContaining("Installing"),
  ]);
  await facades(...ADOPTED, "extra");
  expect((await gateway.openclaw("plugins", "uninstall", "clawspan", "--force")).code).toBe(0);
  expect(actionsOf(await json("eject", "--yes"))).toEqual({ "my.notes": "restore", web: "restore", extra: "clear" });
  await gateway.applied();
  expect(mcpTools(await gateway.turn("uninstalled"))).toEqual(names);
  expect(JSON.stringify(gateway.config.mcp)).toBe(JSON.stringify(mcp));
  expect(parsed(gateway.ownFile)).toEqual({ servers: { extra: { url: web.url } } });
});
