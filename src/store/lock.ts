import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { makePrivateFolder } from "./secret-file.ts";

const POLL_MS = 25;

function tryLock(db: DatabaseSync): boolean {
  try {
    db.exec("BEGIN IMMEDIATE");
    return true;
  } catch (error) {
    if (/locked/.test(messageOf(error))) return false;
    throw error;
  }
}

/**
 * Runs `work` while no other process does under the same name. The lock is an open transaction on an empty SQLite
 * file, so the system frees it when its holder dies, and never before.
 */
export async function exclusively<T>(home: string, name: string, work: () => Promise<T>): Promise<T> {
  const folder = join(home, "locks");
  makePrivateFolder(folder);
  const db = new DatabaseSync(join(folder, name));
  try {
    for (const deadline = Date.now() + LIMITS.lockWaitMs; !tryLock(db); await sleep(POLL_MS)) {
      if (Date.now() > deadline) throw new Fault("unreachable", "another process is stuck renewing its token.");
    }
    return await work();
  } finally {
    db.close();
  }
}
