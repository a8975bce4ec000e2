import { type JsonObject, membersOf, valueAt } from "../json-values.ts";

// MCP Apps: a tool can name a `ui://` resource, a page that its client shows and that calls tools itself.

/** An older place for `ui.resourceUri`, which the SDK still fills. */
const FLAT_KEY = "ui/resourceUri";

export function appUriOf({ _meta }: { _meta?: unknown }): string | undefined {
  const uri = _meta && (valueAt(_meta, "ui", "resourceUri") ?? valueAt(_meta, FLAT_KEY));
  return typeof uri === "string" ? uri : undefined;
}

export function withAppUri(tool: JsonObject, resourceUri: string): JsonObject {
  const meta = membersOf(tool._meta);
  const flat = FLAT_KEY in meta && { [FLAT_KEY]: resourceUri };
  return { ...tool, _meta: { ...meta, ...flat, ui: { ...membersOf(meta.ui), resourceUri } } };
}
