/** Gives each entry of a journal a key, so that its element stays its own. Those of one millisecond go by their order. */
export function keyed<T extends { at: number }>(entries: T[]): [key: string, entry: T][] {
  const seen = new Map<number, number>();
  return entries.map((entry) => {
    seen.set(entry.at, (seen.get(entry.at) ?? 0) + 1);
    return [`${entry.at} ${seen.get(entry.at)}`, entry];
  });
}
