import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { patch } from "@decimalturn/toml-patch";
import * as TOML from "smol-toml";
import { draftIn } from "../drafts.ts";
import { Fault, messageOf, syntaxProblem } from "../errors.ts";
import { isObject, type JsonObject, membersOf, same, valueAt } from "../json.ts";
import { ConfigFiles } from "./files.ts";
import { setInJson } from "./json-edit.ts";
import { parseJsonConfig, parseKeepingNumbers } from "./parse.ts";

const OWNER_ONLY = 0o600;

const parseToml = (text: string): JsonObject => TOML.parse(text, { integersAsBigInt: "asNeeded" });

export const parseTomlConfig = (text: string): JsonObject => parseKeepingNumbers(text, "toml", parseToml);

function withValue(parent: unknown, [key = "", ...rest]: string[], value: unknown): JsonObject {
  const object = membersOf(parent);
  return { ...object, [key]: rest.length > 0 ? withValue(object[key], rest, value) : value };
}

/** One JSON, JSON5 or TOML file as it is written: no `$include` is followed, and no variable filled in. */
export class Document {
  readonly file: string;
  /** Its size when it was read. */
  readonly bytesBefore: number;
  readonly #toml: boolean;
  /** What the file holds. */
  #saved: string;
  #text: string;
  #value: JsonObject;

  constructor(file: string, toml = /\.toml$/i.test(file)) {
    const text = new ConfigFiles().text(file);
    this.file = file;
    this.#toml = toml;
    this.#text = this.#saved = text?.trim() || toml ? (text ?? "") : "{}\n";
    this.bytesBefore = Buffer.byteLength(this.#text);
    this.#value = this.#parse(this.#text);
  }

  get value(): JsonObject {
    return this.#value;
  }

  /**
   * Puts `value` at `path`, or with undefined removes what is there. Nothing is written before `save`. False, with
   * nothing changed, if the text would fall below `leastBytes`.
   */
  set(path: string[], value: unknown, leastBytes = 0): boolean {
    if (same(valueAt(this.#value, ...path), value)) return true;
    const refusal = (reason: string): Fault =>
      new Fault("usage", `${this.file} was left as it is: ${reason}. Edit ${path.join(".")} by hand.`);
    if (this.#text.includes("\uFFFD")) throw refusal("it holds bytes that are not UTF-8, which saving would lose");
    for (let depth = 1; depth < path.length; depth++) {
      const parent = path.slice(0, depth);
      if (!isObject(valueAt(this.#value, ...parent) ?? {})) throw refusal(`${parent.join(".")} is not an object`);
    }
    const wanted = withValue(this.#value, path, value);
    const text = this.#toml
      ? patch(this.#text, withValue(parseToml(this.#text), path, value), {
          inlineTableStart: path.length,
          trailingNewline: 1,
        })
      : setInJson(this.#text, path, value);
    const parsed = this.#parse(text);
    if (!same(parsed, wanted)) throw refusal("a key on the way is written twice");
    if (Buffer.byteLength(text) < leastBytes) return false;
    this.#text = text;
    this.#value = parsed;
    return true;
  }

  /** Replaces the file in one step, through any symbolic link. It keeps its mode, unless it is new or `secret`. */
  save({ secret = false } = {}): void {
    if (this.#text === this.#saved) return;
    const target = existsSync(this.file) ? realpathSync(this.file) : this.file;
    let draft: string | undefined;
    try {
      const old = statSync(target, { throwIfNoEntry: false });
      if (old && (old.mode & 0o222) === 0) throw new Error("it is read-only");
      mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
      draft = draftIn(dirname(target));
      writeFileSync(draft, this.#text, { mode: OWNER_ONLY, flush: true });
      if (old && !secret) chmodSync(draft, old.mode);
      // Under sudo, the file would become root's.
      if (old && process.getuid?.() === 0) chownSync(draft, old.uid, old.gid);
      renameSync(draft, target);
      this.#saved = this.#text;
    } catch (error) {
      if (draft && existsSync(draft)) rmSync(draft);
      throw new Fault("usage", `${this.file} cannot be written: ${messageOf(error)}.`);
    }
  }

  #parse(text: string): JsonObject {
    let value: unknown;
    try {
      value = this.#toml ? parseTomlConfig(text) : parseJsonConfig(text);
    } catch (error) {
      // The rest of a TOML error quotes the lines around the fault, which may hold a secret.
      const place = error instanceof TOML.TomlError ? ` at ${error.line}:${error.column}` : "";
      const reason = syntaxProblem(error);
      throw new Fault("usage", `${this.file} does not parse: ${reason}${place} (line:column).`);
    }
    if (isObject(value)) return value;
    throw new Fault("usage", `${this.file} must hold an object.`);
  }
}
