/**
 * A map for what comes and goes with every call. A busy `Map` keeps moving to a new table, and V8 leaves the entries in
 * the old one, with a link to the next. One such table in the old generation would keep every later call in memory until
 * a full collection. So each value is in a box, which is emptied when it leaves. Keys still linger, so they should be small.
 */
export class InFlight<Value, Key = unknown> implements Iterable<Value> {
  readonly #boxes = new Map<Key | number, { value?: Value }>();
  #added = 0;

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key | number, value: Value): void {
    this.#boxes.set(key, { value });
  }

  /** For values that have no keys, and never beside `set`. Returns the one that takes it out again. */
  add(value: Value): number {
    this.set(++this.#added, value);
    return this.#added;
  }

  /** Removes it. */
  take(key: Key | number): Value | undefined {
    const box = this.#boxes.get(key);
    if (!box) return undefined;
    const { value } = box;
    box.value = undefined;
    this.#boxes.delete(key);
    return value;
  }

  keys(): IteratorObject<Key> {
    return this.#boxes.keys() as IteratorObject<Key>;
  }

  values(): IteratorObject<Value> {
    return this.#boxes.values().map(({ value }) => value as Value);
  }

  [Symbol.iterator](): IteratorObject<Value> {
    return this.values();
  }
}
