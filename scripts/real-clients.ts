// Installs Claude Code, Codex and Gemini CLI from npm, and runs each against a mock model: through each kind of exported
// entry to a tool call, and from its own `mcp add` through `import`. Name clients or checks as arguments to run only those.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fixture, httpServer, run } from "../test/support/basics.ts";
import { Home } from "../test/support/hub.ts";
import { chosenAmong } from "./real-clients/chosen.ts";
import { CLIENTS } from "./real-clients/clients.ts";
import { CACHE, install } from "./real-clients/install.ts";
import { startModel } from "./real-clients/model.ts";

const RUN_MS = 120_000;

/** One client in a home of its own, whose model will call `tool`. */
async function inHome(home, id, tool, args) {
  const model = home.keep(await startModel(tool, args));
  const { bin, prepare, turn } = CLIENTS[id];
  const cwd = home.file("project");
  mkdirSync(cwd);
  const own = { ...model.proxy, ...prepare(home, model.origin) };
  const succeeds = async (running) => {
    const { code, stdout, stderr } = await running;
    assert.equal(code, 0, `it ended with ${code}: ${stdout}${stderr}`);
    return stdout + stderr;
  };
  const client = (...words) =>
    succeeds(run(join(CACHE, "node_modules/.bin", bin), words, { cwd, env: { ...home.env, ...own }, timeout: RUN_MS }));
  return {
    cwd,
    client,
    clawspan: (...words) => succeeds(home.run(...words, { cwd, timeout: RUN_MS })),
    async expectResult(entry, text) {
      const output = await client(...turn(entry));
      assert.ok(model.results.length > 0, `the model had no ${tool} among ${model.offered.join(" ")}: ${output}`);
      assert.ok(model.results[0].includes(text), `the model got ${model.results[0]}`);
      assert.deepEqual([...model.refused], [], "it tried to reach other hosts");
    },
  };
}

const CHECKS = {
  /** The gateway's address and token are only in the client's variables. */
  async export(home, id) {
    const [token, page] = [randomUUID(), randomUUID()];
    const gateway = await httpServer(async (request, response) => {
      if (request.method !== "POST") return void response.writeHead(404).end();
      if (request.headers.authorization !== `Bearer ${token}`) return void response.writeHead(401).end();
      const content = [{ type: "text", text: `${(await json(request)).args.message} ${page}` }];
      response.end(JSON.stringify({ ok: true, result: { content } }));
    });
    Object.assign(home.env, { OPENCLAW_GATEWAY_URL: home.keep(gateway).origin, OPENCLAW_GATEWAY_TOKEN: token });
    const { clawspan, expectResult } = await inHome(home, id, "sessions_send", {
      sessionKey: "main",
      message: "hello",
    });
    await clawspan("export", id);
    await expectResult("openclaw", `hello ${page}`);
  },

  /** One server needs a variable of the client's, and another never answers. */
  async hub(home, id) {
    const text = randomUUID();
    home.env.NOTES_TOKEN = randomUUID();
    const notes = fixture({ starts: home.file("${NOTES_TOKEN}") }, home.mark);
    home.configure({ notes, slow: fixture({ hang: true }, home.mark) });
    const { clawspan, expectResult } = await inHome(home, id, "notes__echo", { text });
    await clawspan("export", id, "--hub");
    const startsBefore = home.lines(home.env.NOTES_TOKEN).length;
    await expectResult("clawspan", text);
    assert.ok(home.lines(home.env.NOTES_TOKEN).length > startsBefore, "the server got another value");
  },

  async url(home, id) {
    const text = randomUUID();
    const hub = await home.configure({ notes: fixture({}, home.mark) }).serve();
    const { clawspan, expectResult } = await inHome(home, id, "notes__echo", { text });
    await clawspan("export", id, "--url", hub.url);
    await expectResult("clawspan", text);
  },

  /** The remote server is a hub in another home. */
  async import(home, id) {
    const other = home.keep(new Home());
    const hub = await other.configure({ notes: fixture({}, other.mark) }).serve();
    home.env.KEY = other.token;
    const { cwd, client, clawspan } = await inHome(home, id, "");
    const { command, args } = fixture({}, home.mark);
    await client("mcp", "add", ...CLIENTS[id].addLocal("GIVEN=a b", [command, ...args]));
    await client("mcp", "add", ...CLIENTS[id].addRemote(hub.url));
    await clawspan("import", id, "--yes");
    const seen = JSON.parse((await home.run("call", "local__inspect", "env=true")).stdout);
    // Codex adds a server for the user, and the others for the project.
    assert.deepEqual([seen.env.GIVEN, seen.cwd], ["a b", id === "codex" ? home.folder : cwd]);
    assert.match(await clawspan("call", "remote__notes__echo", "text=hello"), /^hello$/m);
  },
};

const [clients, checks] = chosenAmong(CLIENTS, CHECKS);
install(clients.map((id) => CLIENTS[id].npm));
for (const id of clients) {
  for (const check of checks) {
    const home = new Home();
    try {
      await CHECKS[check](home, id).finally(() => home.close());
      console.log(`ok      ${CLIENTS[id].npm}: ${check}`);
    } catch (error) {
      process.exitCode = 1;
      console.log(`FAILED  ${CLIENTS[id].npm}: ${check}: ${error.message}`);
    }
  }
}
