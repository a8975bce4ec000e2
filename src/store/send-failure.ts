import type { Store } from "./store.ts";

// Why the gateway's messages do not reach the owner. It is in the store so that any hub's `doctor` can tell.

const NOTE = "send failure";

export function sendFailureIn(store: Store): string | undefined {
  return (store.tryRead(() => store.note(NOTE)) as string | null) ?? undefined;
}

export function noteSendFailure(store: Store, failure: string | undefined): void {
  if (failure !== sendFailureIn(store)) store.saveNote(NOTE, failure ?? null);
}
