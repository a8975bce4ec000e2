import type { Tool } from "@modelcontextprotocol/client";
import type { ServerConfig } from "../../config/server-config.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import { matches } from "../../wildcard.ts";
import { safePrefix } from "./names.ts";

/** Some clients write the tool `a.b` as `a_b` in their rules, and a restriction that came from one must hold. */
export function restricts(pattern: string, name: string): boolean {
  return matches(pattern, name) || matches(pattern, name.replace(/[^\w-]/g, "_"));
}

/** A server's `toolFilter`, on the tool's real name. An empty `include` is no restriction, as in OpenClaw. */
export function passesFilter(filter: ServerConfig["toolFilter"], name: string): boolean {
  const included = !filter?.include?.length || filter.include.some((pattern) => matches(pattern, name));
  return included && !filter?.exclude?.some((pattern) => restricts(pattern, name));
}

type Approval = "allow" | "ask" | "deny";

const STRICTNESS: Approval[] = ["allow", "ask", "deny"];

/** In a map, the pattern with the most literal characters decides, and among equals the strictest. */
export function approvalOf(approval: ServerConfig["approval"], { name, annotations }: Tool): Approval {
  if (approval === "never") return "allow";
  if (approval === "always") return "ask";
  // By the spec, a tool that says nothing is destructive.
  if (approval === "destructive")
    return annotations?.readOnlyHint === true || annotations?.destructiveHint === false ? "allow" : "ask";
  const rank = ([pattern, verdict]: [string, Approval]): number =>
    pattern.replaceAll("*", "").length * STRICTNESS.length + STRICTNESS.indexOf(verdict);
  const fitting = Object.entries(approval).filter(([pattern, verdict]) =>
    (verdict === "allow" ? matches : restricts)(pattern, name),
  );
  return fitting.sort((a, b) => rank(b) - rank(a))[0]?.[1] ?? "allow";
}

/** What a scoped token allows. */
export interface Scope {
  /**
   * Patterns of `server__name`, for tools and prompts, or of the bare names of the gateway's tools.
   * `server__resources_read` stands for a server's resources.
   */
  tools: string[];
  /** The OpenClaw session that all its calls to the gateway run in. */
  sessionKey?: string;
}

/** Whether a pattern can name what a server has. Any other is for the bare names of the gateway's tools alone. */
export function namesServers(pattern: string): boolean {
  return pattern === "*" || pattern.includes(SEPARATOR);
}

/** `a__b__` and `a___` begin as the names of the server `a` do, so such servers go by their safe prefix alone. */
function isDistinct(head: string): boolean {
  return head.indexOf(SEPARATOR) === head.length - SEPARATOR.length;
}

/** Whether a scope allows one thing, by any of its `names` on the server `prefix`, or by its `bare` name on a gateway. */
export function inScope(scope: Scope, prefix: string, names: string[], bare?: string): boolean {
  const heads = [prefix, safePrefix(prefix)].map((each) => each + SEPARATOR).filter(isDistinct);
  const prefixed = heads.flatMap((head) => names.map((name) => head + name));
  return scope.tools.some(
    (pattern) =>
      (bare !== undefined && matches(pattern, bare)) ||
      (namesServers(pattern) && prefixed.some((name) => matches(pattern, name))),
  );
}

/** Whether any name that begins with `head`, a prefix and the separator, could be in a scope. */
export function touches(scope: Scope, head: string): boolean {
  return (
    isDistinct(head) &&
    scope.tools.filter(namesServers).some((pattern) => {
      const [literal = ""] = pattern.split("*");
      return literal.startsWith(head) || (literal !== pattern && head.startsWith(literal));
    })
  );
}
