import type { Store } from "./store.ts";

/** A standing "allow always", which holds for one caller and one exact definition of a tool. */
export interface Grant {
  server: string;
  tool: string;
  holder: string;
  /** A digest of the definition that was approved. */
  definition: string;
}

export function isGranted(store: Store, { server, tool, holder, definition }: Grant): boolean {
  const sql = "SELECT 1 FROM grants WHERE server = ? AND tool = ? AND holder = ? AND definition = ?";
  return store.tryRead(() => store.query(sql, server, tool, holder, definition).length > 0) ?? false;
}

export function saveGrant(store: Store, { server, tool, holder, definition }: Grant): void {
  store.writeSoon(`grant ${JSON.stringify([server, tool, holder])}`, () => {
    store.query("REPLACE INTO grants VALUES (?, ?, ?, ?, ?)", server, tool, holder, definition, Date.now());
  });
}

export function listGrants(store: Store): (Grant & { grantedAt: number })[] {
  return store.query("SELECT server, tool, holder, definition, granted_at AS grantedAt FROM grants ORDER BY 1, 2, 3");
}

/** Without a tool, all of the server's. Returns how many there were. */
export function revokeGrants(store: Store, server: string, tool?: string): Promise<number> {
  const sql = "DELETE FROM grants WHERE server = ? AND tool = coalesce(?, tool) RETURNING 1";
  return store.write(() => store.query(sql, server, tool ?? null).length);
}
