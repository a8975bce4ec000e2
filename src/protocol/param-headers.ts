import type { Tool } from "@modelcontextprotocol/client";
import { digest, isObject, isRawNumber, numberOf, parseNumber, valueAt } from "../json.ts";
import { fromHeader, toHeader } from "./messages.ts";

// From 2026 on, a tool's schema can mark arguments that a request over HTTP repeats in `Mcp-Param-*` headers.

const MARK = "x-mcp-header";
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const PRIMITIVES: unknown[] = ["string", "integer", "boolean"];
/** Keywords whose keys are names, and those whose values are data. Neither can hold a mark of its own. */
const NAMING = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;
const DATA = /^(default|const|enum|examples)$/;

/** By header name, the path of its argument; or what is wrong with the marks. */
type Marks = Map<string, string[]> | string;

const known = new WeakMap<object, Marks>();

/** `path` is undefined once the way from the root has left `properties`. Returns what is wrong, if anything. */
function collect(schema: unknown, path: string[] | undefined, marks: Map<string, string[]>): string | undefined {
  if (typeof schema !== "object" || schema === null) return undefined;
  for (const [keyword, value] of Object.entries(schema)) {
    if (keyword === MARK) {
      if (typeof value !== "string" || !TOKEN.test(value)) return `${JSON.stringify(value)} is no header name`;
      const types = [valueAt(schema, "type")].flat().filter((type) => type !== "null");
      const primitive = types.length === 1 && PRIMITIVES.includes(types[0]);
      if (!path?.length || !primitive) return `"${value}" is not on a plain property of a primitive type`;
      const header = `mcp-param-${value.toLowerCase()}`;
      if (marks.has(header)) return `"${value}" is used twice`;
      marks.set(header, path);
    } else if (!DATA.test(keyword)) {
      const parts: [string, unknown][] =
        NAMING.test(keyword) && isObject(value) ? Object.entries(value) : [["", value]];
      for (const [name, part] of parts) {
        const problem = collect(part, path && keyword === "properties" ? [...path, name] : undefined, marks);
        if (problem) return problem;
      }
    }
  }
  return undefined;
}

function marksOf({ inputSchema }: Tool): Marks {
  return known.getOrInsertComputed(inputSchema, () => {
    const found = new Map<string, string[]>();
    return collect(inputSchema, [], found) ?? found;
  });
}

/** Why a tool cannot be called over HTTP, if it cannot. */
export function headerProblem(tool: Tool): string | undefined {
  const marks = marksOf(tool);
  return typeof marks === "string" ? `its ${MARK} ${marks}` : undefined;
}

/** Nothing for an argument that gets no header. */
function textOf(value: unknown): string | undefined {
  return /^(string|number|boolean)$/.test(typeof value) || isRawNumber(value) ? `${value}` : undefined;
}

export function paramHeaders(tool: Tool, args: unknown): Record<string, string> {
  const marks = marksOf(tool);
  const headers: Record<string, string> = {};
  for (const [header, path] of typeof marks === "string" ? [] : marks) {
    const text = textOf(valueAt(args, ...path));
    if (text !== undefined) headers[header] = text && toHeader(text);
  }
  return headers;
}

/** The first of a tool's headers that a request lacks, or that does not say what its arguments say. */
export function wrongParamHeader(tool: Tool, args: unknown, headers: Record<string, unknown>): string | undefined {
  const marks = marksOf(tool);
  for (const [header, path] of typeof marks === "string" ? [] : marks) {
    const value = valueAt(args, ...path);
    const said = headers[header] === undefined ? undefined : fromHeader(`${headers[header]}`);
    if (said === undefined && headers[header] !== undefined) return header;
    const same =
      numberOf(value) === undefined ? said === textOf(value) : digest([parseNumber(said ?? "")]) === digest([value]);
    if (!same) return header;
  }
  return undefined;
}
