import type { Tool } from "@modelcontextprotocol/client";
import { digest } from "../../json.ts";
import { type JsonObject, membersOf } from "../../json-values.ts";
import { type Catalog, definitionDigestOf } from "../../protocol/catalog.ts";
import { injectionFlags } from "../../repair/untrusted.ts";
import { clip } from "../../repair/values.ts";

/** Tools that are named in a line, tools whose change is spelled out, and characters of a text that are quoted. */
const MOST = { named: 20, explained: 5, quoted: 200 };

/** By their own names. */
export type ToolChanges = Record<"added" | "removed" | "changed", string[]>;

const byName = ({ tools }: Catalog): Map<string, Tool> => new Map(tools.map((tool) => [tool.name, tool]));

function changesBetween<T>(old: Map<string, T>, fresh: Map<string, T>, markOf: (item: T) => string): ToolChanges {
  const differs = ([name, item]: [string, T]): boolean => old.has(name) && markOf(old.get(name) as T) !== markOf(item);
  return {
    added: [...fresh.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !fresh.has(name)),
    changed: [...fresh].filter(differs).map(([name]) => name),
  };
}

export function toolChanges(before: Catalog, after: Catalog): ToolChanges {
  return changesBetween(byName(before), byName(after), definitionDigestOf);
}

/** A server chooses its names and texts, so they are quoted, and cannot pass for words of ours. */
const quoted = (text: string): string => JSON.stringify(clip(text, MOST.quoted));

function linesFor(what: string, changes: ToolChanges): string[] {
  return Object.entries(changes)
    .filter(([, names]) => names.length > 0)
    .map(([how, names]) => {
      const rest = names.length > MOST.named ? `, and ${names.length - MOST.named} more` : "";
      return `${what} ${how}: ${names.slice(0, MOST.named).map(quoted).join(", ")}${rest}.`;
    });
}

export function describeChanges(changes: ToolChanges | undefined): string[] {
  const lines = changes ? linesFor("Tools", changes) : [];
  return changes && lines.length === 0 ? ["No tool has changed."] : lines;
}

/** A new text from the word at which it parts from the old one, since an addition is often at the end. */
function newPart(old: string, fresh: string): string {
  let at = 0;
  while (at < fresh.length && old[at] === fresh[at]) at++;
  const from = fresh.lastIndexOf(" ", at - 1) + 1;
  return quoted(from > 0 ? `…${fresh.slice(from)}` : fresh);
}

function differences(old: Tool, fresh: Tool): string[] {
  const members = (value: unknown): Map<string, unknown> => new Map(Object.entries(membersOf(value)));
  const compare = (what: string, part: (tool: Tool) => unknown): string[] =>
    linesFor(
      what,
      changesBetween(members(part(old)), members(part(fresh)), (value) => digest([value])),
    );
  const others = ({ description: _text, annotations: _hints, inputSchema, ...rest }: Tool): JsonObject => ({
    ...rest,
    inputSchema: { ...inputSchema, properties: undefined },
  });
  const [was, is] = [`${old.description ?? ""}`, `${fresh.description ?? ""}`];
  const flags = injectionFlags(fresh);
  return [
    was === is ? [] : `Its description now reads ${newPart(was, is)}.`,
    compare("Parameters", ({ inputSchema }) => inputSchema?.properties),
    compare("Hints", ({ annotations }) => annotations),
    compare("Members", others),
    flags.length > 0 ? `It reads like an attack on the model: ${flags.join(", ")}.` : [],
  ].flat();
}

/** What the owner is told of `changes`, a line each. */
export function explainChanges(before: Catalog, after: Catalog, changes: ToolChanges): string[] {
  const [old, fresh] = [byName(before), byName(after)];
  const details = changes.changed
    .slice(0, MOST.explained)
    .map((name) => `${quoted(name)}: ${differences(old.get(name) as Tool, fresh.get(name) as Tool).join(" ")}`);
  return [...describeChanges(changes), ...details];
}
