import type { Tool } from "@modelcontextprotocol/client";
import { SEPARATOR } from "../protocol/tool-names.ts";
import { synonymsOf } from "../search/synonyms.ts";
import { queryTermsOf, ToolIndex } from "../search/tool-index.ts";
import { termsOf, wordsOf } from "../search/words.ts";
import { mapInSlices } from "../slices.ts";
import type { RegistryCopy, Summary } from "./copy.ts";
import { ownerOf, shortNameOf, withoutFiller } from "./names.ts";

// Servers are ranked as tools are. Only those that share a term with the query are indexed, and only for that query.

const QUERY_CHARS = 200;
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
    const words = wordsOf(`${name} ${title} ${description}`);
    return [...new Set(words.flatMap((word) => known.getOrInsertComputed(word, termsOf)))];
  };
}

/** The names of the best matches, best first. A server's whole name always finds it first. */
export async function rank(copy: RegistryCopy, words: string, limit: number): Promise<string[]> {
  const asked = words.trim().slice(0, QUERY_CHARS);
  const exact = copy.get(asked) ? [asked] : [];
  const query = exact.length > 0 ? shortNameOf(asked) : withoutFiller(asked).trim() || asked;
  const terms = new Set(queryTermsOf(query).flatMap((term) => [term, ...synonymsOf(term)]));
  const candidates = await copy.having([...terms]);
  const names = new Map(await mapInSlices(candidates, (each) => [asTool(each), each.name] as const));
  const index = await ToolIndex.of([...names.keys()], copy.size);
  const ranked = index.search(query, limit).map((tool) => names.get(tool) as string);
  return [...new Set([...exact, ...ranked])].slice(0, limit);
}
