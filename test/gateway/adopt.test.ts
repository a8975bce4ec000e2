import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { fixture, save, until } from "../support/basics.ts";
import { actionsOf, parsed, text } from "../support/configs.ts";
import { Gateway } from "../support/gateway.ts";

// The tests share one gateway, and each starts where the one before it ended.

const SECRET = "a-secret-in-dotenv";
const ADOPTED = ["my.notes", "web"];
let gateway = null;
let web = null;
let mcp = null;
let names = null;

async function json(...args) {
  const { code, stdout, stderr } = await gateway.clawspan(...args, "--json");
  expect(code, stdout + stderr).toBe(0);
  return JSON.parse(stdout);
}

const mcpTools = ({ tools }) => tools.filter((name) => name.includes("__")).sort();

async function facades(...keys) {
  const ready = (key) => /facade/.test(gateway.config.mcp.servers[key]?.url) && gateway.config.mcp.servers[key].headers;
  await until(() => keys.every(ready), "the facades");
  await gateway.applied();
}

beforeAll(async () => {
  web = await remoteServer();
  mcp = {
    servers: {
      "my.notes": { ...fixture(), env: { KEY: "${NOTES_KEY}" }, toolFilter: { exclude: ["crash"], include: [] } },
      stays: { ...fixture(), enabled: false },
      web: { url: web.url, transport: "streamable-http", headers: { Authorization: "Bearer ${NOTES_KEY}" } },
    },
  };
  gateway = await Gateway.create({ mcp, tools: { toolSearch: false, deny: ["my-notes__fork", "web__l*"] } });
  save(join(gateway.state, ".env"), `NOTES_KEY=${SECRET}\n`);
  await gateway.start();
  names = mcpTools(await gateway.turn("before"));
});

afterAll(async () => {
  await gateway?.destroy();
  await web?.close();
});

test("setup loads the plugin into a running gateway, and only offers adoption", async () => {
  const result = await json("setup");
  expect([result.gatewayRunning, result.adoption.applied]).toEqual([true, false]);
  expect(actionsOf(result.adoption)).toEqual({ "my.notes": "adopt", stays: "leave", web: "adopt" });
  expect(gateway.config.plugins.entries.clawspan).toEqual({ enabled: true, hooks: { allowConversationAccess: true } });
  expect(gateway.config.mcp).toEqual(mcp);
  expect(await gateway.say("/clawspan servers")).toContain("No servers are configured");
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
  expect(turn.results).toEqual([expect.stringContaining(SECRET), expect.stringContaining("via the hub")]);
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
