import { isDeepStrictEqual } from "node:util";
import { isObject, type JsonObject, numberOf } from "../json.ts";
import { LISTS, type ListName } from "./catalog.ts";

// A strict caller refuses a whole list over one item, so each item is made valid. Members that MCP does not name stay.

/** Returns a member as it may be passed on, or undefined if it must go. */
type Rule = (value: unknown) => unknown;

const only =
  (isValid: (value: unknown) => boolean): Rule =>
  (value) =>
    isValid(value) ? value : undefined;
const text = only((value) => typeof value === "string");
const flag = only((value) => typeof value === "boolean");
const among = (...words: unknown[]): Rule => only((value) => words.includes(value));
const listOf =
  (rule: Rule): Rule =>
  (value) =>
    Array.isArray(value) ? value.flatMap((item) => [rule(item) ?? []].flat()) : undefined;

function shaped(rules: Record<string, Rule>, required?: string): Rule {
  return (value) => {
    if (!isObject(value) || (required && typeof value[required] !== "string")) return undefined;
    const members = Object.entries(value).map(([name, member]) => [
      name,
      Object.hasOwn(rules, name) ? rules[name]?.(member) : member,
    ]);
    return Object.fromEntries(members.filter(([, member]) => member !== undefined));
  };
}

const ICONS = listOf(shaped({ mimeType: text, sizes: listOf(text), theme: among("light", "dark") }, "src"));
const AUDIENCE = {
  audience: listOf(among("user", "assistant")),
  priority: only((value) => numberOf(value) !== undefined && Number(value) >= 0 && Number(value) <= 1),
  lastModified: only(
    (value) => typeof value === "string" && /^\d{4}(-\d\d){2}T\d\d(:\d\d){2}(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(value),
  ),
};
const keeps =
  (rule: Rule) =>
  (value: unknown): boolean =>
    isDeepStrictEqual(rule(value), value);

/** For content blocks, which have these members too. */
export const areIcons = keeps(ICONS);
export const areAnnotations = keeps(shaped(AUDIENCE));

const ITEM = shaped({
  name: text,
  title: text,
  description: text,
  mimeType: text,
  size: only((value) => numberOf(value) !== undefined),
  icons: ICONS,
  arguments: listOf(shaped({ title: text, description: text, required: flag }, "name")),
  inputSchema: shaped({ properties: only(isObject), required: listOf(text) }),
  outputSchema: shaped({ properties: only(isObject), required: listOf(text) }),
  execution: shaped({ taskSupport: among("forbidden", "optional", "required") }),
  annotations: shaped({
    title: text,
    readOnlyHint: flag,
    destructiveHint: flag,
    idempotentHint: flag,
    openWorldHint: flag,
    ...AUDIENCE,
  }),
  _meta: only(isObject),
});

export function validItem(list: ListName, raw: JsonObject): JsonObject {
  if (list === "skills") return raw;
  const item = ITEM(raw) as JsonObject;
  item.name ??= item[LISTS[list].key];
  const schema = item.inputSchema as JsonObject | undefined;
  if (list === "tools" && schema?.type !== "object") item.inputSchema = { ...schema, type: "object" };
  return item;
}
