import type { Handler } from "hono";
import { Fault, messageOf } from "../../errors.ts";
import type { SignIns } from "../../hub/sign-ins.ts";
import { LIMITS } from "../../limits.ts";
import { page } from "./page.ts";

/** Where a provider sends the browser back to. A reload tells the same outcome again, and signs nobody in. */
export function signInCallback(signIns: SignIns): Handler {
  const outcomes = new Map<string, Promise<string>>();
  const finish = (query: string): Promise<string> => {
    const outcome = signIns.finish(new URLSearchParams(query));
    const forget = (): boolean => outcomes.delete(query);
    const keep = (): unknown => setTimeout(forget, LIMITS.signInMs).unref();
    // Anyone can make up a query, so only those of real sign-ins are kept.
    outcome.then(keep, (error) => (isUnknown(error) ? forget() : keep()));
    return outcome;
  };
  return async (c) => {
    const notice = { view: "notice", site: "../" } as const;
    try {
      const server = await outcomes.getOrInsertComputed(new URL(c.req.url).search, finish);
      return page(c, { ...notice, heading: `Signed in to ${server}`, text: "You can close this page." });
    } catch (error) {
      const heading = isUnknown(error) ? "This link is no longer open" : "Not signed in";
      return page(c, { ...notice, heading, text: messageOf(error) }, 400);
    }
  };
}

function isUnknown(error: unknown): boolean {
  return error instanceof Fault && error.kind === "not-found";
}
