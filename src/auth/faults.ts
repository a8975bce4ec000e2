import { codeOf, Fault, messageOf } from "../errors.ts";

/** A token could not be had. The trouble is on the way to the sign-in service, and not to the server itself. */
export class RenewalFault extends Fault {}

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
