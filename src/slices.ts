import { setImmediate as immediately } from "node:timers/promises";

// The hub shares its thread with every chat of the gateway, so long work is done a slice at a time.

const SLICE_MS = 8;
/** The way of a shorter message through the hub is never worth a pause. */
const LARGE_MESSAGE = 100_000;

/** When sliced work began in this turn of the event loop. All such work shares one slice. */
let startedAt: number | undefined;

function startSlice(): void {
  if (startedAt !== undefined) return;
  startedAt = performance.now();
  setImmediate(() => {
    startedAt = undefined;
  });
}

export const isSliceSpent = (): boolean => startedAt !== undefined && performance.now() - startedAt > SLICE_MS;

/** Has the time from now on count for `pauseIfBusy`, if a message of this size is about to be parsed. */
export function beforeParsing(size: number): void {
  if (size >= LARGE_MESSAGE) startSlice();
}

/** Lets timers and I/O run. A single `setImmediate` can come before either. */
export async function nextTurn(): Promise<void> {
  await immediately();
  await immediately();
}

/** Goes between two steps on a message. It takes no turn of the event loop unless the slice is spent. */
export function pauseIfBusy(): Promise<void> | undefined {
  return isSliceSpent() ? nextTurn().then(startSlice) : undefined;
}

/** Goes before each step of long work whose steps are awaited, but may never wait for I/O. */
export async function pauseWhenSpent(): Promise<void> {
  while (isSliceSpent()) await nextTurn();
  startSlice();
}

/** Like `map`, but lets other work run in between. A short list takes no turn of the event loop. */
export async function mapInSlices<T, Mapped>(items: Iterable<T>, map: (item: T) => Mapped): Promise<Mapped[]> {
  const mapped: Mapped[] = [];
  for (const item of items) {
    while (isSliceSpent()) await nextTurn();
    startSlice();
    mapped.push(map(item));
  }
  return mapped;
}
