import { setImmediate as immediately } from "node:timers/promises";

// The hub shares its thread with every chat of the gateway, so long work is done a slice at a time.

const SLICE_MS = 8;

/** When sliced work began in this turn of the event loop. All such work shares one slice. */
let startedAt: number | undefined;

function isSpent(): boolean {
  if (startedAt !== undefined) return performance.now() - startedAt > SLICE_MS;
  startedAt = performance.now();
  setImmediate(() => {
    startedAt = undefined;
  });
  return false;
}

/** Lets timers and I/O run. A single `setImmediate` can come before either. */
export async function nextTurn(): Promise<void> {
  await immediately();
  await immediately();
}

/** Like `map`, but lets other work run in between. A short list takes no turn of the event loop. */
export async function mapInSlices<T, Mapped>(items: Iterable<T>, map: (item: T) => Mapped): Promise<Mapped[]> {
  const mapped: Mapped[] = [];
  for (const item of items) {
    while (isSpent()) await nextTurn();
    mapped.push(map(item));
  }
  return mapped;
}
