import * as z from "zod";
import { isObject, type JsonObject, valueAt } from "../json.ts";
import { nearest } from "../suggest.ts";

export interface Remark {
  path: string[];
  message: string;
}

export interface UnknownOption extends Remark {
  /** The known option that this one looks like a slip for. */
  meant?: string;
  value: unknown;
}

function optionsAt(schema: z.core.$ZodType, path: string[]): string[] {
  if (schema instanceof z.ZodOptional) return optionsAt(schema.unwrap(), path);
  if (schema instanceof z.ZodPipe) return optionsAt(schema.out, path);
  if (!(schema instanceof z.ZodObject)) return [];
  const [key, ...rest] = path;
  return key === undefined ? Object.keys(schema.shape) : optionsAt(schema.shape[key], rest);
}

/** Checks options against their schema. Unknown ones are reported and left out. No remark quotes a value. */
export function parseOptions<T>(
  schema: z.ZodType<T>,
  options: JsonObject,
  alsoKnown: string[] = [],
): { value?: T; wrong: Remark[]; unknown: UnknownOption[] } {
  const { data, error } = schema.safeParse(options);
  if (!error) return { value: data, wrong: [], unknown: [] };
  const known = structuredClone(options);
  const wrong: Remark[] = [];
  const unknown: UnknownOption[] = [];
  for (const issue of error.issues) {
    const path = issue.path.map(String);
    if (issue.code !== "unrecognized_keys") {
      wrong.push({ path, message: issue.message.replace(/^Invalid \w+: /, "") });
      continue;
    }
    const parent = valueAt(known, ...path);
    for (const key of issue.keys) {
      const value = valueAt(parent, key);
      if (isObject(parent)) delete parent[key];
      const match = nearest(key, [...optionsAt(schema, path), ...(path.length === 0 ? alsoKnown : [])]);
      const message = `unknown option; the nearest known one is "${match?.name}"`;
      unknown.push({ path: [...path, key], message, value, meant: match?.close ? match.name : undefined });
    }
  }
  return { value: schema.safeParse(known).data, wrong, unknown };
}
