import type { ServerConfig } from "../../config/server-config.ts";
import { definitionDigest, digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { type Catalog, definitionDigestOf } from "../../protocol/catalog.ts";
import type { Store } from "../../store/store.ts";

/** By label, the digest of a definition and when it was first seen. */
type FirstSeen = Record<string, [digest: string, at: number]>;

/** All that a server tells a model, by labels such as `tool read_file`. */
export function definitionsOf({ tools, prompts, instructions = "" }: Catalog): [string, object | string][] {
  return [
    ["instructions", instructions],
    ...tools.map((tool): [string, object] => [`tool ${tool.name}`, tool]),
    ...prompts.map((prompt): [string, object] => [`prompt ${prompt.name}`, prompt]),
  ];
}

/** Another command line or address is another server. A new key or time-out is not. */
function keyOf({ name, target }: ServerConfig): string {
  const place = target.transport === "stdio" ? [target.command, target.args] : target.url.replace(/\?.*/, "");
  return `sightings ${digest([name, place])}`;
}

const markOf = (definition: object | string): string =>
  typeof definition === "string" ? definitionDigest(definition) : definitionDigestOf(definition);

const stored = (store: Store, config: ServerConfig): FirstSeen => (store.note(keyOf(config)) ?? {}) as FirstSeen;

/** Remembers each definition that is new. With `afresh`, all that was seen before is forgotten. */
export function recordDefinitions(store: Store, config: ServerConfig, catalog: Catalog, afresh = false): void {
  const known = afresh ? {} : stored(store, config);
  const unseen = definitionsOf(catalog)
    .filter(([label]) => !known[label])
    .slice(0, LIMITS.rememberedDefinitions - Object.keys(known).length);
  for (const [label, definition] of unseen) known[label] = [markOf(definition), Date.now()];
  if (unseen.length > 0) store.saveNote(keyOf(config), known);
}

/** The definitions that differ from their first sighting, and when that was. */
export function changedSinceFirstSeen(store: Store, config: ServerConfig, catalog: Catalog): [string, Date][] {
  const known = stored(store, config);
  return definitionsOf(catalog).flatMap(([label, definition]): [string, Date][] => {
    const first = known[label];
    return first && first[0] !== markOf(definition) ? [[label, new Date(first[1])]] : [];
  });
}
