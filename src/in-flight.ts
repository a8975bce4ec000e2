/**
 * A map for what comes and goes with every call. A busy `Map` keeps moving to a new table, and V8 leaves the entries in
 * the old one, with a link to the next. One such table in the old generation would keep every later call in memory until
 * a full collection. So each value is in a box, which is emptied when it leaves. Keys should be small.
 */
export class InFlight<Value, Key = unknown> implements Iterable<Value> {
  readonly #boxes = new Map<Key | symbol, { value?: Value }>();

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key | symbol, value: Value): void {
    this.#boxes.set(key, { value });
  }

  /** For a value that has no key. Returns the one that takes it out again. */
  add(value: Value): symbol {
    const key = Symbol();
    this.set(key, value);
    return key;
  }

  /** Removes it. */
  take(key: Key | symbol): Value | undefined {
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
