import { listOf } from "../json-values.ts";
import { LIMITS } from "../limits.ts";
import { parseJson } from "../parse-json.ts";
import { fileNamesIn, fileReference, sizeText } from "../protocol/file-reference.ts";
import type { FileParameter } from "../serve/site/contract.ts";
import { upload } from "./api.ts";
import { fill, h } from "./dom.ts";

type Field = HTMLInputElement | HTMLTextAreaElement;

const LABELS = { file: "Choose a file", files: "Add files", text: "From a file", inside: "Insert a file" };

/** The files that were chosen for one tool. A field holds a reference to each, and the bytes stay here until a call. */
export class ChosenFiles {
  readonly #files = new Map<string, File>();

  /** Sends the hub those that these arguments refer to. Resolves to the name and the id of each. */
  async uploadFor(args: unknown): Promise<[string, string][]> {
    const sent: [string, string][] = [];
    for (const [name, file] of this.#among(fileNamesIn(args))) sent.push([name, await upload(file)]);
    return sent;
  }

  /** The button that puts a file into a field, and the names and sizes of those that it holds. */
  picker(field: Field, takes: FileParameter["takes"]): HTMLElement {
    const isJson = field.matches(".code");
    const status = h("p", { class: "hint", role: "status" });
    const describe = (): void => {
      const held = this.#among(fileNamesIn(isJson ? parseJson(field.value) : field.value));
      status.className = "hint";
      fill(status, held.map(([, { name, size }]) => `${name}, ${sizeText(size)}`).join(" · "));
    };
    const put = (references: string[]): void => {
      const [first = ""] = references;
      if (!isJson) field.value = first;
      else if (takes === "files")
        field.value = JSON.stringify([...listOf(parseJson(field.value)), ...references], null, 2);
      else if (takes !== "inside") field.value = JSON.stringify(first);
      else field.setRangeText(JSON.stringify(first), field.selectionStart ?? 0, field.selectionEnd ?? 0, "end");
    };
    const onchange = (): void => {
      const files = [...(input.files ?? [])];
      // So that the same file can be chosen again.
      input.value = "";
      const large = files.find(({ size }) => size > LIMITS.fileBytes);
      if (large) {
        status.className = "problem";
        fill(status, `"${large.name}" has ${sizeText(large.size)}, and the limit is ${sizeText(LIMITS.fileBytes)}.`);
      } else if (files.length > 0) {
        put(files.map((file) => this.#add(file)));
        describe();
      }
    };
    const input = h("input", { type: "file", hidden: true, multiple: takes === "files", onchange });
    const look = takes === "text" || takes === "inside" ? "plain" : undefined;
    const choose = h("button", { type: "button", class: look, onclick: () => input.click() }, LABELS[takes]);
    field.addEventListener("input", describe);
    describe();
    return h("div", "row file-picker", choose, status, input);
  }

  #among(names: string[]): [string, File][] {
    return [...this.#files].filter(([name]) => names.includes(name));
  }

  /** Returns its reference. Two files may have one name. */
  #add(file: File): string {
    const own = file.name.replaceAll("?", "_").trim();
    let name = own;
    for (let count = 2; this.#files.has(name); count++) name = `${own} (${count})`;
    this.#files.set(name, file);
    return fileReference(name);
  }
}
