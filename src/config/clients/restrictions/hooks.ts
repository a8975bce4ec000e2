import { valueAt } from "../../../json.ts";
import type { Conversion } from "../conversion.ts";
import { toolsOf } from "./patterns.ts";

/**
 * Claude Code and Gemini CLI run programs before a call, which may refuse it. One that is aimed at MCP tools is taken
 * for a restriction. One that runs for every tool mostly keeps a log, so it is only named.
 */
export function applyHooks(hooks: unknown[], head: string, to: Conversion): void {
  for (const hook of hooks) {
    const matcher = `${valueAt(hook, "matcher") || "*"}`;
    const patterns = matcher
      .replace(/\.[*+]/g, "*")
      .split("|")
      // Of a regular expression, only the plain text that it begins with is read.
      .map((each) => `${each.replace(/^[(^]+/, "").replace(/[^\w*-].*/, "")}*`)
      .filter((pattern) => toolsOf(pattern, head).length > 0);
    if (patterns.length === 0) continue;
    if (/mcp|__/.test(matcher)) to.turnOff(`the hook for "${matcher}" may refuse its calls, and is not carried`);
    else to.notes.push(`the hook for "${matcher}" is not carried`);
  }
}
