import type { Conversion } from "../conversion.ts";
import { fits } from "./patterns.ts";

export interface ToolRule {
  /** Patterns of one server's own tool names. */
  tools: string[];
  verdict: "allow" | "ask" | "deny";
}

/** Carries a list of rules in which the last that matches decides. What we cannot say exactly becomes stricter. */
export function applyInOrder(rules: ToolRule[], to: Conversion): void {
  let only: string[] | undefined;
  let denied: string[] = [];
  let asked: string[] = [];
  let unasked: string[] = [];
  for (const { tools, verdict } of rules) {
    for (const pattern of tools) {
      // We have no `?`. A star in its place matches more, which only a denial may do.
      const wide = pattern.replaceAll("?", "*");
      const isExact = wide === pattern;
      const stays = (earlier: string): boolean => !(isExact && fits(pattern, earlier));
      if (verdict === "deny") {
        if (pattern === "*") [only, denied, asked, unasked] = [[], [], [], []];
        else denied.push(wide);
        continue;
      }
      denied = denied.filter(stays);
      asked = asked.filter(stays);
      if (pattern === "*") only = undefined;
      else if (isExact) only?.push(pattern);
      if (verdict === "ask") {
        asked.push(wide);
        unasked = unasked.filter((name) => !fits(wide, name));
      } else if (!wide.includes("*") && asked.some((earlier) => fits(earlier, pattern))) unasked.push(pattern);
    }
  }
  if (only) to.include(only);
  to.exclude(denied);
  // An exception holds against this list's own questions, and not against those of another.
  const exceptions = to.entry.approval === undefined ? unasked : [];
  for (const tools of asked) to.ask(tools);
  for (const name of exceptions) to.put("approval", name, "allow");
}
