import { hash } from "node:crypto";
import { readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { filesystem, fixture, ROOT, run, save, until } from "../support/basics.ts";
import { sharedBrowser } from "../support/browser.ts";
import { actionsOf, parsed, text } from "../support/configs.ts";
import { Gateway } from "../support/gateway.ts";
import { startTelegram } from "../support/telegram.ts";
import { test } from "../support/test.ts";

// A user's way from `npm install -g` to tools, and back out. The tests share one gateway, and each starts where the one
// before it ended. With INSTALL_FROM=git, the package comes from this checkout's last commit in the place of a tarball.
// That fetches the build tools from the registry and takes minutes, so it is run by hand, before a release.

const FROM_GIT = process.env.INSTALL_FROM === "git";

const SECRET = "a-secret-in-dotenv";
const ADOPTED = ["my.notes", "web"];
const OWNER = 101;
/** For a test that runs OpenClaw's command several times, each of which takes a minute on a busy machine. */
const LONG = { timeout: 900_000 };
const telegram = await startTelegram();
const open = await sharedBrowser();
/** So many that taking their entries out more than halves OpenClaw's config. */
const MANY = Array.from({ length: 20 }, (_, at) => `extra${at}`);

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

async function npm(args, options) {
  const { code, stdout, stderr } = await run("npm", args, options);
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

async function pack() {
  const { home, env } = gateway;
  return join(
    home,
    await npm(["pack", "--ignore-scripts", "--silent", "--pack-destination", home], { env, cwd: ROOT }),
  );
}

/** Installs the package outside the checkout, and makes it the `clawspan` of the gateway's home. */
async function installGlobally() {
  const { home, env } = gateway;
  const source = FROM_GIT ? `git+${pathToFileURL(ROOT)}` : await pack();
  await npm(["install", "-g", "--prefix", join(home, "npm"), source], { env: FROM_GIT ? process.env : env, cwd: home });
  env.PATH = join(home, "npm/bin") + delimiter + env.PATH;
  gateway.clawspan = (...args) => run("clawspan", args, { env, cwd: home });
}

const installed = (...path) => join(gateway.home, "npm/lib/node_modules/clawspan", ...path);

/** Makes the installed package another build, with one text changed. */
function rebuild(from, to) {
  const rewrite = (file, from, to) => save(installed(file), text(installed(file)).replaceAll(from, to));
  const code = readdirSync(installed("dist")).filter((name) => name.endsWith(".js"));
  rewrite("dist/attach.js", /[\da-f]{64}/g, hash("sha256", to));
  for (const file of ["package.json", ...code.map((name) => `dist/${name}`)]) rewrite(file, from, to);
}

/** OpenClaw's config is as it was before `setup`, and its servers run as they did. */
async function isAsBefore(session) {
  await gateway.applied();
  expect(mcpTools(await gateway.turn(session))).toEqual(names);
  expect(JSON.stringify(gateway.config.mcp)).toBe(JSON.stringify(mcp));
  expect(text(gateway.configFile)).not.toMatch(/"clawspan"|facade/);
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
  // Only the load before the grant lacks it.
  expect(gateway.log.match(/allowConversationAccess is off/g)).toHaveLength(1);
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

test("setup puts another build of the same version in the running hub's place", LONG, async () => {
  rebuild("No servers are configured", "The new build has no servers");
  await json("setup");
  expect(await gateway.say("/clawspan servers")).toContain("The new build has no servers");
  await approvesOnTelegram();
});

test("OpenClaw's own update does not look for the plugin at npm, even where 0.1.0 installed it", LONG, async () => {
  const archivePath = await pack();
  await gateway.client.request(
    "plugins.install",
    { source: "npm-pack", archivePath, mode: "update" },
    { timeoutMs: null },
  );
  await json("setup");
  const { code, stdout } = await gateway.openclaw("plugins", "update", "--all", "--dry-run");
  expect([code, stdout]).toEqual([0, expect.stringContaining('Skipping "clawspan"')]);
  expect(readdirSync(join(gateway.state, "npm/projects"))).toEqual([]);
  expect(await gateway.say("/clawspan servers")).toContain("The new build has no servers");
});

test(
  "the shell, chat, the console and doctor name a newer version, until setup has loaded it",
  LONG,
  async ({ home }) => {
    const { version } = parsed(installed("package.json"));
    rebuild(version, "9.0.0");
    const notice = `Clawspan 9.0.0 is installed, but the gateway still runs ${version}. In a shell there, run "clawspan setup".`;
    for (const line of ["inbox", "token list"])
      expect((await gateway.clawspan(...line.split(" "))).stderr).toBe(`${notice}\n`);
    for (const line of ["/clawspan inbox", "/clawspan logs nothing"]) expect(await gateway.say(line)).toContain(notice);
    expect((await json("doctor")).warnings).toContain(notice);
    const [link] = /http\S+/.exec((await gateway.clawspan("console")).stdout);
    await (await open(home, link)).shows(notice);

    let inTurn = null;
    await gateway.turn("busy", async () => (inTurn = await gateway.clawspan("setup")));
    expect(inTurn).toMatchObject({ code: 1, stderr: expect.stringContaining("while an agent is in a turn") });
    for (const said of [(await gateway.clawspan("inbox")).stderr, await gateway.say("/clawspan inbox")])
      expect(said).toContain(`still runs ${version}. Restart it: "openclaw gateway restart".`);

    const { stderr } = await gateway.clawspan("setup");
    expect(stderr + (await gateway.clawspan("inbox")).stderr + (await gateway.say("/clawspan doctor"))).not.toContain(
      "still runs",
    );
  },
);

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

test("setup runs from inside OpenClaw, and uninstall undoes it in one run", LONG, async () => {
  const { stdout, stderr } = await gateway.openclaw("clawspan", "setup", "--yes");
  expect([stdout, stderr]).toEqual([
    expect.stringContaining("Adopted 2 servers"),
    expect.not.stringContaining("Installing"),
  ]);
  const inBlock = { url: web.url, apiKey: "${NOTES_KEY}" };
  await facades(...ADOPTED);
  gateway.edit(({ plugins }) => Object.assign(plugins.entries.clawspan, { config: { servers: { inBlock } } }));
  const { servers, ...settings } = parsed(gateway.ownFile);
  save(gateway.ownFile, {
    ...settings,
    servers: { ...servers, ...Object.fromEntries(MANY.map((name) => [name, { url: web.url }])) },
  });
  await gateway.hasEntries(...Object.keys(mcp.servers), ...MANY, "inBlock");
  const size = text(gateway.configFile).length;
  const result = await json("uninstall", "--yes");
  expect([result.stateDeleted, actionsOf(result)]).toMatchObject([
    false,
    { web: "restore", extra0: "clear", inBlock: "clear" },
  ]);
  expect(text(gateway.configFile).length).toBeLessThan(size / 2);
  await isAsBefore("uninstalled");
  expect(Object.keys(parsed(gateway.ownFile).servers)).toEqual([...MANY, "inBlock"]);
  expect(parsed(gateway.ownFile).servers.inBlock).toEqual(inBlock);
});

test("uninstall needs no gateway, and the next start keeps what it did", LONG, async () => {
  await gateway.stop();
  const entry = (name) => ({
    url: `http://127.0.0.1:${gateway.port}/clawspan/facade/${name}`,
    headers: { Authorization: "x".repeat(200) },
  });
  gateway.edit(({ mcp }) => Object.assign(mcp.servers, Object.fromEntries(MANY.map((name) => [name, entry(name)]))));
  await json("setup", "--yes");
  expect(actionsOf(await json("uninstall", "--yes"))).toMatchObject({ web: "restore", extra19: "clear" });
  await gateway.start();
  await isAsBefore("started again");
  expect(gateway.log).not.toMatch(/anomaly|restored/i);
});
