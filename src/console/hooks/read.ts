import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../errors.ts";
import type { Reads } from "../../serve/site/contract.ts";
import { NoAnswer, read, SignedOut } from "../api.ts";
import { useHub } from "./hub-state.ts";

export interface Loaded<T> {
  data?: T;
  problem?: string;
}

/** Loads something at each look at the hub, until it has the `version` given. A new `key` starts from nothing. */
export function useLoaded<T>(key: string, load: () => Promise<T>, version?: string): Loaded<T> {
  const state = useHub();
  const [last, setLast] = useState<Loaded<T> & { key: string; version?: string; turn: number }>({ key, turn: 0 });
  const turns = useRef(0);
  useEffect(() => {
    if (version !== undefined && last.key === key && last.version === version) return;
    const turn = ++turns.current;
    const show = (next: Loaded<T> & { version?: string }): void =>
      setLast((shown) => (shown.turn > turn ? shown : { ...next, key, turn }));
    load().then(
      (data) => show({ data, version }),
      // The whole page says those two.
      (error) => error instanceof NoAnswer || error instanceof SignedOut || show({ problem: messageOf(error) }),
    );
  }, [key, state]);
  return last.key === key ? last : {};
}

export function useRead<Name extends keyof Reads>(
  name: Name,
  ...query: Parameters<Reads[Name]>
): Loaded<ReturnType<Reads[Name]>> {
  return useLoaded(JSON.stringify([name, query]), () => read(name, ...query));
}
