import { setCommand } from "../../advice.ts";

// What the most-used local servers need. Each fact is from the source of the package that it names.

/** What is true of the machine that runs the server. */
export type Circumstance = "no display" | "Chromium but no Chrome" | "root";

/**
 * When a line applies. Names are those of `Settings`: an option in any spelling, a variable, `sharing` (which is on when
 * `shared`), `cwd`, `roots`, or `operands` for an argument that is no option.
 */
export interface Condition {
  on?: Circumstance;
  /** One of these is on. */
  with?: string[];
  /** None of these is on. */
  without?: string[];
  /** None of these is written, whatever its value. */
  unless?: string[];
}

/** A flag or a variable. In a value, `{data}` is the server's data file and `{chromium}` the browser that was found. */
export type Addition = { args: string[] } | { variable: string; value: string };

export interface Need extends Condition {
  add: Addition;
  /** Follows "so that". */
  purpose: string;
}

export interface PopularServer {
  npm?: string;
  pypi?: string;
  /** Its name on PATH. */
  bin: string;
  /** Other names of its options. */
  aliases?: Record<string, string>;
  /** The start of the variables that stand for its options. */
  variablePrefix?: string;
  /** The file of options that it reads unless `--config` names one. */
  configFile?: string;
  /** The file that it keeps, and the names that this has unless it is told of a place. */
  data?: { file: string; besideCode?: string[]; inCwd?: string };
  needs?: Need[];
  /** Only for a server that holds nothing of a conversation, or whose purpose is one common store. */
  shared?: Condition & { because: string };
  /** When a second copy starts, and then fails at its first call. */
  oneCopy?: Condition & { problem: string };
  /** What only the user can decide. */
  cautions?: (Condition & { text: string })[];
}

interface BrowserOptions {
  /** Those that attach it to a browser which runs already. */
  attach: string[];
  /** Those that choose the browser. */
  choose: string[];
  noSandbox: string;
}

/** Playwright and Chrome DevTools both start Google Chrome on one profile, which Chrome locks. */
function browser({ attach, choose, noSandbox }: BrowserOptions, ...more: Need[]): Partial<PopularServer> {
  return {
    needs: [
      {
        add: { args: ["--isolated"] },
        purpose: "each conversation has a browser of its own, whose tabs and logins end with it",
        without: ["sharing"],
        unless: ["isolated", "user-data-dir", ...attach],
      },
      {
        add: { args: ["--executable-path", "{chromium}"] },
        purpose: "it finds a browser on this machine, which has no Google Chrome",
        on: "Chromium but no Chrome",
        unless: ["executable-path", ...choose, ...attach],
      },
      ...more,
    ],
    oneCopy: {
      without: ["isolated", ...attach],
      problem:
        "Its browser locks its profile, so a second conversation's first call fails. " +
        `For a fresh browser in each conversation, take out any "--user-data-dir", and use ${setCommand({ "args+": "--isolated" })}. ` +
        `Or use ${setCommand({ sharing: "shared" })} to keep the profile, and let all conversations see the same tabs.`,
    },
    cautions: [
      {
        with: attach,
        without: ["sharing"],
        text: "every conversation uses the one browser that it attaches to, with that browser's logins",
      },
      {
        on: "root",
        unless: ["sandbox", "chrome-arg", "browser", ...attach],
        text: `Chrome does not start as root with its sandbox on: run as another user, or use ${setCommand({ "args+": noSandbox })}`,
      },
    ],
  };
}

const NO_DISPLAY = { on: "no display", purpose: "its browser starts on this machine, which has no display" } as const;
const DEVTOOLS_ATTACH = ["browser-url", "ws-endpoint", "auto-connect"];
const STATELESS = { because: "it keeps nothing from one call to the next" };

export const POPULAR_SERVERS: PopularServer[] = [
  {
    npm: "@playwright/mcp",
    bin: "playwright-mcp",
    variablePrefix: "PLAYWRIGHT_MCP_",
    aliases: { remoteEndpoint: "endpoint", browserName: "browser", channel: "browser", chromiumSandbox: "sandbox" },
    // With no display, it goes headless by itself.
    ...browser({ attach: ["cdp-endpoint", "endpoint", "extension"], choose: ["browser"], noSandbox: "--no-sandbox" }),
  },
  {
    npm: "chrome-devtools-mcp",
    bin: "chrome-devtools-mcp",
    aliases: { u: "browser-url", w: "ws-endpoint", e: "executable-path" },
    configFile: "~/.config/cd4a/config.json",
    ...browser(
      { attach: DEVTOOLS_ATTACH, choose: ["channel"], noSandbox: "--chrome-arg=--no-sandbox" },
      { ...NO_DISPLAY, add: { args: ["--headless"] }, unless: ["headless", ...DEVTOOLS_ATTACH] },
    ),
  },
  {
    npm: "@modelcontextprotocol/server-puppeteer",
    bin: "mcp-server-puppeteer",
    needs: [
      {
        ...NO_DISPLAY,
        add: { variable: "PUPPETEER_LAUNCH_OPTIONS", value: '{"headless":true}' },
        unless: ["PUPPETEER_LAUNCH_OPTIONS", "DOCKER_CONTAINER"],
      },
    ],
  },
  {
    npm: "@modelcontextprotocol/server-memory",
    bin: "mcp-server-memory",
    data: { file: "memory.jsonl", besideCode: ["dist/memory.jsonl", "dist/memory.json"] },
    needs: [
      {
        add: { variable: "MEMORY_FILE_PATH", value: "{data}" },
        purpose: "what it remembers is not kept beside its code, which an update replaces",
        unless: ["MEMORY_FILE_PATH"],
      },
    ],
    shared: { because: "it is one store, in which each conversation reads what the others have saved" },
  },
  {
    npm: "@modelcontextprotocol/server-filesystem",
    bin: "mcp-server-filesystem",
    // With no folders of its own, it works in each client's roots.
    shared: { ...STATELESS, with: ["operands", "roots"] },
    cautions: [
      {
        without: ["operands", "roots"],
        text: `it names no folder, so it works only for an MCP client that has roots: use ${setCommand({ "args+": "FOLDER" })}`,
      },
    ],
  },
  {
    // It is not shared, because each process keeps the insights of its conversation.
    pypi: "mcp-server-sqlite",
    bin: "mcp-server-sqlite",
    data: { file: "sqlite.db", inCwd: "sqlite_mcp_server.db" },
    needs: [
      {
        add: { args: ["--db-path", "{data}"] },
        purpose: "its database does not depend on the folder that Clawspan is started in",
        unless: ["db-path", "cwd"],
      },
    ],
  },
  { pypi: "mcp-server-git", bin: "mcp-server-git", shared: STATELESS },
  { pypi: "mcp-server-fetch", bin: "mcp-server-fetch", shared: STATELESS },
  { pypi: "mcp-server-time", bin: "mcp-server-time", shared: STATELESS },
];
