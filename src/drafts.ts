import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf } from "./errors.ts";

// A draft may hold secrets, and a process that is killed cannot remove its own. So its name says whose it is.

const DRAFT = /^\.clawspan-draft-(\d+)-[\da-f]{12}$/;

function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Removes the drafts of processes that have ended. */
export function removeLeftDrafts(folder: string): void {
  for (const name of readdirSync(folder)) {
    const [, pid] = DRAFT.exec(name) ?? [];
    try {
      if (pid && hasEnded(Number(pid))) rmSync(join(folder, name), { recursive: true, force: true });
    } catch {
      // It is another user's.
    }
  }
}

/** A free path for a draft in `folder`, which is cleared of the drafts that were left there. */
export function draftIn(folder: string): string {
  removeLeftDrafts(folder);
  return join(folder, `.clawspan-draft-${process.pid}-${randomBytes(6).toString("hex")}`);
}

/** Runs `work` with an owner-only temporary folder. */
export async function withDraftFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = draftIn(tmpdir());
  mkdirSync(folder, { mode: 0o700 });
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
