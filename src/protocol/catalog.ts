import type { Prompt, Resource, ResourceTemplateType, ServerCapabilities, Tool } from "@modelcontextprotocol/client";
import { definitionDigest, digest } from "../json.ts";
import type { Skill } from "./skills.ts";

/** What a server offers. Each list is sorted, so that the same offer is always the same bytes. */
export interface Catalog {
  capabilities: ServerCapabilities;
  instructions?: string;
  /** How long each list holds, for those that say so and whose changes are not announced. */
  ttlMs?: Partial<Record<ListName, number>>;
  tools: Tool[];
  prompts: Prompt[];
  resources: Resource[];
  resourceTemplates: ResourceTemplateType[];
  skills: Skill[];
}

/** Each list's method, the capability that announces it, and the member that identifies an item. */
export const LISTS = {
  tools: { method: "tools/list", capability: "tools", key: "name" },
  prompts: { method: "prompts/list", capability: "prompts", key: "name" },
  resources: { method: "resources/list", capability: "resources", key: "uri" },
  resourceTemplates: { method: "resources/templates/list", capability: "resources", key: "uriTemplate" },
  skills: { method: "skills/list", capability: "resources", key: "uri" },
} as const;

export type ListName = keyof typeof LISTS;
export type Topic = (typeof LISTS)[ListName]["capability"];
export const LIST_NAMES = Object.keys(LISTS) as ListName[];

/** `work`, done once for each object. */
function once<T>(work: (value: object) => T): (value: object) => T {
  const known = new WeakMap<object, T>();
  return (value) => known.getOrInsertComputed(value, work);
}

/** A list's digest comes from those of its items, which `readCatalog` has worked out. */
export const digestOf: (value: object) => string = once((value) =>
  digest(Array.isArray(value) ? value.map(digestOf) : value),
);

export const definitionDigestOf = once(definitionDigest);

/** The size of a list's item as JSON. */
export const bytesOf = once((item) => Buffer.byteLength(JSON.stringify(item)));

export function isSameCatalog(one: Catalog, other: Catalog): boolean {
  const summary = (catalog: Catalog): string =>
    digest({ ...catalog, ...Object.fromEntries(LIST_NAMES.map((list) => [list, digestOf(catalog[list])])) });
  return summary(one) === summary(other);
}
