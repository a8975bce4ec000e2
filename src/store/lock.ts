import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { makePrivateFolder } from "./secret-file.ts";

const POLL_MS = 25;

/** SQLite's codes for a lock that another connection holds, and for a lost race to get one. */
const LOCKED = new Set([5, 15]);

export function isLocked(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return "errcode" in error ? LOCKED.has(Number(error.errcode) & 0xff) : isLocked(error.cause);
}

/** Runs `work` at once, and again for as long as it meets a lock, leaving the thread free in between. */
export async function whenUnlocked<T>(work: () => T, waitMs: number): Promise<T> {
  for (const deadline = performance.now() + waitMs; ; await sleep(POLL_MS)) {
    try {
      return work();
    } catch (error) {
      if (!isLocked(error) || performance.now() > deadline) throw error;
    }
  }
}

/**
 * Takes a lock between processes, or throws an error that `isLocked` knows. It is an open transaction on an empty SQLite
 * file, so the system frees it when its holder dies, and never before. Returns the way to free it.
 */
export function lock(file: string): () => void {
  return begin(file, "BEGIN IMMEDIATE");
}

/** As `lock`, for one that any number may hold at once. Only the instant of an `isShared` can be in its way. */
export function share(file: string): () => void {
  return begin(file, `PRAGMA busy_timeout = ${POLL_MS}; BEGIN; SELECT * FROM sqlite_schema`);
}

/** As `lock`, but it returns nothing if another holds it. */
export function tryLock(file: string, take = lock): (() => void) | undefined {
  try {
    return take(file);
  } catch (error) {
    if (isLocked(error)) return undefined;
    throw error;
  }
}

/** Whether anyone holds a `share` of it. */
export function isShared(file: string): boolean {
  const unlock = tryLock(file, () => begin(file, "BEGIN EXCLUSIVE"));
  unlock?.();
  return !unlock;
}

function begin(file: string, sql: string): () => void {
  makePrivateFolder(dirname(file));
  const db = new DatabaseSync(file);
  try {
    db.exec(sql);
    return () => db.close();
  } catch (error) {
    db.close();
    throw error;
  }
}
