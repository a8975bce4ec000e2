/** A map that drops what was set longest ago, such as the ticket of a call that another hook refused. */
export class Recent<T> extends Map<string, T> {
  readonly #most: number;

  constructor(most = 2000) {
    super();
    this.#most = most;
  }

  override set(key: string, value: T): this {
    this.delete(key);
    super.set(key, value);
    if (this.size > this.#most) this.delete(this.keys().next().value as string);
    return this;
  }

  take(key: string): T | undefined {
    const value = this.get(key);
    this.delete(key);
    return value;
  }
}
