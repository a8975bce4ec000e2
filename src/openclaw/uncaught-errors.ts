import { registerUncaughtExceptionHandler, registerUnhandledRejectionHandler } from "openclaw/plugin-sdk/runtime-env";
import { Fault } from "../errors.ts";
import type { LogSink } from "../log.ts";
import { RpcError } from "../protocol/messages.ts";

/** The host ends its process over any error that nobody caught. This keeps ours from it, and returns the undo. */
export function containUncaughtErrors(log: LogSink): () => void {
  const places = [import.meta.dirname, new URL(".", import.meta.url).href];
  const claim = (error: unknown): boolean => {
    if (!(error instanceof Error)) return false;
    const thrownHere = places.some((place) => error.stack?.includes(place));
    if (!thrownHere && !(error instanceof Fault || error instanceof RpcError)) return false;
    // The message may quote a server, and with it a secret.
    const frames = error.stack?.split("\n").filter((line) => /^\s+at /.test(line));
    log.warn(`An internal ${error.name} was contained. Please report it.\n${frames?.join("\n")}`);
    return true;
  };
  const undo = [registerUnhandledRejectionHandler(claim), registerUncaughtExceptionHandler(claim)];
  return () => {
    for (const each of undo) each();
  };
}
