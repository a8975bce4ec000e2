import type { Prompt, Resource, ResourceTemplateType, ServerCapabilities, Tool } from "@modelcontextprotocol/client";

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
