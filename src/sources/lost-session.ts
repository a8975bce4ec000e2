import { Fault, messageOf } from "../errors.ts";
import { CODE, RpcError } from "../protocol.ts";
import { parseMessages } from "./wire.ts";

// Servers say in many ways that they no longer know a session, and a tool that has run can fail in the same words.

export function mentionsSession(text: string): boolean {
  return /session|not initiali[sz]ed/i.test(text);
}

/** An HTTP error of the kind that a forgotten session gets. */
class SessionRefusal extends Fault {
  /** What it is if the session turns out to be alive. */
  readonly otherwise: Fault;

  constructor(otherwise: Fault) {
    super("session-lost", "it has forgotten the session.");
    this.otherwise = otherwise;
  }
}

/** What an HTTP error becomes when its request was in a session. */
export function inSession(refusal: Fault, status: number, body: string): Fault {
  const [{ error } = {}] = parseMessages(body);
  // These two are about the request itself, whatever their status.
  const other = error?.code === CODE.methodNotFound || error?.code === CODE.invalidParams;
  const lost = status === 404 || status === 410 || (status === 400 && mentionsSession(body));
  return lost && !other ? new SessionRefusal(refusal) : refusal;
}

function suggestsLoss(error: unknown): boolean {
  if (error instanceof Fault) return error.kind === "session-lost" || error.kind === "session-doubted";
  if (!(error instanceof RpcError) || error.code === CODE.invalidParams) return false;
  return error.code === CODE.invalidRequest || mentionsSession(error.message);
}

/**
 * What a request's error in a remote session comes to. If it is the session that is gone, a `ping` fails in the same
 * way. `harmless` says that the request may be sent again even if it has run.
 */
export async function judged(error: Error, ping: () => Promise<unknown>, harmless: boolean): Promise<Error> {
  const isGone = (): Promise<boolean> => ping().then(() => false, suggestsLoss);
  if (error instanceof SessionRefusal) return (await isGone()) ? error : error.otherwise;
  const doubted = error instanceof Fault ? error.kind === "session-doubted" : suggestsLoss(error) && (await isGone());
  if (!doubted) return error;
  return new Fault(harmless ? "session-lost" : "session-doubted", `it has lost the session (${messageOf(error)}).`);
}
