export type FaultCode =
  /** The command line or the config is wrong. */
  | "usage"
  /** No such server, tool, prompt or resource, as far as this caller may know. */
  | "not-found"
  /** The request never reached the server. */
  | "unreachable"
  /** The server answered with an HTTP error. */
  | "rejected"
  /** The server refused the request, and asks for fewer. */
  | "busy"
  /** The server wants credentials, or other ones. */
  | "unauthorized"
  /** The server no longer knows the session, and refused the request without running it. */
  | "session-lost"
  /** The server has lost the session, in words that leave open whether the request ran. */
  | "session-doubted"
  /** Its caller took the request back before it was sent. */
  | "cancelled"
  /** A person said no. */
  | "denied"
  /** Nobody answered in time, or what the answer was for has changed. */
  | "expired"
  /** The call has stopped until a person answers. */
  | "awaiting"
  /** The request was sent, and may or may not have run. */
  | "outcome-unknown"
  /** The store, or a part of it, cannot be read or written. */
  | "store"
  | "limit";

/** A failure that Clawspan words itself, as opposed to a server's own JSON-RPC error. The message says what to do. */
export class Fault extends Error {
  readonly kind: FaultCode;

  constructor(kind: FaultCode, message: string) {
    super(message);
    this.kind = kind;
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && "code" in error ? error.code : undefined;
}

/** What a parser of JSON5 or TOML objects to, without the lines that it quotes, which may hold a secret. */
export function syntaxProblem(error: unknown): string {
  return messageOf(error).replace(/^JSON5: |\n.*/gs, "");
}
