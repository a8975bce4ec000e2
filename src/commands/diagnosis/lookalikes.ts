import { setCommand } from "../../advice.ts";
import { foldedPrefix } from "../../config/host-names.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { JsonObject } from "../../json-values.ts";

/** What to say of each server whose key OpenClaw cannot tell from another entry's. */
export function lookalikesIn(servers: readonly Server[], entries: Record<string, JsonObject>): string[] {
  const keys = Object.keys(entries).filter((key) => entries[key]?.enabled !== false);
  const groups = Map.groupBy(keys, foldedPrefix);
  return servers.flatMap(({ name, rules: { prefix } }) => {
    const twin = keys.includes(prefix) && groups.get(foldedPrefix(prefix))?.find((key) => key !== prefix);
    if (!twin) return [];
    const problem = `OpenClaw cannot tell "${prefix}" from "${twin}", and numbers the tools of one of them`;
    return `${problem}, so a rule may hit the wrong one. Use ${setCommand({ toolPrefix: "…" }, name)}.`;
  });
}
