// The hub as the plugin runs it, without the gateway's own work on the thread. It watches its own event loop.
import { readFileSync } from "node:fs";
import { ConfigLoader } from "../src/config/loader.ts";
import { findPaths } from "../src/config/paths.ts";
import { BARE } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { FACADE } from "../src/openclaw/facades/tool-names.ts";
import { ConversationFiles } from "../src/openclaw/files/conversation-files.ts";
import { FileResults } from "../src/openclaw/files/file-results.ts";
import { Pictures } from "../src/openclaw/files/pictures.ts";
import { Results } from "../src/openclaw/results/results.ts";
import { Endpoints } from "../src/serve/endpoints.ts";
import { listen } from "../src/serve/listen.ts";
import { threadMs, watchBlocks } from "./blocks.ts";

const log = {
  info() {},
  /** A result whose files cannot be saved would pass for a quick one. */
  warn(message) {
    console.error(message);
    if (/cannot be (stored|shown)/.test(message)) process.exit(1);
  },
};
const hub = await Hub.open(new ConfigLoader(findPaths({})), log);
const { home } = hub.config.paths;
/** The work of these is OpenClaw's, and is left out. */
const runtime = {
  state: { resolveStateDir: () => home },
  agent: { resolveAgentWorkspaceDir: () => home },
  media: { getImageMetadata() {}, resizeToJpeg: () => Buffer.alloc(1) },
};
const host = { ...log, config: {}, api: { runtime }, sandboxOf() {} };
const results = new Results(home, host);
const fileResults = new FileResults(host, results, new ConversationFiles(hub.store, host), new Pictures(host));
const run = {
  sessionId: "bench",
  sessionKey: "bench",
  conversation: "bench",
  person: { holder: "owner", guest: false },
  calls: "directly",
  reads: "directly",
  contextTokens: 200_000,
};
const facades = new Endpoints(hub, {
  token: "facade",
  naming: FACADE,
  failsSoftly: true,
  identify(params) {
    params.arguments = results.expand(params.arguments, run.sessionId);
    return {};
  },
  finish: (answer) => fileResults.finish(answer, run),
});
const others = new Endpoints(hub, { token: "serve", naming: BARE, identify: () => ({}) });

const PROBES = {
  longest: watchBlocks(),
  parse({ file }) {
    const text = readFileSync(file, "utf8");
    const start = threadMs();
    JSON.parse(text);
    return threadMs() - start;
  },
  find: async ({ words }) => (await hub.registry.find(words)).hits[0]?.name,
  heap() {
    globalThis.gc();
    return process.memoryUsage().heapUsed;
  },
  reload: () => hub.config.reload(),
};

await listen({ host: "127.0.0.1", port: Number(process.argv[2]) }, hub.log, async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const name = pathname.slice(1);
  if (name === "host") await facades.handle("s", request, response);
  else if (name === "any") await others.handle("", request, response);
  else response.end(`${await PROBES[name](Object.fromEntries(searchParams))}`);
});
process.once("SIGTERM", () => hub.close().then(() => process.exit()));
