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

/** By their own names. */
export type ToolChanges = Record<"added" | "removed" | "changed", string[]>;

export function toolChanges(before: Catalog, after: Catalog): ToolChanges {
  const marksIn = ({ tools }: Catalog): Map<string, string> => new Map(tools.map((tool) => [tool.name, markOf(tool)]));
  const [old, fresh] = [marksIn(before), marksIn(after)];
  return {
    added: [...fresh.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !fresh.has(name)),
    changed: [...fresh.keys()].filter((name) => old.has(name) && old.get(name) !== fresh.get(name)),
  };
}

/** A server chooses its names, so they are quoted, and cannot pass for words of ours. */
export function describeChanges(changes: ToolChanges | undefined): string[] {
  const lines = Object.entries(changes ?? {})
    .filter(([, names]) => names.length > 0)
    .map(([how, names]) => `Tools ${how}: ${names.map((name) => JSON.stringify(name)).join(", ")}.`);
  return changes && lines.length === 0 ? ["No tool has changed."] : lines;
}
