import { globSync } from "node:fs";
import { join } from "node:path";
import { type JsonObject, valueAt } from "../../../json.ts";
import { Document } from "../../document.ts";
import type { Conversion } from "../conversion.ts";

/** Where a client's rules are looked for. */
export interface RuleSource {
  /** The documents that the servers come from. */
  documents: JsonObject[];
  /** The file of the servers at hand. A snippet has none, and no file on this machine speaks for it. */
  file?: string;
  /** The project that they belong to. */
  folder: string;
  /** The client's other files. One that does not exist is empty, and one that does not parse stops the import. */
  read(...files: string[]): JsonObject[];
}

/** Applies to one server the rules that a client keeps outside that server's entry. */
export type Restriction = (name: string, to: Conversion) => void;

export function ruleSource(documents: JsonObject[], folder: string, file?: string): RuleSource {
  const read = (...files: string[]): JsonObject[] => (file ? files.map((each) => new Document(each).value) : []);
  return { documents, folder, file, read };
}

/** The items of the list at `path` in each document. */
export function itemsAt(documents: unknown[], ...path: string[]): unknown[] {
  return documents.flatMap((document) => valueAt(document, ...path) ?? []);
}

export function textsAt(documents: unknown[], ...path: string[]): string[] {
  return itemsAt(documents, ...path).filter((item) => typeof item === "string");
}

export function filesIn(cwd: string, pattern: string): string[] {
  return globSync(pattern, { cwd }).map((name) => join(cwd, name));
}

/** The folder in which an administrator sets a client's rules for the whole machine. */
export function systemFolder(names: { linux: string; darwin: string; win32: string }): string {
  if (process.platform === "darwin") return join("/Library/Application Support", names.darwin);
  return process.platform === "win32" ? names.win32 : join("/etc", names.linux);
}
