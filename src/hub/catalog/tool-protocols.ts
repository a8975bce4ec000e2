import type { Store } from "../../store/store.ts";

/** By a tool's own name, the revision that it has turned out to need. To find that out costs a failed call, so it is stored. */
export class ToolProtocols {
  readonly #store: Store;
  readonly #key: string;
  /** The tools that this hub has seen fail. What an earlier one saw may no longer be true of the server. */
  readonly #seenHere = new Set<string>();
  #known?: Map<string, string>;

  constructor(store: Store, server: string, place: string) {
    this.#store = store;
    this.#key = `tool protocols ${server} ${place}`;
  }

  of(tool: string): string | undefined {
    this.#known ??= this.#stored();
    return this.#known.get(tool);
  }

  isSeenHere(tool: string): boolean {
    return this.#seenHere.has(tool);
  }

  learn(tool: string, protocol: string): void {
    this.#seenHere.add(tool);
    this.#change((known) => known.set(tool, protocol));
  }

  /** Drops what an earlier hub stored for a tool. */
  doubt(tool: string): void {
    if (this.of(tool) && !this.isSeenHere(tool)) this.#change((known) => known.delete(tool));
  }

  /** Another hub may have stored more meanwhile. */
  #change(change: (known: Map<string, string>) => void): void {
    const stored = this.#stored();
    this.#known ??= stored;
    for (const known of [this.#known, stored]) change(known);
    this.#store.saveNote(this.#key, [...stored]);
  }

  #stored(): Map<string, string> {
    return new Map(this.#store.tryRead(() => this.#store.note(this.#key)) as [string, string][] | undefined);
  }
}
