import { readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { codeOf, Fault, messageOf, syntaxProblem } from "../errors.ts";
import { isObject, type JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { parseJsonConfig } from "./parse.ts";

export function stampOf(file: string): string {
  try {
    // It is asked twice a second, often of a file that does not exist, and an error is costly to make.
    const { ino, size, ctimeMs } = statSync(file, { throwIfNoEntry: false }) ?? {};
    return `${ino} ${size} ${ctimeMs}`;
  } catch (error) {
    return `${codeOf(error)}`;
  }
}

function merge(base: unknown, extra: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(extra)) return [...base, ...extra];
  if (!isObject(base) || !isObject(extra)) return extra;
  return { ...base, ...Object.fromEntries(Object.entries(extra).map(([key, item]) => [key, merge(base[key], item)])) };
}

/** Reads the files of one config, and can tell later whether any of them has changed. */
export class ConfigFiles {
  /** The config files that have been read, with those that they include. */
  readonly documents = new Set<string>();
  readonly #stamps = new Map<string, string>();

  changed(): boolean {
    return this.#stamps.entries().some(([file, stamp]) => stampOf(file) !== stamp);
  }

  /** Undefined if there is no such file. */
  text(file: string): string | undefined {
    this.#stamps.set(file, stampOf(file));
    try {
      if (statSync(file).size > LIMITS.configBytes) throw new Error(`it is over ${LIMITS.configBytes >> 20} MiB`);
      return legacyHookDecode(readFileSync(file));
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw new Fault("usage", `${file} cannot be read: ${messageOf(error)}`);
    }
  }

  /** A JSON5 file, with OpenClaw's `$include` followed. Undefined if there is no such file. */
  document(file: string): JsonObject | undefined {
    const document = this.#parse(file, 0);
    if (document === undefined || isObject(document)) return document;
    throw new Fault("usage", `${file} must hold an object, such as { servers: { … } }.`);
  }

  /** A JSON5 file as it stands. Undefined if there is no such file. */
  value(file: string): unknown {
    const text = this.text(file);
    if (text === undefined) return undefined;
    // An editor or a full disk may have cut it short, so this must not pass for a config with no servers.
    if (!text.trim()) throw new Fault("usage", `${file} is empty. Put {} in it, or delete it.`);
    try {
      return parseJsonConfig(text);
    } catch (error) {
      throw new Fault("usage", `${file} does not parse: ${syntaxProblem(error)} (line:column).`);
    }
  }

  #parse(file: string, depth: number): unknown {
    this.documents.add(file);
    return this.#withIncludes(this.value(file), file, depth);
  }

  #withIncludes(value: unknown, file: string, depth: number): unknown {
    if (!isObject(value)) return value;
    const { $include, ...rest } = value;
    const own = Object.entries(rest).map(([key, item]) => [key, this.#withIncludes(item, file, depth)]);
    if ($include === undefined) return Object.fromEntries(own);
    if (depth >= LIMITS.includeDepth) throw new Fault("usage", `${file}: $include goes round in a circle.`);
    const parts = [$include].flat().map((name) => {
      if (typeof name !== "string") throw new Fault("usage", `${file}: $include takes the names of files.`);
      const part = this.#parse(resolve(dirname(file), name), depth + 1);
      if (part === undefined) throw new Fault("usage", `${file}: $include names ${name}, which does not exist.`);
      return part;
    });
    return (own.length > 0 ? [...parts, Object.fromEntries(own)] : parts).reduce(merge, {});
  }
}
