import { LIMITS } from "../../limits.ts";
import type { Store } from "../../store/store.ts";

/** Which servers the latest turns of each kind have called. It is kept across restarts. */
export class Habits {
  readonly #store: Store;
  /** The latest is last. */
  readonly #byKind = new Map<string, string[][]>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** The servers that nearly all of them called. */
  usual(kind: string): string[] {
    const turns = this.#of(kind);
    const { least, percent } = LIMITS.habitTurns;
    if (turns.length < least) return [];
    const isUsual = (server: string): boolean =>
      100 * turns.filter((used) => used.includes(server)).length >= percent * turns.length;
    return [...new Set(turns.flat())].filter(isUsual);
  }

  /** Returns the way to tell that the new turn has called a server. */
  begin(kind: string): (server: string) => void {
    const [turns, used] = [this.#of(kind), [] as string[]];
    const save = (): void => this.#store.saveNote(`habits ${kind}`, turns);
    turns.push(used);
    turns.splice(0, turns.length - LIMITS.habitTurns.most);
    save();
    return (server) => {
      if (used.includes(server)) return;
      used.push(server);
      save();
    };
  }

  #of(kind: string): string[][] {
    const stored = (): string[][] =>
      (this.#store.tryRead(() => this.#store.note(`habits ${kind}`)) ?? []) as string[][];
    return this.#byKind.getOrInsertComputed(kind, stored);
  }
}
