import { realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { split } from "shlex";
import { expect } from "vitest";
import { toOption } from "../src/commands/option-parser.ts";
import { COMMAND_ENTRIES } from "../src/commands/table.ts";
import { holdsKey } from "../src/openclaw/chat/pasted-keys.ts";
import { wordsIn } from "../src/words.ts";
import { ROOT, run, save, until } from "./support/basics.ts";
import { parsed, text } from "./support/configs.ts";
import { MODERN } from "./support/hub.ts";
import { mcpRegistry, remoteAt, serverJson } from "./support/mcp-registry.ts";
import { mockProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { atTerminal } from "./support/terminal.ts";
import { remote, test } from "./support/test.ts";

// A guide's commands run in its order, if they stand in a code block or a table. Those in a sentence are only parsed.

const NEEDS_GATEWAY = /^(setup|watches stop)\b/;
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const takes = (properties) => ({ type: "object", properties });
const serverWith = async (home, ...tools) => ({ url: (await remote(home, { tools, version: MODERN })).url });

function commandsIn(page) {
  const found = text(join(ROOT, page)).matchAll(/^(\/?)clawspan (.+)|(\| )?`(\/?)clawspan ([^`]+)`/gm);
  return [...found].map(([, slash, inBlock, cell, inlineSlash, inline]) => {
    const [line, inChat] = [inBlock ?? inline, !!(slash || inlineSlash)];
    return { line, inChat, words: inChat ? wordsIn(line) : split(line), runs: !!(inBlock ?? cell) };
  });
}

function parse({ line, inChat, words: [name, ...rest] }) {
  const entry = COMMAND_ENTRIES.get(name);
  expect(inChat ? entry?.chat : entry, `the command of "${line}"`).toBeDefined();
  if (inChat) expect(holdsKey(name, rest.join(" "), name === "add" || name === "set"), line).toBe(false);
  const parser = new Command().exitOverride().allowUnknownOption(!!entry.passesOptions);
  if (entry.usage) parser.arguments(entry.usage);
  if (!inChat) parser.option("--json");
  for (const option of entry.options ?? []) parser.addOption(toOption(option));
  expect(() => parser.parse(rest, { from: "user" }), line).not.toThrow();
}

function runIn(home, [name, ...rest]) {
  if (name === "auth") return signIn(home, ...rest);
  if (name === "answer") return atTerminal(home, name, ...rest).ended;
  return home.run(name, ...rest, { input: "a-key" });
}

/** Each sets a home up for its guide. It gives what the guide's examples stand for, and a check of what came of them. */
const GUIDES = {
  async phone(home) {
    const { url } = await remote(home);
    const servers = [serverJson("com.example/notes", "Keeps your notebook", remoteAt(url))];
    // With no hub running, nothing starts it.
    const files = { command: "files-mcp", args: ["--read-only", "--root", "/srv/docs"], requestTimeoutMs: 9000 };
    home.configure({ files }, { registry: home.keep(await mcpRegistry({ servers })).url });
    return {
      stands: { "https://example.com/mcp": () => url },
      check(said) {
        expect(said).toMatch(/com\.example\/notes.*NOTES_KEY: for notes/s);
        const { servers } = parsed(home.config);
        expect(Object.keys(servers)).toEqual(["files", "issues"]);
        expect(servers.files).toEqual({
          command: files.command,
          args: files.args.with(-1, "/srv/photos"),
          env: { LOG_LEVEL: "debug" },
          sandbox: { read: ["/srv/photos"] },
          toolFilter: { exclude: ["write_*"] },
        });
      },
    };
  },

  async unattended(home) {
    const form = { message: "Which seat?", requestedSchema: takes({ seat: { type: "string" } }) };
    const book = async (_, { ask }) => `Booked ${(await ask("elicitation/create", form)).content.seat}`;
    const shop = await serverWith(home, { name: "pay", run: () => "Paid" }, { name: "book", run: book });
    const client = await (await home.configure({ shop }).serve()).connect();
    const ids = {};
    /** The id of a call that waits, as a command lists it. */
    const held = (tool, list) => (example) => {
      if (!ids[example]) client.call(`shop__${tool}`, { example }).catch(() => {});
      ids[example] ??= until(async () => (await home.json(list)).find(({ subject }) => subject === tool)?.id);
      return ids[example];
    };
    return {
      stands: { k7m2xq4: held("pay", "inbox"), p3w8dn6: held("book", "inbox"), r5t9hc2: held("pay", "calls") },
      check: (said) => expect(said).toMatch(/It ran: Paid.*It ran: Booked 12A.*Cancelled\. It did not run/s),
    };
  },

  async files(home) {
    const data = PNG.toString("base64");
    const screenshot = () => ({ content: [{ type: "image", mimeType: "image/png", data }] });
    const inputSchema = takes({ image: { type: "string", contentEncoding: "base64" } });
    home.configure({
      browser: await serverWith(home, { name: "screenshot", run: screenshot }),
      vision: await serverWith(home, { name: "describe", inputSchema, run: ({ image }) => `Saw ${image}` }),
      mail: await serverWith(home, { name: "send", run: ({ attachments }) => `Sent ${atob(attachments[0].data)}` }),
    });
    Object.assign(home.env, { TMPDIR: home.folder, NODE_COMPILE_CACHE: join(tmpdir(), "node-compile-cache") });
    save(home.file("photo.png"), PNG);
    save(home.file("report.pdf"), "%PDF-1.7");
    return { check: (said) => expect(said).toMatch(RegExp(`\\.png.*Saw ${RegExp.escape(data)}.*Sent %PDF-1.7`, "s")) };
  },

  async team(home) {
    const [ledger, { url }] = [await serverWith(home), home.keep(await mockProvider())];
    home.configure({ ledger, browser: ledger, calendar: { url } });
    return { check: (said) => expect(said).toMatch(/Signed in to calendar as telegram:.*Signed out of calendar/s) };
  },

  async "coding-agent"(home) {
    home.configure({ notes: await serverWith(home) });
    const files = [".claude.json", ".codex/config.toml", ".gemini/settings.json"];
    return { check: () => expect(files.map((file) => text(home.file(file))).join()).toMatch(/expose.*serve.*7413/s) };
  },

  async upgrade(home) {
    home.configure({ notes: await serverWith(home) });
    return { check: (said) => expect(said).toMatch(/✓ notes.*rm -r/s) };
  },
};

test.concurrent.for(Object.keys(GUIDES))("the commands of docs/%s.md work", async (guide, { home }) => {
  const commands = commandsIn(`docs/${guide}.md`);
  commands.forEach(parse);
  const { stands = {}, check } = await GUIDES[guide](home);
  let said = "";
  for (const { line, words } of commands.filter(({ runs, line }) => runs && !NEEDS_GATEWAY.test(line))) {
    // At a terminal, it would ask first.
    let given = words[0] === "uninstall" ? [...words, "--yes"] : words;
    for (const [example, real] of Object.entries(stands).filter(([example]) => line.includes(example))) {
      const value = await real(example);
      given = given.map((word) => word.replace(example, value));
    }
    const { code, stdout = "", stderr = "", text = stdout + stderr } = await runIn(home, given);
    expect(code, `${line}\n${text}`).toBe(0);
    said += text;
  }
  check(said);
});

test.for(["README.md", "docs/upgrade.md"])(
  "%s installs a copy, and has commands that exist",
  async (page, { home }) => {
    const [, ...args] = /^npm install -g .*$/m.exec(text(join(ROOT, page)))[0].split(" ");
    const prefix = home.file("npm");
    const { code, stderr } = await run("npm", [...args, "--prefix", prefix, "--offline"], { cwd: ROOT });
    expect([code, stderr]).toEqual([0, ""]);
    expect(realpathSync(join(prefix, "bin/clawspan"))).toContain(realpathSync(prefix));
    const { stdout } = await run(join(prefix, "bin/clawspan"), ["--version"]);
    expect(stdout.trim()).toBe(parsed(join(ROOT, "package.json")).version);
    commandsIn(page).forEach(parse);
  },
);
