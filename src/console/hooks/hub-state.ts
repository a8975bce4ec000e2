import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../errors.ts";
import type { State } from "../../serve/site/contract.ts";
import { inFrame, NoAnswer, read, SignedOut, signIn } from "../api.ts";
import { takeCode } from "../route.ts";
import { forgetKept } from "./kept.ts";

/** Between looks at the hub, while the page is visible. */
const POLL_MS = 1500;
/** A look that takes longer gets a warning. A paused hub takes connections, and says nothing. */
const LATE_MS = 4000;

interface Visit {
  state?: State;
  isSignedOut?: boolean;
  /** Why the code in the address was refused. */
  complaint?: string;
  /** Why the state is out of date. */
  trouble?: string;
}

export const HubState = createContext<State | undefined>(undefined);

/** What the latest look at the hub found. Each look gives a new object. */
export function useHub(): State {
  return useContext(HubState) as State;
}

export function lookAgain(): void {
  dispatchEvent(new Event("acted"));
}

/** Looks at the hub for as long as the page is open. */
export function useVisit(): Visit {
  const [visit, setVisit] = useState<Visit>({});
  useEffect(() => {
    let looking = Promise.resolve();
    let wasLetIn = false;
    let complaint: string | undefined;
    const warn = (error: unknown): void => setVisit((last) => ({ ...last, trouble: messageOf(error) }));
    const look = async (): Promise<void> => {
      const late = setTimeout(() => warn(new NoAnswer()), LATE_MS);
      try {
        const code = takeCode();
        if (code !== undefined) complaint = await signIn(code).then(() => undefined, messageOf);
        setVisit({ state: await read("state") });
        [wasLetIn, complaint] = [true, undefined];
      } catch (error) {
        if (!(error instanceof SignedOut)) return warn(error);
        // The Control UI lends a frame a new key each time that it loads.
        if (inFrame && wasLetIn) return location.reload();
        forgetKept();
        setVisit({ isSignedOut: true, complaint });
      } finally {
        clearTimeout(late);
      }
    };
    // One at a time, so that an old state never replaces a newer one.
    const refresh = (): Promise<void> => {
      looking = looking.then(look);
      return looking;
    };
    const poll = async (): Promise<void> => {
      if (!wasLetIn || !document.hidden) await refresh();
      setTimeout(poll, POLL_MS);
    };
    for (const event of ["acted", "hashchange", "visibilitychange"]) addEventListener(event, refresh);
    void poll();
  }, []);
  return visit;
}
