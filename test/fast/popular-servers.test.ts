import { rmSync } from "node:fs";
import { join } from "node:path";
import { split } from "shlex";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { machineFor } from "../../src/config/popular/machine.ts";
import { completeArrival } from "../../src/config/popular/needs.ts";
import { save, scratch } from "../support/basics.ts";

vi.mock("../../src/config/popular/machine.ts");

const DESKTOP = { "no display": false, "Chromium but no Chrome": false, root: false };
const SERVER = { "no display": true, "Chromium but no Chrome": true, root: false, chromium: "/usr/bin/chromium" };
const MEMORY = "@modelcontextprotocol/server-memory";
const FILES = "@modelcontextprotocol/server-filesystem";
const data = (file) => join("/state/servers/s/data", file);

function add(line, options = {}, existing = undefined) {
  const [command, ...args] = split(line);
  const written = { command, args, ...options };
  const { entry, notes } = completeArrival({ home: "/state" }, { name: "s", entry: written, notes: [] }, existing);
  expect(entry.args.slice(0, args.length)).toEqual(args);
  return { entry, written, flags: entry.args.slice(args.length).join(" "), notes: notes.join("\n") };
}

beforeEach(() => void vi.mocked(machineFor).mockReturnValue(DESKTOP));

describe("what add gives a popular server", () => {
  test.for([
    "npx @playwright/mcp@latest",
    "/usr/local/bin/npx -y --registry http://localhost:1 @playwright/mcp@0.0.88 --caps vision",
    "npx --package=@playwright/mcp playwright-mcp",
    "npm exec -- @playwright/mcp",
    "bunx --bun @playwright/mcp",
    "bun x @playwright/mcp",
    "pnpm dlx @playwright/mcp",
    "yarn dlx -p @playwright/mcp playwright-mcp",
    "deno run -A npm:@playwright/mcp@latest",
    "cmd /c npx.cmd -y @playwright/mcp",
    "node /app/node_modules/@playwright/mcp/cli.js",
    "/opt/bin/playwright-mcp --headless",
    "npx -y chrome-devtools-mcp@latest",
  ])("%s is isolated", (line) => {
    expect(add(line)).toMatchObject({ flags: "--isolated", notes: expect.stringContaining("a browser of its own") });
  });

  test("npm exec is kept from taking the flag for itself", () => {
    expect(add("npm exec @playwright/mcp").flags).toBe("-- --isolated");
  });

  test.for([
    "npx playwright-mcp",
    "npx @playwright/mcp-extra",
    "npx mcp-server-sqlite",
    "npx -y some-proxy @playwright/mcp",
    "npx -p @playwright/mcp playwright install",
    "uvx --with mcp-server-git other",
    "docker run -i mcp-server-memory",
    "sh -c 'npx @playwright/mcp'",
    "npx @modelcontextprotocol/server-sequential-thinking",
  ])("%s stays as it is", (line) => {
    const { entry, written, notes } = add(line);
    expect([entry, notes]).toEqual([written, ""]);
  });

  test.for([
    ["npx @playwright/mcp --isolated", {}, /^$/],
    ["npx @playwright/mcp --user-data-dir /p", {}, /second conversation's first call fails/],
    ["npx @playwright/mcp", { env: { PLAYWRIGHT_MCP_USER_DATA_DIR: "/p" } }, /locks its profile/],
    ["npx @playwright/mcp", { env: { PLAYWRIGHT_MCP_ISOLATED: "false" } }, /locks its profile/],
    ["npx @playwright/mcp", { sharing: "shared" }, /^$/],
    ["npx @playwright/mcp --cdp-endpoint=http://localhost:9222", {}, /the one browser/],
    ["npx @playwright/mcp --extension", {}, /the one browser/],
    ["npx @playwright/mcp --config /not/there.json", {}, /cannot be read/],
    ["npx @playwright/mcp --config /dev/null", {}, /cannot be read/],
    ["npx chrome-devtools-mcp --no-isolated", {}, /locks its profile/],
    ["npx chrome-devtools-mcp --userDataDir=/p", {}, /locks its profile/],
    ["npx chrome-devtools-mcp -u http://localhost:9222", {}, /the one browser/],
    [`npx ${MEMORY}`, { env: { MEMORY_FILE_PATH: "/m" }, sharing: "session" }, /^$/],
    [`npx ${FILES}`, {}, /names no folder/],
    ["uvx mcp-server-sqlite --db-path a.db", {}, /^$/],
    ["uvx mcp-server-sqlite", { cwd: "/srv" }, /^$/],
  ])("%s with %j is the user's choice", ([line, options, said]) => {
    const { entry, written, notes } = add(line, options);
    expect(entry).toEqual(written);
    expect(notes).toMatch(said);
  });

  test.for([
    [{ browser: { launchOptions: { args: ["--x-extension=1"] } } }, "--isolated --executable-path /usr/bin/chromium"],
    [{ browser: { userDataDir: "/p", browserName: "firefox" } }, ""],
    ["browser.isolated = false\nbrowser.launchOptions.channel = msedge", ""],
    [{ browser: { remoteEndpoint: "ws://localhost:1" } }, ""],
  ])("the server's own config file %j counts", ([config, flags]) => {
    vi.mocked(machineFor).mockReturnValue(SERVER);
    const cwd = scratch();
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    save(join(cwd, "own.json"), config);
    expect(add("npx @playwright/mcp --config own.json", { cwd }).flags).toBe(flags);
  });

  test("a store gets a data file, and only what holds nothing of a conversation is shared", () => {
    expect(add(`npx -y ${MEMORY}`, { env: { A: "b" } }).entry).toMatchObject({
      env: { A: "b", MEMORY_FILE_PATH: data("memory.jsonl") },
      sharing: "shared",
    });
    const sqlite = add("uvx mcp-server-sqlite");
    expect([sqlite.flags, sqlite.entry.sharing]).toEqual([`--db-path ${data("sqlite.db")}`, undefined]);
    const lines = [
      `npx ${FILES} /srv`,
      "uvx mcp-server-fetch==1",
      "python3 -m mcp_server_time",
      "uv tool run mcp-server-git",
    ];
    for (const line of lines) expect(add(line).notes).toMatch(/^set "sharing": "shared".*keeps nothing/);
  });

  test("with no display and no Chrome, a browser still starts", () => {
    vi.mocked(machineFor).mockReturnValue(SERVER);
    expect(add("npx chrome-devtools-mcp").flags).toBe("--isolated --executable-path /usr/bin/chromium --headless");
    expect(add("npx chrome-devtools-mcp --headless=false --channel beta").flags).toBe("--isolated");
    expect(add("npx chrome-devtools-mcp --autoConnect").flags).toBe("");
    expect(add("npx @playwright/mcp --browser firefox").flags).toBe("--isolated");
    expect(add("npx @modelcontextprotocol/server-puppeteer").entry.env).toEqual({
      PUPPETEER_LAUNCH_OPTIONS: '{"headless":true}',
    });
  });

  test("a line that was added before, in other circumstances or as it is, is the same entry", () => {
    const line = "npx chrome-devtools-mcp";
    const onDesktop = add(line);
    vi.mocked(machineFor).mockReturnValue(SERVER);
    for (const existing of [onDesktop.entry, onDesktop.written]) expect(add(line, {}, existing).entry).toBe(existing);
    expect(add(`${line} --slim`, {}, onDesktop.entry).entry).not.toEqual(onDesktop.entry);
  });
});
