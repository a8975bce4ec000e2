import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { LOOPBACK_ONLY, ROOT, run, save, scratch, until } from "../support/basics.ts";
import { local, test } from "../support/test.ts";

// The README's npm scripts. Each builds first, so they run in a copy, where that disturbs no other test.
const clone = scratch();
for (const name of readdirSync(ROOT).filter((name) => !/^(\.git|\.node|node_modules|dist)$/.test(name))) {
  cpSync(join(ROOT, name), join(clone, name), { recursive: true, preserveTimestamps: true });
}
symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));
afterAll(() => rmSync(clone, { recursive: true }));

/** Resolves to what `npm start` has printed once that has `tool`, and ends it as Ctrl-C does. */
async function start(home, tool) {
  const child = spawn("npm", ["start", "--", "--port", "0"], { cwd: clone, env: home.env, detached: true });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  try {
    await until(() => output.includes(tool) || child.exitCode !== null, tool, 90_000);
    return output;
  } finally {
    if (child.exitCode === null) process.kill(-child.pid, "SIGINT");
    await closed;
  }
}

test("npm start serves the example, or else the user's config, and prints the address and the tools", async ({
  home,
}) => {
  const example = await start(home, "files__");
  expect(example).toMatch(/examples\/config\.json5.*http:\/\/127\.0\.0\.1:\d+\/mcp.*everything__echo.*files__read_/s);
  const own = await start(home.configure({ mine: local(home) }), "mine__echo");
  expect([own.includes("mine__echo"), own.includes("everything__")]).toEqual([true, false]);
});

test("with an old Node and no micromamba, a script says what to install", async ({ home }) => {
  const older = save(home.file("older.cjs"), 'Object.defineProperty(process, "version", { value: "v20.19.0" })');
  const args = [`--require=${older}`, "scripts/run.js", "test"];
  expect(await run(process.execPath, args, { cwd: clone, env: { PATH: home.folder } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^Clawspan needs Node 26\.1.*or install micromamba[^\n]*\n$/),
  });
});

test("npm run demo shows an agent's turn that uses an MCP tool", async () => {
  const env = { ...process.env, NODE_OPTIONS: LOOPBACK_ONLY };
  const { code, stdout, stderr } = await run("npm", ["run", "demo"], { cwd: clone, env });
  expect([code, stdout], stderr).toEqual([0, expect.stringMatching(/tool +The sum of 19 and 23 is 42.*connected/s)]);
}, 600_000);
