// Installs real servers from npm into a temporary folder. Each must list the same tools through the hub as it does
// directly, and give the same result for one call. A server on Python's SDK, from conda-forge, must ask and sample for
// callers of both eras. Name servers as arguments to run only those.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ANSWERING } from "../test/support/answering.ts";
import { LOOPBACK_ONLY, ROOT, save, stop, until } from "../test/support/basics.ts";
import { CHROMIUM_FLAGS, chromium } from "../test/support/chromium.ts";
import { Home } from "../test/support/hub.ts";

const PDF = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj
trailer<</Root 1 0 R>>
%%EOF`;

const home = new Home();
const work = home.file("work");
const note = save(`${work}/note.txt`, "héllo ☃\n");
const pdf = save(`${work}/page.pdf`, PDF);
const script = save(`${work}/sloppy.js`, "var unused = 1;\n");
save(`${work}/eslint.config.mjs`, 'export default [{ rules: { "no-unused-vars": "error" } }];\n');
const browser = () => {
  const launchOptions = { executablePath: chromium(), headless: true, args: CHROMIUM_FLAGS };
  return save(home.file("browser.json"), { browser: { browserName: "chromium", isolated: true, launchOptions } });
};

/** `before` is a call that sets the scene. */
const SERVERS = {
  everything: {
    npm: "@modelcontextprotocol/server-everything@2026.8.31",
    bin: "mcp-server-everything",
    call: ["get-tiny-image"],
  },
  filesystem: {
    npm: "@modelcontextprotocol/server-filesystem@2026.8.31",
    bin: "mcp-server-filesystem",
    args: () => [work],
    call: ["read_text_file", { path: note }],
  },
  memory: {
    npm: "@modelcontextprotocol/server-memory@2026.8.31",
    bin: "mcp-server-memory",
    before: ["create_entities", { entities: [{ name: "tea", entityType: "drink", observations: ["is hot"] }] }],
    call: ["read_graph"],
  },
  thinking: {
    npm: "@modelcontextprotocol/server-sequential-thinking@2026.8.31",
    bin: "mcp-server-sequential-thinking",
    call: ["sequentialthinking", { thought: "First.", thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true }],
  },
  pdf: {
    npm: "@modelcontextprotocol/server-pdf@2.0.4",
    bin: "mcp-pdf-server",
    args: () => ["--stdio", pdf],
    call: ["read_pdf_bytes", { url: pdf }],
  },
  playwright: {
    npm: "@playwright/mcp@0.0.83",
    bin: "playwright-mcp",
    args: () => ["--config", browser()],
    before: ["browser_navigate", { url: "data:text/html,<title>Tea</title><h1>Hello</h1>" }],
    call: ["browser_evaluate", { function: "() => document.title" }],
  },
  eslint: { npm: "@eslint/mcp@0.3.13", bin: "mcp", call: ["lint-files", { filePaths: [script] }] },
  time: { npm: "time-mcp@1.0.6", bin: "time-mcp", call: ["days_in_month", { date: "2024-02-10" }] },
  commands: {
    npm: "mcp-server-commands@0.5.0",
    bin: "mcp-server-commands",
    call: ["run_command", { command: "cat note.txt" }],
  },
  git: {
    npm: "@cyanheads/git-mcp-server@2.15.3",
    bin: "git-mcp-server",
    before: ["git_init", { path: work }],
    call: ["git_status", { path: work }],
  },
};

/** What the hub declares to every server. Some list their tools by it. */
const capabilities = { elicitation: { form: {}, url: {} }, sampling: {} };

async function exercise(client, { before, call }) {
  const { tools } = await client.listTools();
  // The hub lists a tool that is meant for an app's page only to a client that shows apps.
  const forModels = tools.filter(({ _meta }) => _meta?.ui?.visibility?.includes("model") ?? true);
  if (before) await client.call(...before);
  const result = await client.call(...call);
  await client.close();
  assert.ok(!result.isError, `the call failed: ${JSON.stringify(result.content)}`);
  return { tools: forModels.map(({ name }) => name).sort(), result };
}

const PYTHON_SDK = "mcp=1.28.1";

async function askFromPython() {
  const folder = home.file("python");
  const source = ["--override-channels", "--channel", "conda-forge"];
  execFileSync("micromamba", ["create", "--yes", "--quiet", "--prefix", folder, ...source, PYTHON_SDK], {
    stdio: "inherit",
  });
  const [command, script] = [`${folder}/bin/python`, `${ROOT}/test/fixtures/python-server.py`];
  const remote = spawn(command, [script, "streamable-http"], { stdio: ["ignore", "ignore", "pipe"] });
  home.keep({ close: () => stop(remote) });
  let log = "";
  remote.stderr.on("data", (chunk) => (log += chunk));
  const [origin] = await until(() => /http:\/\/127\.0\.0\.1:\d+/.exec(log), "the Python server to listen");
  const entries = { stdio: { command, args: [script, "stdio"] }, http: { url: `${origin}/mcp` } };
  const hub = await home.configure(entries).serve();
  for (const name of Object.keys(entries)) {
    for (const era of ["legacy", "modern"]) {
      const client = await hub.connect({ path: `/${name}`, era, ...ANSWERING });
      const answers = [await client.text("ask"), await client.text("sample"), await client.text("take_starts")];
      assert.deepEqual(answers, ["Ada", "word", "ask,sample"]);
      console.log(`asks    Python's ${PYTHON_SDK} over ${name}, for a ${era} caller`);
    }
  }
}

try {
  const named = process.argv.slice(2);
  const chosen = Object.entries(SERVERS).filter(([name]) => named.length === 0 || named.includes(name));
  const install = ["install", "--prefix", home.file("npm"), "--ignore-scripts", "--no-audit", "--no-fund"];
  if (chosen.length > 0) execFileSync("npm", [...install, ...chosen.map(([, { npm }]) => npm)], { stdio: "inherit" });
  for (const [name, server] of chosen) {
    const command = home.file(`npm/node_modules/.bin/${server.bin}`);
    const entry = {
      command,
      args: server.args?.() ?? [],
      cwd: work,
      env: { HOME: home.folder, NODE_OPTIONS: LOOPBACK_ONLY },
    };
    try {
      const direct = await exercise(
        await home.client(new StdioClientTransport({ ...entry, stderr: "ignore" }), { capabilities }),
        server,
      );
      const hub = await home.configure({ [name]: entry }).serve();
      await home.json("tools", name);
      assert.deepEqual(await exercise(await hub.connect({ path: `/${name}` }), server), direct);
      await hub.close();
      console.log(`same    ${server.npm}: ${direct.tools.length} tools, and ${server.call[0]}`);
    } catch (error) {
      process.exitCode = 1;
      console.log(`FAILED  ${server.npm}: ${error.message}`);
    }
  }
  if (named.length === 0 || named.includes("python")) await askFromPython();
} finally {
  await home.close();
}
