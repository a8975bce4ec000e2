/**
 * A limit that callers share. A caller gets more only while it holds less than is still free. So one caller can have
 * half of it, and whatever some hold, there is room for the next.
 */
export class Quota {
  readonly #limit: number;
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  heldBy(caller: string): number {
    return this.#held.get(caller) ?? 0;
  }

  hasRoomFor(caller: string): boolean {
    return this.roomFor(caller) > 0;
  }

  /** By how much what is free exceeds what the caller holds. */
  roomFor(caller: string): number {
    return this.#limit - this.#total - this.heldBy(caller);
  }

  /** Returns the way to give it back, which is harmless when called twice. */
  take(caller: string, amount = 1): () => void {
    let left = amount;
    this.#add(caller, left);
    return () => {
      this.#add(caller, -left);
      left = 0;
    };
  }

  #add(caller: string, amount: number): void {
    const held = this.heldBy(caller) + amount;
    this.#total += amount;
    if (held > 0) this.#held.set(caller, held);
    else this.#held.delete(caller);
  }
}
