import { join } from "node:path";
import { type JsonObject, membersOf, valueAt } from "../json.ts";
import { Document } from "./document.ts";
import type { Paths } from "./paths.ts";

export interface Adoption {
  /** The entry as OpenClaw had it, unexpanded. */
  original: JsonObject;
  /** What `adopt` wrote to our file. */
  adopted: JsonObject;
}

/** What `adopt` took, kept for `eject` in our state folder, which an uninstall leaves alone. */
export class Adoptions {
  readonly #document: Document;

  constructor({ home }: Paths) {
    this.#document = new Document(join(home, "adopted.json"));
  }

  get file(): string {
    return this.#document.file;
  }

  get servers(): Map<string, Adoption> {
    const { servers } = this.#document.value;
    return new Map(Object.entries(membersOf(servers)) as [string, Adoption][]);
  }

  /** `maxConcurrentServers` before the first adoption, and after the last. */
  get limit(): { before?: number; after: number } | undefined {
    return valueAt(this.#document.value, "limit") as Adoptions["limit"];
  }

  set limit(limit: { before?: number; after: number } | undefined) {
    this.#document.set(["limit"], limit);
  }

  set(name: string, adoption: Adoption | undefined): void {
    this.#document.set(["servers", name], adoption);
  }

  save(): void {
    this.#document.save({ secret: true });
  }
}
