import { messageOf } from "../errors.ts";
import { isObject, type JsonObject, mapStrings } from "../json.ts";
import type { Remark } from "./options.ts";

export interface SecretRef {
  source: string;
  provider?: string;
  id: string;
}

/** The values that `secret set` has stored. */
export interface StoredValues {
  /** Throws with the reason if there is one that cannot be read. */
  get(name: string): string | undefined;
  /** Changes whenever one of them may have. */
  stamp(): string;
}

/** Where the values behind `${VAR}` and SecretRefs come from. */
export interface Variables {
  /** Throws with the reason if it is stored, and cannot be read. */
  get(name: string): string | undefined;
  /** Whether `get` gives a stored value. */
  isStored(name: string): boolean;
  /** Throws with the reason if the secret cannot be had. */
  resolve(ref: SecretRef, path: string): Promise<string>;
  /** The file in which a user can set a variable. */
  dotenv: string;
}

// Upper case only, as in OpenClaw, so that a shell script in `args` keeps its own `${name}`.
export const REFERENCE = /(\$?)\$\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}/g;
const FOREIGN_REFERENCE = /(?<!\$)\$\{[\w:.-]+\}/;
const SENT_TO_SERVER = new Set(["url", "headers", "apiKey"]);

/** Text that `expand` gives back as it is. */
export function escapeReferences(text: string): string {
  return text.replace(REFERENCE, (whole) => `$${whole}`);
}

/** A text's `${NAME}`s, and what the rest of it stands for. */
export function splitReferences(text: string): { text: string; isReference: boolean }[] {
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: escaped, index } of text.matchAll(REFERENCE)) {
    parts.push({ text: text.slice(end, index), isReference: false });
    parts.push({ text: escaped ? whole.slice(1) : whole, isReference: !escaped });
    end = index + whole.length;
  }
  return [...parts, { text: text.slice(end), isReference: false }];
}

export function isSecretRef(value: unknown): value is SecretRef {
  return isObject(value) && typeof value.source === "string" && typeof value.id === "string";
}

/** A SecretRef as it is typed. Its quotes do not count, since a shell or a chat takes them away. */
const TYPED_REF = /\{(?:[\s"'“”‘’]*(?:source|provider|id)[\s"'“”‘’]*:[^,{}]+(?:,|(?=\}))){2,3}\s*\}/g;

/** The SecretRef that a whole text spells, as in `{source:store,id:SEARCH_KEY}`. */
export function typedSecretRef(text: string): SecretRef | undefined {
  if (text.match(TYPED_REF)?.[0] !== text) return undefined;
  const members = text.replace(/[\s"'“”‘’{}]/g, "").matchAll(/(\w+):([^,]+)/g);
  const ref: unknown = Object.fromEntries(members.map(([, key, value]) => [key, value]));
  return isSecretRef(ref) ? ref : undefined;
}

export function withoutSecretRefs(text: string): string {
  return text.replace(TYPED_REF, '""');
}

export function isVariableName(name: string): boolean {
  return /^[A-Z_][A-Z0-9_]*$/.test(name);
}

/** Whether a SecretRef stands for a variable, which needs no gateway. */
export function isVariableRef({ source, provider = "default" }: SecretRef): boolean {
  return source === "env" && provider === "default";
}

/** The names of the variables that an entry, or any part of it, refers to. */
export function variablesIn(value: unknown): string[] {
  return [...new Set(referencesIn(value).flatMap(({ name, isVariable }) => (isVariable ? name : [])))];
}

export function describeUnset(name: string, dotenv: string): string {
  return `the variable ${name} is not set; run \`clawspan secret set ${name}\`, or add ${name}=… to ${dotenv}`;
}

/** The values that went into an entry. */
export interface Filled {
  /** All of them, each with the name of its variable. */
  used: Map<string, string>;
  /** Those of SecretRefs. */
  resolved: Set<string>;
  /** Those that `secret set` has stored. */
  stored: Set<string>;
}

/** Fills in an entry's `${VAR}` and SecretRefs. */
export async function expand(
  entry: JsonObject,
  variables: Variables,
): Promise<Filled & { expanded: JsonObject; missing: Remark[] }> {
  const used = new Map<string, string>();
  const resolved = new Set<string>();
  const stored = new Set<string>();
  const missing: Remark[] = [];

  const expanded = mapStrings(entry, (text, path) => {
    // A placeholder that went out as a credential would earn a baffling 401.
    const foreign = SENT_TO_SERVER.has(path[0] ?? "") && FOREIGN_REFERENCE.exec(text.replace(REFERENCE, ""));
    if (foreign) missing.push({ path, message: `${foreign[0]} is not a variable; write \${NAME}, in upper case` });
    if (text.includes("\uFFFD"))
      missing.push({ path, message: "holds bytes that are not UTF-8; save the file as UTF-8" });
    return text.replace(REFERENCE, (whole: string, escaped: string, name: string, fallback?: string) => {
      if (escaped) return whole.slice(1);
      try {
        const value = variables.get(name);
        if (!value && fallback === undefined) throw new Error(describeUnset(name, variables.dotenv));
        if (value) used.set(value, name);
        if (value && variables.isStored(name)) stored.add(value);
        return value || (fallback ?? "");
      } catch (error) {
        missing.push({ path, message: messageOf(error) });
        return whole;
      }
    });
  });

  const resolveRefs = async (parent: JsonObject, parentPath: string[]): Promise<void> => {
    for (const [key, value] of Object.entries(parent)) {
      const path = [...parentPath, key];
      if (isSecretRef(value)) {
        try {
          const secret = await variables.resolve(value, path.join("."));
          used.set(secret, path.join("."));
          resolved.add(secret);
          if (isVariableRef(value) && variables.isStored(value.id)) stored.add(secret);
          parent[key] = secret;
        } catch (error) {
          missing.push({ path, message: messageOf(error) });
        }
      } else if (isObject(value)) await resolveRefs(value, path);
    }
  };
  await resolveRefs(expanded, []);
  return { expanded, used, resolved, stored, missing };
}

/** What an entry has filled in: its variables, and its SecretRefs by id. Only a variable with no fallback is `required`. */
export function referencesIn(value: unknown): { name: string; isVariable: boolean; required: boolean }[] {
  if (isSecretRef(value)) return [{ name: value.id, isVariable: isVariableRef(value), required: isVariableRef(value) }];
  if (typeof value === "object" && value) return Object.values(value).flatMap(referencesIn);
  return [...`${value}`.matchAll(REFERENCE)].flatMap(([, escaped, name = "", fallback]) =>
    escaped ? [] : { name, isVariable: true, required: fallback === undefined },
  );
}
