import type { JsonObject } from "../json-values.ts";
import { skimmed } from "../lazy-strings.ts";
import { LIMITS } from "../limits.ts";

// An argument that stands for a file. The console's page uses this too.

export const FILE_PREFIX = "clawspan-file:";

/** What a file can become in an argument. */
export const FILE_FORMS = ["base64", "data-uri", "text", "path"] as const;
export type FileForm = (typeof FILE_FORMS)[number];

export const isFileReference = (value: unknown): value is string =>
  typeof value === "string" && value.startsWith(FILE_PREFIX) && !value.trimEnd().includes("\n");

/** Reads `clawspan-file:<name>`, which may end in `?as=<form>`. The form is not checked. */
export function parseFileReference(reference: string): { name: string; form?: string } {
  const [, name = "", form] = /^(.*?)(?:\?as=([\w-]*))?$/s.exec(reference.slice(FILE_PREFIX.length).trim()) ?? [];
  return { name, form };
}

export const fileReference = (name: string, form?: string): string =>
  `${FILE_PREFIX}${name}${form === undefined ? "" : `?as=${form}`}`;

/** Gives `isLast` each reference, at any depth, until it returns true. Returns whether it has. */
function visitReferences(
  value: unknown,
  isLast: (reference: string) => boolean,
  levels: number = LIMITS.nesting,
): boolean {
  if (typeof value !== "object" || value === null || levels === 0) return isFileReference(value) && isLast(value);
  if (Array.isArray(value)) return value.some((item) => visitReferences(item, isLast, levels - 1));
  const members = skimmed(value as JsonObject);
  for (const key in members) {
    const isCandidate = typeof members[key] !== "string" || isFileReference(members[key]);
    if (isCandidate && visitReferences((value as JsonObject)[key], isLast, levels - 1)) return true;
  }
  return false;
}

export const hasFileReference = (value: unknown): boolean => visitReferences(value, () => true);

/** The name in each reference. */
export function fileNamesIn(value: unknown): string[] {
  const names: string[] = [];
  visitReferences(value, (reference) => {
    names.push(parseFileReference(reference).name);
    return false;
  });
  return names;
}

/** As in `22.4 kB`. */
export function sizeText(bytes: number): string {
  if (bytes < 1000) return `${bytes} bytes`;
  return bytes < 1e6 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
