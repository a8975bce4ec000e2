import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { mapInSlices } from "../slices.ts";
import type { RegistryCopy } from "./copy.ts";
import { entryOf, type Via } from "./entry.ts";
import type { Need } from "./inputs.ts";
import { publisherOf } from "./names.ts";
import { rank } from "./ranking.ts";
import { type Listing, readServerJson } from "./server-json.ts";

/** A server as `find` shows it. */
export interface Hit {
  name: string;
  title?: string;
  description: string;
  version: string;
  publisher: string;
  /** Its source code or its site, as its publisher claims. */
  website?: string;
  deprecated: boolean;
  /** Why it is deprecated. */
  statusMessage?: string;
  /** Where it would run. */
  runs?: "local" | "remote";
  via?: Via;
  needs: Need[];
  optional: Need[];
  /** Why it cannot be added. */
  problem?: string;
}

export function hitOf({ name, title, description, version, status, statusMessage, server }: Listing): Hit {
  const { repository, websiteUrl } = readServerJson(server) ?? {};
  const hit: Hit = {
    ...{ name, title: title || undefined, description, version, publisher: publisherOf(name) },
    website: repository?.url || websiteUrl || undefined,
    deprecated: status === "deprecated",
    statusMessage: statusMessage || undefined,
    needs: [],
    optional: [],
  };
  try {
    const { via, needs, optional } = entryOf(server);
    return { ...hit, runs: via === "remote" ? "remote" : "local", via, needs, optional };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { ...hit, problem: error.message };
  }
}

/** The best matches. Among them, those that are deprecated or cannot be added come last. */
export async function hitsIn(copy: RegistryCopy, words: string): Promise<Hit[]> {
  const listings = (await rank(copy, words, LIMITS.registry.hits)).flatMap((name) => copy.get(name) ?? []);
  const isLesser = ({ name, deprecated, problem }: Hit): number => Number(name !== words && (deprecated || !!problem));
  return (await mapInSlices(listings, hitOf)).sort((a, b) => isLesser(a) - isLesser(b));
}
