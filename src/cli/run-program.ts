import { once } from "node:events";
import { text } from "node:stream/consumers";
import { spawn } from "cross-spawn";
import { codeOf, Fault } from "../errors.ts";

const IN_A_TURN = "OpenClaw cannot replace a plugin while an agent is in a turn. Run this again when that has ended.";

/** Runs `npm` or `openclaw` to its end, and resolves to what it printed. */
export async function runProgram(command: string, args: string[], cwd?: string): Promise<string> {
  const child = spawn(command, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  try {
    const [[code], stdout, stderr] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    if (code === 0) return stdout;
    const said = (stdout + stderr).trim();
    const advice = said.includes("active retained work") ? `\n${IN_A_TURN}` : "";
    throw new Fault("rejected", `"${command} ${args.join(" ")}" failed:\n${said}${advice}`);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Fault("usage", `"${command}" is not on PATH. Install it first: npm install -g ${command}`);
  }
}
