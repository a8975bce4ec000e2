import type { Tool } from "@modelcontextprotocol/client";
import { LIMITS } from "../limits.ts";
import { SEPARATOR } from "../protocol/tool-names.ts";
import { synonymsOf } from "../search/synonyms.ts";
import { queryTermsOf, rarityOf, SYNONYM_WEIGHT, ToolIndex } from "../search/tool-index.ts";
import { termsOf, wordsOf } from "../search/words.ts";
import { mapInSlices, pauseWhenSpent } from "../slices.ts";
import type { Holder, RegistryCopy, Summary } from "./copy.ts";
import { ownerOf, shortNameOf, withoutFiller } from "./names.ts";

// Servers are ranked as tools are. Only the likeliest matches are indexed, and only for that query.

const QUERY_CHARS = 200;
/** After so many of a server's terms, the bonus for standing in or near its name has halved. */
const NAME_TERMS = 4;
const NO_PARAMETERS = { type: "object" } as const;

/** The slash keeps the many servers that are all named "postgres" from counting as exact matches, in no order. */
function asTool({ name, title, description }: Summary): Tool {
  const [owner, short] = [ownerOf(name), shortNameOf(name)];
  return { name: `${owner}${SEPARATOR}/${short}`, title, description, inputSchema: NO_PARAMETERS };
}

/** Makes a function for all that a server can be found by. It remembers words, which are slow to stem. */
export function termReader(): (summary: Summary) => string[] {
  const known = new Map<string, string[]>();
  return (summary) => {
    const { name, title, description } = asTool(summary);
    const terms = new Set<string>();
    for (const word of wordsOf(`${name} ${title} ${description}`))
      for (const term of known.getOrInsertComputed(word, termsOf)) terms.add(term);
    return [...terms];
  };
}

/** The ids of the servers that have the most of the rarest terms, and have them soonest. */
async function likeliest(terms: string[], holders: Map<string, Holder[]>, size: number): Promise<number[]> {
  const scores = new Map<number, number>();
  for (const [term, found] of holders) {
    const weight = rarityOf(found.length, size) * (terms.includes(term) ? 1 : SYNONYM_WEIGHT);
    await pauseWhenSpent();
    for (const { id, place } of found)
      scores.set(id, (scores.get(id) ?? 0) + weight * (1 + NAME_TERMS / (NAME_TERMS + place)));
  }
  await pauseWhenSpent();
  const best = [...scores].sort((a, b) => b[1] - a[1]).slice(0, LIMITS.registry.ranked);
  return best.map(([id]) => id);
}

/** The names of the best matches, best first. A server's whole name always finds it first. */
export async function rank(copy: RegistryCopy, words: string, limit: number): Promise<string[]> {
  const asked = words.trim().slice(0, QUERY_CHARS);
  const exact = copy.get(asked) ? [asked] : [];
  const query = exact.length > 0 ? shortNameOf(asked) : withoutFiller(asked).trim() || asked;
  const [terms, { size }] = [queryTermsOf(query), copy];
  const forms = new Set([...terms, ...terms.flatMap(synonymsOf)]);
  const holders = new Map(await mapInSlices(forms, (term) => [term, copy.holdersOf(term)] as const));
  const candidates = copy.summaries(await likeliest(terms, holders, size));
  const names = new Map(await mapInSlices(candidates, (each) => [asTool(each), each.name] as const));
  const counts = new Map(holders.entries().map(([term, found]) => [term, found.length]));
  const index = await ToolIndex.of([...names.keys()], { size, holders: counts });
  const ranked = index.search(query, limit).map((tool) => names.get(tool) as string);
  return [...new Set([...exact, ...ranked])].slice(0, limit);
}
