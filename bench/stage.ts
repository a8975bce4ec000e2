import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { BIN, freePort, LOOPBACK_ONLY, run, stop, until } from "../test/support/basics.ts";
import { Home } from "../test/support/hub.ts";

export const ECHO = join(import.meta.dirname, "echo.js");

/** The time that a process has spent on a core, in all its threads. */
export function cpuMs(pid) {
  const threads = readdirSync(`/proc/${pid}/task`);
  const ns = threads.map((thread) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10),
  );
  return ns.reduce((sum, each) => sum + each, 0) / 1e6;
}

/** Resident now, or with "VmHWM", at its peak. */
export const rssMiB = (pid, field = "VmRSS") =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

export async function milliseconds(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.end())).on("error", () => resolve(false));
  });

/** A home folder and the processes of one benchmark. They end with the `await using` that holds this. */
export class Stage {
  home = new Home();
  /** Nothing of the test harness is loaded into a process that is timed from its start. */
  env = { ...this.home.env, NODE_OPTIONS: "" };

  spawn(args, env = {}) {
    const child = spawn(process.execPath, args, {
      env: { ...this.env, ...env },
      cwd: this.home.folder,
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.home.keep({ close: () => stop(child) });
    return child;
  }

  async run(...args) {
    const { code, stdout, stderr } = await run(process.execPath, args, { env: this.env, cwd: this.home.folder });
    if (code !== 0) throw new Error(`${args.join(" ")} failed: ${stdout}${stderr}`);
    return stdout;
  }

  /** Starts a server on a free port. Some peers would listen on every interface, so all are kept to loopback. */
  async listen(argsFor, env) {
    const port = await freePort();
    const child = this.spawn(argsFor(`${port}`), { NODE_OPTIONS: LOOPBACK_ONLY, ...env });
    child.stdout.resume();
    await until(() => accepts(port), "a server to listen");
    return { pid: child.pid, url: `http://127.0.0.1:${port}/mcp`, stop: () => stop(child) };
  }

  async serve(servers, settings) {
    this.home.configure(servers, settings);
    return { ...(await this.listen((port) => [BIN, "serve", "--port", port])), token: this.home.token };
  }

  [Symbol.asyncDispose]() {
    return this.home.close();
  }
}
