import { LIMITS } from "../limits.ts";

interface Kept {
  /** Whose it is. */
  group: string | undefined;
  size: number;
  savedAt: number;
}

/** What has expired, and then, until the rest and `incoming` fit, the oldest of the group that has the most. */
export function toEvict<Item extends Kept>(items: Item[], incoming = { size: 0, count: 0 }): Item[] {
  const { ms, bytes, files } = LIMITS.storedResults;
  const { evicted = [], kept = [] } = Object.groupBy(
    items.toSorted((a, b) => b.savedAt - a.savedAt),
    ({ savedAt }) => (Date.now() - savedAt >= ms ? "evicted" : "kept"),
  );
  const groups = [...Map.groupBy(kept, ({ group }) => group).values()];
  const sizeOf = (group: Item[]): number => group.reduce((sum, { size }) => sum + size, 0);
  let [size, count] = [sizeOf(kept) + incoming.size, kept.length + incoming.count];
  while (groups.length > 0 && (size > bytes || count > files)) {
    const weigh = size > bytes ? sizeOf : (group: Item[]): number => group.length;
    const oldest = groups.reduce((most, group) => (weigh(group) > weigh(most) ? group : most)).pop();
    if (!oldest) break;
    evicted.push(oldest);
    [size, count] = [size - oldest.size, count - 1];
  }
  return evicted;
}
