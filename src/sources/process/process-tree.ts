import type { ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { pidtree } from "pidtree";
import { LIMITS } from "../../limits.ts";
import { settlesWithin } from "../../time.ts";
import { guardGroup } from "./watchdog.ts";

/** Whether a child can lead a process group, through which one signal reaches all that it starts. */
export const HAS_GROUPS = process.platform !== "win32";

const POLL_MS = 20;

type Entry = { pid: number; ppid?: number };

/** Trees that end in the same turn share one listing of the machine's processes. */
let listing: Promise<Map<number | undefined, Entry[]>> | undefined;

async function descendantsOf(root: number): Promise<number[]> {
  listing ??= Promise.resolve().then(async () => {
    listing = undefined;
    return Map.groupBy(await pidtree(-1, { advanced: true }).catch((): Entry[] => []), ({ ppid }) => ppid);
  });
  const children = await listing;
  const found = new Set([root]);
  for (const parent of found) for (const { pid } of children.get(parent) ?? []) found.add(pid);
  return [...found].slice(1);
}

/** A child and everything that it started. */
export class ProcessTree {
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;
  /** What is not known to be gone. A negative id is the group. */
  readonly #targets: Set<number>;
  readonly #unguard?: () => void;

  constructor(child: ChildProcess, pid: number) {
    this.#child = child;
    this.#exited = new Promise((resolve) => child.once("exit", resolve));
    this.#targets = new Set([HAS_GROUPS ? -pid : pid]);
    // On Windows, Node puts its children in a job that ends with it.
    if (HAS_GROUPS) this.#unguard = guardGroup(pid);
  }

  /** Ends the child's input, then sends SIGTERM, then SIGKILL, each after a deadline. */
  async end(): Promise<void> {
    const { pid, exitCode, signalCode, stdin } = this.#child;
    if (pid !== undefined && exitCode === null && signalCode === null) {
      // Descendants that left the group, as browsers do, can only be found while their parent lives.
      const descendants = descendantsOf(pid);
      if (await settlesWithin(descendants, 5 * LIMITS.closeStepMs))
        for (const each of await descendants) this.#targets.add(each);
    }
    stdin?.end();
    await settlesWithin(this.#exited, LIMITS.closeStepMs);
    this.#signal("SIGTERM");
    for (let waited = 0; waited < LIMITS.closeStepMs && this.#signal(0); waited += POLL_MS) await sleep(POLL_MS);
    this.#signal("SIGKILL");
    await settlesWithin(this.#exited, LIMITS.closeStepMs);
    this.#unguard?.();
  }

  /** True if anything was left to receive it. */
  #signal(signal: NodeJS.Signals | 0): boolean {
    for (const target of this.#targets) {
      try {
        process.kill(target, signal);
      } catch {
        this.#targets.delete(target);
      }
    }
    return this.#targets.size > 0;
  }
}
