import { randomBytes } from "node:crypto";
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { draftIn } from "../drafts.ts";
import { codeOf } from "../errors.ts";

export function newSecret(): string {
  return randomBytes(32).toString("base64url");
}

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** The text of an owner-only file, which is made with `initial` if it is missing. Processes that race agree on it. */
export function readOrCreate(file: string, initial: string): string {
  try {
    return readFileSync(file, "utf8").trim();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  makePrivateFolder(dirname(file));
  const draft = draftIn(dirname(file));
  try {
    writeFileSync(draft, `${initial}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  return readFileSync(file, "utf8").trim();
}
