import type { Prompt, Resource, ResourceTemplateType, ServerCapabilities, Tool } from "@modelcontextprotocol/client";
import { compareText, isObject, type JsonObject } from "../json.ts";

/** What a server offers. Each list is sorted, so that the same offer is always the same bytes. */
export interface Catalog {
  capabilities: ServerCapabilities;
  instructions?: string;
  tools: Tool[];
  prompts: Prompt[];
  resources: Resource[];
  resourceTemplates: ResourceTemplateType[];
}

/** Each list's method, the capability that announces it, and the member that identifies an item. */
export const LISTS = {
  tools: { method: "tools/list", capability: "tools", key: "name" },
  prompts: { method: "prompts/list", capability: "prompts", key: "name" },
  resources: { method: "resources/list", capability: "resources", key: "uri" },
  resourceTemplates: { method: "resources/templates/list", capability: "resources", key: "uriTemplate" },
} as const;

export type ListName = keyof typeof LISTS;
export type Topic = (typeof LISTS)[ListName]["capability"];
export const LIST_NAMES = Object.keys(LISTS) as ListName[];

/** The usable items of one page. A strict caller refuses a whole list over one item, so each is made valid. */
export function usableItems(list: ListName, items: unknown): JsonObject[] {
  const { key } = LISTS[list];
  return (Array.isArray(items) ? items : [])
    .filter((item): item is JsonObject => isObject(item) && typeof item[key] === "string" && item[key] !== "")
    .map((raw) => {
      const item = Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null));
      item.name ??= item[key];
      const schema = isObject(item.inputSchema) ? item.inputSchema : {};
      if (list === "tools" && schema.type !== "object") item.inputSchema = { ...schema, type: "object" };
      return item;
    });
}

export function sortedUnique<T extends object>(list: ListName, items: T[]): T[] {
  const keyed = new Map(items.map((item) => [`${(item as JsonObject)[LISTS[list].key]}`, item]));
  return [...keyed].sort(([a], [b]) => compareText(a, b)).map(([, item]) => item);
}
