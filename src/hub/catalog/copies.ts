import type { Store } from "../../store/store.ts";

type Known = "seen" | "works" | "cannot";

/** Whether two processes of one local server can run at once. It is stored, by what the entry runs. */
export class Copies {
  readonly #store: Store;
  readonly #key: string;
  #seenHere = false;

  constructor(store: Store, server: string, place: string) {
    this.#store = store;
    this.#key = `copies ${server} ${place}`;
  }

  /** Undefined until two have been tried or seen. Another process may have found out, so it is read each time. */
  get work(): boolean | undefined {
    const known = this.#known;
    return known && known !== "cannot";
  }

  /** The result of a test of two at once. It overrides all that was known. */
  note(works: boolean): void {
    this.#store.saveNote(this.#key, works ? "works" : "cannot");
  }

  /** Two have answered calls side by side. That does not override a test. */
  seen(): void {
    if (!this.#seenHere && !this.#known) this.#store.saveNote(this.#key, "seen");
    this.#seenHere = true;
  }

  get #known(): Known | undefined {
    return this.#store.tryRead(() => this.#store.note(this.#key)) as Known | undefined;
  }
}
