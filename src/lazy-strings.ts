// A long string in a message may stay the bytes of its JSON until it is read, since to decode it costs more than to pass
// it on. It is a getter, so any reader gets the whole. The console's page loads this too, so it needs nothing of Node's.

/** The JSON of a long string, which is valid and has no half of a character. */
export interface LazyString {
  /** At least its first 40 characters, of which not all are white space. */
  start: string;
  /** Its JSON, with a character for each byte. */
  spelling(): string;
  read(): string;
}

type Members = Record<string, unknown>;

/** By each object that has some: its lazy strings, and a copy of it with only their starts. */
const holders = new WeakMap<object, { skimmed: Members; strings: Map<string, LazyString> }>();

export function defineLazyString(object: Members, key: string, string: LazyString): void {
  const holder = holders.get(object) ?? { skimmed: { ...object }, strings: new Map() };
  holders.set(object, holder);
  holder.skimmed[key] = string.start;
  holder.strings.set(key, string);
  const settle = (value: unknown): unknown => {
    Object.defineProperty(object, key, { value, writable: true });
    holder.skimmed[key] = value;
    holder.strings.delete(key);
    return value;
  };
  Object.defineProperty(object, key, { get: () => settle(string.read()), set: settle });
}

/** For a look at an object's members that needs no more than the start of a long string. */
export const skimmed = <T extends object>(object: T): T => (holders.get(object)?.skimmed as T | undefined) ?? object;

export const lazyStringsOf = (object: object): Map<string, LazyString> | undefined => holders.get(object)?.strings;
