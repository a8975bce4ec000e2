import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort, save } from "../support/basics.ts";
import { sharedBrowser } from "../support/browser.ts";
import { parsed } from "../support/configs.ts";
import { card, PHONE, says } from "../support/console.ts";
import { needSandbox } from "../support/debian.ts";
import { mcpRegistry, packaged, secretInput, serverJson } from "../support/mcp-registry.ts";
import { httpsProxy } from "../support/nginx.ts";
import { notesServer, npmRegistry } from "../support/registry.ts";
import { startTelegram } from "../support/telegram.ts";
import { sharedGateway, unwrap } from "./shared.ts";

// One server from start to end, by an owner who has only Telegram and a phone's browser. The tests follow one another.

const [OWNER, WORK_GROUP] = [101, -1001];
const KEY = `phone-${randomUUID()}`;
const NAME = "io.github.ann/notes-mcp";

needSandbox();
const open = await sharedBrowser();
const telegram = await startTelegram();
const notes = packaged("npm", "@acme/notes", { environmentVariables: [secretInput("API_KEY")] });
const registry = await mcpRegistry({ servers: [serverJson(NAME, "Keeps your notebook", notes)], count: 300 });
const proxyPort = await freePort();
const kept = [telegram, registry];
afterAll(() => Promise.all(kept.map((each) => each.close())));

const keep = (thing) => kept.push(thing) && thing;
let npm = null;
const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
    tools: { toolSearch: false },
    bindings: [
      { agentId: "work", match: { channel: "telegram", peer: { kind: "group", id: `${WORK_GROUP}` } } },
      { agentId: "main", match: { channel: "telegram" } },
    ],
  },
  async (gateway) => {
    const home = { keep, env: {}, file: (name) => join(gateway.home, name) };
    npm = await npmRegistry(home);
    npm.publish("@acme/notes", "1.0.0");
    await httpsProxy(home, proxyPort, `location / { proxy_pass http://127.0.0.1:${gateway.port}; }`);
    save(gateway.ownFile, { servers: {}, registry: registry.url });
    gateway.edit((config) => {
      config.plugins.allow.push("telegram");
      config.gateway.publicOrigin = `https://hub.test:${proxyPort}`;
      config.agents.entries = { main: { default: true }, work: {} };
    });
  },
);
beforeAll(telegram.ready);

const reply = (line, wanted) => telegram.message(OWNER, wanted, telegram.send(OWNER, line));
const shownToModel = [];
let page = null;

async function turn(chat, ...steps) {
  const { prompt, played } = gateway.model.script(...steps, `Over: ${shownToModel.length}`);
  const over = telegram.message(chat, RegExp(`Over: ${shownToModel.length}$`), telegram.send(OWNER, prompt, chat));
  const { tools, results, latest } = await played;
  await over;
  shownToModel.push(latest);
  return { tools, results: results.map(unwrap) };
}

test("the owner finds a server, gives it a key in a masked field, adds it and uses it", async () => {
  const found = await reply("/clawspan find a notebook", /notes-mcp/);
  expect(found.text).toMatch(/ann.*local.*API_KEY/s);
  const asked = await reply(`/clawspan add ${NAME}`, /It runs/);
  expect(asked.text).toMatch(/npx -y @acme\/notes@1\.0\.0.*It is confined.*once you have set it/s);
  expect(npm.requests).toEqual([]);

  const [link] = /https:\S+secret=\w+/.exec((await telegram.message(OWNER, /secret=/, asked.id - 1)).text);
  page = await open({ keep }, link, { ...PHONE, ignoreHTTPSErrors: true });
  const masked = page.getByLabel(/^Key /);
  expect(await masked.getAttribute("type")).toBe("password");
  await masked.fill(KEY);
  await page.button("Save key").tap();
  await page.shows(/^Stored /);

  telegram.press(OWNER, asked, "Add it");
  await telegram.message(OWNER, /notes was added.*it works.*Agents have the tools now/s, asked.id);
  const { results } = await turn(OWNER, ["notes__about"]);
  // The server tells all its variables, and a stored value is replaced by its name.
  expect(JSON.parse(results[0]).env.API_KEY).toBe(`[${new URL(link).hash.split("secret=")[1]}]`);
});

test("they limit it to one agent", async () => {
  await reply("/clawspan set notes agents=work", /Changed agents of notes/);
  expect((await turn(OWNER)).tools).not.toContain("notes__about");
  expect((await turn(WORK_GROUP, ["notes__about"])).results[0]).toContain('"version":"1.0.0"');
});

test("they change an option in the console, and with the command that an error gives", async () => {
  await page.view("Servers");
  await card(page, "notes").getByRole("link", { name: "Options" }).tap();
  await page.getByLabel("Other options").fill("requestTimeoutMs=1000");
  await page.button("Save").tap();
  await says(card(page, "notes"), "requestTimeoutMs=1000");

  const { results } = await turn(WORK_GROUP, ["notes__wait", { file: "never" }]);
  const [, advised] = /`(\/clawspan set [^`]+)`/.exec(results[0]);
  await reply(advised, /Changed requestTimeoutMs/);
  expect(parsed(gateway.ownFile).servers.notes.requestTimeoutMs).toBe(2000);
});

test("they move it to a new version, and are told which tools that changed", async () => {
  npm.publish("@acme/notes", "1.1.0", { files: { "main.js": notesServer("1.1.0", ["erase"]) } });
  const pinned = await reply("/clawspan update notes", /1\.0\.0 is the newest that its entry allows/);
  const sent = telegram.send(OWNER, /`(\/clawspan set [^`]+)`/.exec(pinned.text)[1]);
  const told = await telegram.message(OWNER, /The tools of notes have changed/, sent);
  expect(told.text).toMatch(/added: "erase".*"about": Its description now reads "1\.1\.0"/s);
});

test("they remove it, and the key is in no chat, model request, log or file", async () => {
  await reply("/clawspan remove notes", /Removed notes/);
  await gateway.hasEntries();
  expect((await turn(WORK_GROUP)).tools).not.toContain("notes__about");

  const files = readdirSync(gateway.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const holding = (text) => files.filter((file) => readFileSync(file).includes(text));
  expect(
    holding("notes__about").filter((file) => file.includes("/agents/")),
    "the transcripts",
  ).not.toEqual([]);
  expect(holding(KEY)).toEqual([]);
  const chats = [OWNER, WORK_GROUP].map(telegram.messages);
  expect(JSON.stringify([chats, shownToModel, gateway.log, await page.content()])).not.toContain(KEY);
  expect(page.faults).toEqual([]);
});
