import { Fault } from "../../errors.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import { parseMessages } from "../../protocol/parse.ts";

// Servers say in many ways that they no longer know a session, and a tool that has run can fail in the same words.

export function mentionsSession(text: string): boolean {
  return /session|not initiali[sz]ed/i.test(text);
}

/** An HTTP error of the kind that a forgotten session gets. */
class SessionRefusal extends Fault {
  /** What it is if the session turns out to be alive. */
  readonly otherwise: Fault;
  /** Its status and its words, which are the same for every request in a session that is gone. */
  readonly sign: string;

  constructor(otherwise: Fault, sign: string) {
    super("session-lost", "it has forgotten the session.");
    this.otherwise = otherwise;
    this.sign = sign;
  }
}

/** What an HTTP error becomes when its request was in a session. */
export function inSession(refusal: Fault, status: number, body: string): Fault {
  const [{ error } = {}] = parseMessages(body);
  // These two are about the request itself, whatever their status.
  const other = error?.code === CODE.methodNotFound || error?.code === CODE.invalidParams;
  const lost = status === 404 || status === 410 || (status === 400 && mentionsSession(body));
  return lost && !other ? new SessionRefusal(refusal, `${status} ${error?.message}`) : refusal;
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
  const doubt = (cause: Error): Fault =>
    new Fault(harmless ? "session-lost" : "session-doubted", `it has lost the session (${cause.message}).`);
  const refused = error instanceof SessionRefusal;
  if (error instanceof Fault && !refused) return error.kind === "session-doubted" ? doubt(error) : error;
  if (!suggestsLoss(error)) return error;

  const echo = await ping().catch((failure: unknown) => failure);
  if (refused && echo instanceof SessionRefusal && echo.sign === error.sign) return error;
  const own = refused ? error.otherwise : error;
  return suggestsLoss(echo) ? doubt(own) : own;
}
