import { isObject, type JsonObject, mapStrings } from "../json.ts";
import type { Remark } from "./options.ts";

export interface SecretRef {
  source: string;
  provider?: string;
  id: string;
}

/** Where the values behind `${VAR}` and SecretRefs come from. */
export interface Variables {
  get(name: string): string | undefined;
  /** Throws with the reason if the secret cannot be had. */
  resolve(ref: SecretRef, path: string): Promise<string>;
  /** The file in which a user can set a variable. */
  dotenv: string;
}

// Upper case only, as in OpenClaw, so that a shell script in `args` keeps its own `${name}`.
const REFERENCE = /(\$?)\$\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\}/g;
const FOREIGN_REFERENCE = /(?<!\$)\$\{[\w:.-]+\}/;
const SENT_TO_SERVER = new Set(["url", "headers", "apiKey"]);

function isSecretRef(value: unknown): value is SecretRef {
  return isObject(value) && typeof value.source === "string" && typeof value.id === "string";
}

/**
 * Fills in an entry's `${VAR}` and SecretRefs. `used` maps each value that went in to the name of its variable, and
 * `stored` has the values of the SecretRefs.
 */
export async function expand(
  entry: JsonObject,
  variables: Variables,
): Promise<{ expanded: JsonObject; used: Map<string, string>; stored: Set<string>; missing: Remark[] }> {
  const used = new Map<string, string>();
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
      const value = variables.get(name);
      if (value) used.set(value, name);
      else if (fallback === undefined) {
        missing.push({ path, message: `the variable ${name} is not set; add ${name}=… to ${variables.dotenv}` });
      }
      return value || (fallback ?? whole);
    });
  });

  const resolveRefs = async (parent: JsonObject, parentPath: string[]): Promise<void> => {
    for (const [key, value] of Object.entries(parent)) {
      const path = [...parentPath, key];
      if (isSecretRef(value)) {
        try {
          const secret = await variables.resolve(value, path.join("."));
          used.set(secret, path.join("."));
          stored.add(secret);
          parent[key] = secret;
        } catch (error) {
          missing.push({ path, message: (error as Error).message });
        }
      } else if (isObject(value)) await resolveRefs(value, path);
    }
  };
  await resolveRefs(expanded, []);
  return { expanded, used, stored, missing };
}
