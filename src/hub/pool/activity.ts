import { LIMITS } from "../../limits.ts";
import { type ProcessRow, processIds } from "../../sources/process/process-table.ts";

/** The sandbox's relay, which forks for each network connection. Debian's has a number in its name. */
const RELAY = /^socat\d*$/;

/** When one connection was last in use, and what its processes are doing. */
export class Activity {
  #usedAt = performance.now();
  #workedAt = -Infinity;
  #watches = 0;
  /** The processes that were there when it had just connected: the server, and whatever launches and confines it. */
  #launched = new Set<number>();
  /** By process, as of the last look. Unset if a call has come since, whose work says nothing of the time after it. */
  #cpuMs?: Map<number, number>;
  #atWork = false;
  #hasOwnProgram = false;

  get usedAt(): number {
    return this.#usedAt;
  }

  /** Whether a watch looks through it, or its processes were at work at the last look. */
  get occupied(): boolean {
    return this.#watches > 0 || this.#atWork;
  }

  /** Since it was last used, or its processes worked. */
  get quietMs(): number {
    return performance.now() - Math.max(this.#usedAt, this.#workedAt);
  }

  /** Whether the server has started a program that still runs, such as a browser. */
  get hasOwnProgram(): boolean {
    return this.#hasOwnProgram;
  }

  used(): void {
    this.#usedAt = performance.now();
    this.#cpuMs = undefined;
  }

  /** A watch looks through it, until this is disposed of. */
  watched(): Disposable {
    this.#watches++;
    return {
      [Symbol.dispose]: () => {
        this.#watches--;
        this.used();
      },
    };
  }

  /** For a local server, before its first call. */
  async connected(): Promise<void> {
    this.#launched = new Set(await processIds().catch(() => []));
  }

  /** Takes in a look at its processes. With none, there is no telling what it has started, so it counts as having done so. */
  saw(tree: ProcessRow[] | undefined): void {
    if (!tree) {
      [this.#hasOwnProgram, this.#atWork] = [true, false];
      return;
    }
    const before = this.#cpuMs;
    this.#cpuMs = new Map(tree.map(({ pid, cpuMs }) => [pid, cpuMs]));
    this.#launched = this.#launched.intersection(this.#cpuMs);
    this.#hasOwnProgram = tree.some(({ pid, name }) => !this.#launched.has(pid) && !RELAY.test(name));
    if (!before) return;
    const spent = tree.reduce((sum, { pid, cpuMs }) => sum + Math.max(0, cpuMs - (before.get(pid) ?? 0)), 0);
    this.#atWork = spent >= LIMITS.atWorkMs.cpu;
    if (this.#atWork) this.#workedAt = performance.now();
  }
}
