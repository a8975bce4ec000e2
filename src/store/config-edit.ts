import { join } from "node:path";
import { OwnFile } from "../config/own-file.ts";
import type { Paths } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { isLocked, lock, whenUnlocked } from "./lock.ts";
import type { Store } from "./store.ts";

/**
 * Runs `edit` on our config file as it is now, and saves it. Commands that run at once take turns. With a `store`, what
 * `edit` writes there is kept only if the file is saved.
 */
export async function editOwnFile<T>(paths: Paths, edit: (own: OwnFile) => T, store?: Store): Promise<T> {
  const unlock = await whenUnlocked(() => lock(join(paths.home, "config.lock")), LIMITS.configLockMs).catch((error) => {
    throw isLocked(error) ? new Fault("busy", `Another command is stuck changing ${paths.config}.`) : error;
  });
  const work = (): T => {
    const own = new OwnFile(paths);
    const result = edit(own);
    own.save();
    return result;
  };
  try {
    return store ? await store.write(work) : work();
  } finally {
    unlock();
  }
}
