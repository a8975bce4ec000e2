/** What nobody comes back for, such as the ticket of a call that another hook refused, is dropped oldest first. */
const MOST_REMEMBERED = 2000;

export class Recent<T> extends Map<string, T> {
  override set(key: string, value: T): this {
    this.delete(key);
    super.set(key, value);
    if (this.size > MOST_REMEMBERED) this.delete(this.keys().next().value as string);
    return this;
  }

  take(key: string): T | undefined {
    const value = this.get(key);
    this.delete(key);
    return value;
  }
}
