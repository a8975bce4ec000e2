import { fileNamesIn, fileReference } from "../../protocol/file-reference.ts";
import { upload } from "../api.ts";

/** The files that were chosen for one tool. A field holds a reference to each, and the bytes stay here until a call. */
export class ChosenFiles {
  readonly #files = new Map<string, File>();

  /** Returns its reference. Two files may have one name. */
  add(file: File): string {
    const own = file.name.replaceAll("?", "_").trim();
    let name = own;
    for (let count = 2; this.#files.has(name); count++) name = `${own} (${count})`;
    this.#files.set(name, file);
    return fileReference(name);
  }

  /** Those that a value refers to, by their names there. */
  namedIn(value: unknown): [string, File][] {
    const names = fileNamesIn(value);
    return [...this.#files].filter(([name]) => names.includes(name));
  }

  /** Sends the hub those that these arguments refer to. Resolves to the name and the id of each. */
  async uploadFor(args: unknown): Promise<[string, string][]> {
    const sent: [string, string][] = [];
    for (const [name, file] of this.namedIn(args)) sent.push([name, await upload(file)]);
    return sent;
  }
}
