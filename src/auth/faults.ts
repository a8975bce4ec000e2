import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { secondsToWait } from "../time.ts";

/** A token could not be had. The trouble is on the way to the sign-in service, and not to the server itself. */
export class RenewalFault extends Fault {}

/** HTTP 429. */
export class RateLimitFault extends Fault {
  readonly waitSeconds: number;

  constructor(message: string, retryAfter: string | null) {
    super("unreachable", message);
    this.waitSeconds = secondsToWait(retryAfter);
  }
}

/** Sends a request once more if the provider asks for a short wait. */
export async function outwaiting<T>(send: () => Promise<T>): Promise<T> {
  try {
    return await send();
  } catch (error) {
    const ms = error instanceof RateLimitFault ? error.waitSeconds * 1000 : 0;
    if (ms === 0 || ms > LIMITS.busyRetries.ms) throw error;
    await sleep(ms);
    return send();
  }
}

const NAMES_RESOURCE = /\bresource\W+(request )?(parameter|indicator)|\b(param(eter)?|field|key)s?\W+resource\b/i;

/** Whether a provider objects to the resource indicator. Entra has several codes for that. */
export function refusesResource(error: unknown): boolean {
  const code = codeOf(error);
  if (code === "invalid_request") return NAMES_RESOURCE.test(messageOf(error));
  return code === "invalid_target" || code === "invalid_resource";
}

/** For an answer that it cannot parse, the SDK's message is its validator's report. */
export function reasonOf(error: unknown): string {
  const unparsed = /^(?:(HTTP \d+): )?Invalid OAuth error response/.exec(messageOf(error));
  if (unparsed || error instanceof SyntaxError || (error instanceof Error && error.name === "ZodError")) {
    return unparsed?.[1] ?? "its answer is not in OAuth's form";
  }
  return [...new Set([codeOf(error), messageOf(error)])].filter(Boolean).join(": ");
}

export function signInFault(error: unknown): Fault {
  return error instanceof Fault ? error : new Fault("rejected", `its sign-in service refused: ${reasonOf(error)}.`);
}
