import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = resolve(import.meta.dirname, "../..");
/** The command under test. Set the variable to try a release. */
export const BIN = process.env.CLAWSPAN_BIN ?? join(ROOT, "bin/clawspan.js");
export const LOOPBACK_ONLY = `--import=${new URL("./loopback-only.js", import.meta.url)}`;

/** The option that has Node load `fixtures/<name>.js` first. */
export const preload = (name) => `--import=${new URL(`../fixtures/${name}.js`, import.meta.url)}`;

export const scratch = () => realpathSync(mkdtempSync(join(tmpdir(), "clawspan-test-")));

/** Replaces a file in one step, as editors do. */
export function save(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  const raw = typeof content === "string" || Buffer.isBuffer(content);
  writeFileSync(`${file}.new`, raw ? content : JSON.stringify(content, null, 2));
  renameSync(`${file}.new`, file);
  return file;
}

/** Resolves to the first truthy value of `check`. In a test, a check that runs a command is repeated less often. */
export async function until(check, what = `${check}`, ms = 30_000) {
  for (const deadline = Date.now() + ms; ;) {
    const from = Date.now();
    const value = await check();
    if (value) return value;
    // A slow check tells of the moment at which it began.
    if (from > deadline) throw new Error(`Gave up waiting for: ${what}`);
    await sleep(process.env.VITEST ? Math.max(50, Math.min(Date.now() - from, 500)) : 50);
  }
}

export function run(command, args, options = {}) {
  return new Promise((done) => {
    const child = execFile(command, args, { maxBuffer: 2 ** 28, ...options }, (error, stdout, stderr) =>
      done({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.end(options.input);
  });
}

export async function httpServer(handler, port = 0) {
  const server = createServer(handler);
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = () =>
    new Promise((done) => {
      server.close(done);
      server.closeAllConnections();
    });
  return { server, port: server.address().port, origin: `http://127.0.0.1:${server.address().port}`, close };
}

export async function freePort() {
  const { port, close } = await httpServer();
  await close();
  return port;
}

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  } catch {
    return "";
  }
}

/** The ids of live processes whose command line holds `mark`. */
export function processes(mark) {
  // Every test ends with this look, and `ps` takes far longer over it.
  if (process.platform === "linux")
    return readdirSync("/proc")
      .map(Number)
      .filter((pid) => pid && commandOf(pid).includes(mark));
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,stat=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(mark) && !/^\s*\d+\s+Z/.test(line))
    .map((line) => Number.parseInt(line, 10));
}

export async function stop(child, signal = "SIGTERM") {
  if (child.exitCode !== null || child.signalCode !== null) return;
  const exited = once(child, "exit");
  child.kill(signal);
  const timer = setTimeout(() => child.kill("SIGKILL"), 20_000);
  await exited;
  clearTimeout(timer);
}

const reference = (name) => join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

// Entries for a config. `mark` goes on the command line, for `processes` to find.
export const everything = (mark = "") => ({
  command: process.execPath,
  args: [reference("everything"), "stdio", mark],
});
export const filesystem = (folder) => ({ command: process.execPath, args: [reference("filesystem"), folder] });
export const memory = (file, mark = "") => ({
  command: process.execPath,
  args: [reference("memory"), mark],
  env: { MEMORY_FILE_PATH: file },
});
export const fixture = (options = {}, mark = "") => ({
  command: process.execPath,
  args: [join(ROOT, "test/fixtures/stdio-server.js"), JSON.stringify(options), mark],
});

export const textOf = (result) => result.content.map((block) => block.text).join("\n");

/** Lets time pass in a hub that has the preload "skip". */
export function skipTime(hub, ms) {
  hub.stdout = "";
  hub.child.stdin.write(`${ms}\n`);
  return until(() => hub.stdout.includes("Skipped."));
}
