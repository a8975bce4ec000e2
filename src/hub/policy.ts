import type { ServerConfig } from "../config/entry.ts";

/** Whether `name` fits a pattern in which `*` stands for any run of characters. */
export function matches(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return pattern === name;
  if (!name.startsWith(first)) return false;
  let from = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, from);
    if (at === -1) return false;
    from = at + part.length;
  }
  return name.length - last.length >= from && name.endsWith(last);
}

/** A server's `toolFilter`, on the tool's real name. An empty `include` is no restriction, as in OpenClaw. */
export function passesFilter(filter: ServerConfig["toolFilter"], name: string): boolean {
  const fits = (pattern: string): boolean => matches(pattern, name);
  return (!filter?.include?.length || filter.include.some(fits)) && !filter?.exclude?.some(fits);
}

/** OpenClaw's `tools.deny`, on any of the names that a tool goes by. */
export function isDenied(deny: string[], names: string[]): boolean {
  return deny.some((rule) => names.some((name) => matches(rule.trim().toLowerCase(), name.toLowerCase())));
}
