import type { Tool } from "@modelcontextprotocol/client";
import { listOf, membersOf } from "../json.ts";
import { SEPARATOR } from "../protocol/tool-names.ts";
import { mapInSlices } from "../slices.ts";
import { synonymsOf } from "./synonyms.ts";
import { termsOf, wordsOf } from "./words.ts";

/** What a word counts for in each field, in the order of `fieldsOf`. */
const FIELD_WEIGHTS = [3, 1, 1, 0.3, 0.2];
/** BM25's `k1` and `b`. */
const SATURATION = 2;
const LENGTH_PENALTY = 0.5;
export const SYNONYM_WEIGHT = 0.4;
/** A query names what it wants first and the particulars later, so its first word counts this much more. */
const LEAD_BONUS = 0.5;
/** The share that each match gets of the best score on its server: a task's tools tend to live together. */
const SERVER_SHARE = 0.2;
/** Characters read of one field or query, and values read of one enum, so that no definition can slow the index. */
const FIELD_CHARS = 4000;
const ENUM_VALUES = 50;

const textOf = (value: unknown): string => (typeof value === "string" ? value.slice(0, FIELD_CHARS) : "");

function splitName({ name }: Tool): [server: string, tool: string] {
  const cut = name.indexOf(SEPARATOR);
  return cut < 0 ? ["", name] : [name.slice(0, cut), name.slice(cut + SEPARATOR.length)];
}

/** The name, the server, the title with the first sentence, the rest of the description, and the parameters. */
function fieldsOf(tool: Tool): string[] {
  const [server, name] = splitName(tool);
  const description = textOf(tool.description).trim();
  const end = description.search(/\.\s|。|\n|$/);
  const parameters = Object.entries(membersOf(tool.inputSchema.properties)).map(([key, schema]) => {
    const { description, enum: values } = membersOf(schema);
    return `${key} ${textOf(description)} ${listOf(values).slice(0, ENUM_VALUES).map(textOf).join(" ")}`;
  });
  const summary = `${textOf(tool.title ?? tool.annotations?.title)} ${description.slice(0, end)}`;
  return [name, server, summary, description.slice(end), parameters.join(" ")].map(textOf);
}

/** Two words also count as one, where a tool writes them so: "hacker news" finds `hackernews`. */
export function queryTermsOf(query: string, isInUse: (joined: string) => boolean = () => true): string[] {
  const terms = wordsOf(query).flatMap((word, at, words) => {
    const joined = at > 0 ? termsOf(`${words[at - 1]}${word}`.toLowerCase()) : [];
    return [...termsOf(word), ...joined.filter(isInUse)];
  });
  return [...new Set(terms)];
}

/** The tools that hold one term, in order, and how much of it each holds. */
interface Postings {
  term: string;
  ids: number[];
  amounts: number[];
}

/** A whole collection, of which an index has only the likeliest matches for one query. */
interface Collection {
  size: number;
  /** For each term of that query, how many members have it. */
  holders?: Map<string, number>;
}

/** BM25's weight for a term that so many of a collection have. */
export function rarityOf(holders: number, size: number): number {
  return Math.log(1 + (size - holders + 0.5) / (holders + 0.5));
}

interface Hit {
  tool: Tool;
  server: string;
  score: number;
}

/** Ranks tools by BM25F, and favours those whose whole name the query spells out. Build a new one when tools change. */
export class ToolIndex {
  readonly #tools: Tool[];
  readonly #among: Collection;
  readonly #postings = new Map<string, Postings>();
  #names: { server: string; bare: string; terms: Postings[] }[] = [];

  static async of(tools: Tool[], among: Collection = { size: tools.length }): Promise<ToolIndex> {
    const index = new ToolIndex(tools, among);
    await index.#build();
    return index;
  }

  private constructor(tools: Tool[], among: Collection) {
    this.#tools = tools;
    this.#among = among;
  }

  async #build(): Promise<void> {
    const tools = this.#tools;
    const known = new Map<string, Postings[]>();
    const postingsOf = (text: string): Postings[] => {
      const found: Postings[] = [];
      for (const word of wordsOf(text)) {
        const terms = known.getOrInsertComputed(word, () => termsOf(word).map((term) => this.#postingsFor(term)));
        for (const term of terms) found.push(term);
      }
      return found;
    };
    const documents = await mapInSlices(tools, (tool) => fieldsOf(tool).map(postingsOf));
    const averages = FIELD_WEIGHTS.map(
      (_, field) => documents.reduce((sum, fields) => sum + (fields[field]?.length ?? 0), 0) / tools.length,
    );
    await mapInSlices(documents.entries(), ([id, fields]) => {
      fields.forEach((terms, field) => {
        const length = 1 - LENGTH_PENALTY + (LENGTH_PENALTY * terms.length) / (averages[field] as number);
        const amount = (FIELD_WEIGHTS[field] as number) / length;
        for (const { ids, amounts } of terms) {
          const again = ids.at(-1) === id;
          if (!again) ids.push(id);
          amounts.push(amount + (again ? (amounts.pop() as number) : 0));
        }
      });
    });
    this.#names = tools
      .map(splitName)
      .map(([server, bare], id) => ({ server, bare, terms: [...new Set(documents[id]?.[0])] }));
  }

  /** The best matches, best first. A tool's exact name, with or without its server, always finds it first. */
  search(query: string, limit: number): Tool[] {
    const wanted = textOf(query).trim();
    const scores = new Float64Array(this.#tools.length);
    const asked = new Map<Postings, number>();
    queryTermsOf(wanted, (term) => this.#postings.has(term)).forEach((term, position) => {
      this.#score(term, 1 + LEAD_BONUS / (1 + position / 3), scores, asked);
    });

    const exact: Tool[] = [];
    const hits: Hit[] = [];
    const best = new Map<string, number>();
    this.#names.forEach(({ server, bare, terms }, id) => {
      const tool = this.#tools[id] as Tool;
      if (wanted === bare || wanted === tool.name) exact.push(tool);
      else if (scores[id]) {
        const score = scores[id] * (1 + this.#coverage(terms, asked));
        hits.push({ tool, server, score });
        best.set(server, Math.max(score, best.get(server) ?? 0));
      }
    });
    for (const hit of hits) hit.score += SERVER_SHARE * (best.get(hit.server) as number);
    hits.sort((a, b) => b.score - a.score);
    return [...exact, ...hits.map(({ tool }) => tool)].slice(0, Math.max(0, limit));
  }

  #postingsFor(term: string): Postings {
    return this.#postings.getOrInsertComputed(term, () => ({ term, ids: [], amounts: [] }));
  }

  #rarity(postings: Postings | undefined): number {
    const { size, holders } = this.#among;
    return rarityOf(postings ? (holders?.get(postings.term) ?? postings.ids.length) : 0, size);
  }

  /** Each tool scores for the term or for its best synonym, and never for both. */
  #score(term: string, weight: number, scores: Float64Array, asked: Map<Postings, number>): void {
    const gains = new Float32Array(scores.length);
    const rarity = this.#rarity(this.#postings.get(term));
    for (const form of [term, ...synonymsOf(term)]) {
      const postings = this.#postings.get(form);
      if (!postings) continue;
      const closeness = form === term ? 1 : SYNONYM_WEIGHT;
      asked.set(postings, Math.max(closeness, asked.get(postings) ?? 0));
      const most = weight * closeness * Math.min(rarity, this.#rarity(postings));
      postings.ids.forEach((id, at) => {
        const amount = postings.amounts[at] as number;
        const more = (most * amount) / (amount + SATURATION) - (gains[id] as number);
        if (more <= 0) return;
        gains[id] = (gains[id] as number) + more;
        scores[id] = (scores[id] as number) + more;
      });
    }
  }

  /** How much of a name the query asks for, from 0 to 1. Rare words count most. */
  #coverage(name: Postings[], asked: Map<Postings, number>): number {
    let covered = 0;
    let whole = 0;
    for (const term of name) {
      const rarity = this.#rarity(term);
      covered += rarity * (asked.get(term) ?? 0);
      whole += rarity;
    }
    return whole > 0 ? covered / whole : 0;
  }
}
