import type { Store } from "./store.ts";

/** A standing "allow always", which holds for one caller and one exact definition of a tool. */
export interface Grant {
  server: string;
  tool: string;
  holder: string;
  /** The holder in words. */
  label?: string;
  /** A digest of the definition that was approved. */
  definition: string;
}

export function isGranted(store: Store, { server, tool, holder, definition }: Grant): boolean {
  const sql = "SELECT 1 FROM grants WHERE server = ? AND tool = ? AND holder = ? AND definition = ?";
  return store.tryRead(() => store.query(sql, server, tool, holder, definition).length > 0) ?? false;
}

export function saveGrant(store: Store, { server, tool, holder, label, definition }: Grant): void {
  store.writeSoon(`grant ${JSON.stringify([server, tool, holder])}`, () => {
    store.query(
      "REPLACE INTO grants VALUES (?, ?, ?, ?, ?, ?)",
      server,
      tool,
      holder,
      definition,
      Date.now(),
      label ?? null,
    );
  });
}

export function listGrants(store: Store): (Grant & { grantedAt: number })[] {
  return store.query(
    "SELECT server, tool, holder, coalesce(label, holder) AS label, definition, granted_at AS grantedAt FROM grants ORDER BY 1, 2, 3",
  );
}

/** Without a tool or a holder, those of any. A holder goes by its name or its label. Returns how many there were. */
export function revokeGrants(store: Store, server: string, tool?: string, holder?: string): Promise<number> {
  const sql = `DELETE FROM grants WHERE server = ?1 AND tool = coalesce(?2, tool)
               AND (?3 IS NULL OR ?3 IN (holder, label)) RETURNING 1`;
  return store.write(() => store.query(sql, server, tool ?? null, holder ?? null).length);
}
