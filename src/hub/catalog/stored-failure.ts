import { digest } from "../../json.ts";
import type { Store } from "../../store/store.ts";

export interface Failure {
  message: string;
  /** The server gave no answer, as opposed to a refusal. */
  isOutage: boolean;
  /** Set while it needs sign-in, with the stamp of the credential that it refused. */
  signedOut?: { stamp?: number };
}

/** A server's last failure, kept for the next hub. */
export class StoredFailure {
  readonly #store: Store;
  readonly #key: string;

  constructor(store: Store, configFile: string, server: string, place: string) {
    this.#store = store;
    this.#key = `failure ${server} ${digest([configFile, place])}`;
  }

  read(): Failure | undefined {
    return (this.#store.tryRead(() => this.#store.note(this.#key)) as Failure | null) ?? undefined;
  }

  write(failure: Failure | undefined): void {
    if (JSON.stringify(failure) !== JSON.stringify(this.read())) this.#store.saveNote(this.#key, failure ?? null);
  }
}
