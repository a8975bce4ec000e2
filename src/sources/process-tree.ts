import type { ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { pidtree } from "pidtree";
import { LIMITS } from "../limits.ts";
import { settlesWithin } from "../time.ts";

/** Whether a child can lead a process group, through which one signal reaches all that it starts. */
export const HAS_GROUPS = process.platform !== "win32";

const POLL_MS = 20;
const trees = new Set<ProcessTree>();

function killAll(): void {
  for (const tree of trees) tree.signal("SIGKILL");
}

/** A child and everything that it started. */
export class ProcessTree {
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  /** What is not known to be gone. A negative id is the group. */
  readonly #targets: Set<number>;

  constructor(child: ChildProcess, pid: number) {
    this.#child = child;
    this.#exited = new Promise((resolve) => child.once("exit", resolve));
    this.#targets = new Set([HAS_GROUPS ? -pid : pid]);
    if (trees.size === 0) process.on("exit", killAll);
    trees.add(this);
  }

  /** True if anything was left to receive it. */
  signal(signal: NodeJS.Signals | 0): boolean {
    for (const target of this.#targets) {
      try {
        process.kill(target, signal);
      } catch {
        this.#targets.delete(target);
      }
    }
    return this.#targets.size > 0;
  }

  /** Ends the child's input, then sends SIGTERM, then SIGKILL, each after a deadline. */
  async end(): Promise<void> {
    const { pid, exitCode, signalCode, stdin } = this.#child;
    if (pid !== undefined && exitCode === null && signalCode === null) {
      // Descendants that left the group, as browsers do, can only be found while their parent lives.
      for (const descendant of await pidtree(pid).catch(() => [])) this.#targets.add(descendant);
    }
    stdin?.end();
    await settlesWithin(this.#exited, LIMITS.closeStepMs);
    this.signal("SIGTERM");
    for (let waited = 0; waited < LIMITS.closeStepMs && this.signal(0); waited += POLL_MS) await sleep(POLL_MS);
    this.signal("SIGKILL");
    await settlesWithin(this.#exited, LIMITS.closeStepMs);
    trees.delete(this);
    if (trees.size === 0) process.off("exit", killAll);
  }
}
