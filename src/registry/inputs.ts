import { kindOfName } from "../config/secret-names.ts";
import { escapeReferences, splitReferences } from "../config/variables.ts";
import { Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { cleanText, scrubForPrompt } from "../repair/untrusted.ts";
import { own } from "../repair/values.ts";
import { variableFor } from "./names.ts";
import type { Input, Variable } from "./server-json.ts";

/** A value that a server takes from its owner. */
export interface Need {
  /** What it is given by, as `key=value`: `env.NAME`, `headers.Name`, or `input.name` for a part of a URL or an argument. */
  key: string;
  description: string;
  secret: boolean;
  /** For a secret, the variable that the entry reads it from. */
  variable?: string;
  choices?: string[];
}

/** Why one of a server's packages or remotes cannot be used. */
export class Unusable extends Error {}

/** A piece of a value. Only one that `isReference` may be a live `${NAME}`. */
interface Part {
  text: string;
  isReference?: boolean;
  isOwners?: boolean;
}

export interface Value {
  text: string;
  /** Some of it comes from the owner, or will. */
  isOwners: boolean;
}

const PLACEHOLDER = /(\$?\{[\w.-]{1,100}\})/;
const FOLDER = /(dir(ectory|ectories)?|folder|path|file|root|vault)s?$/i;

/** Text of the registry's, or of a model's, that is to be run or sent. The owner must be able to see all of it. */
export function visible(text: string): string {
  if (/[\t\n\r\u2028\u2029\ufffd]/.test(text) || cleanText(text) !== text || text.length > LIMITS.registry.valueChars)
    throw new Unusable("it has a value that is very long, or has hidden characters");
  return text;
}

/** Joins text before it is escaped, so that no `${NAME}` can be put together from pieces. */
function joined(parts: Part[]): string {
  let [done, plain] = ["", ""];
  for (const { text, isReference } of parts) {
    if (!isReference) plain += text;
    else if (/\$(\{[^}]*)?$/.test(plain)) throw new Unusable('it has a "$" that would change the variable after it');
    else [done, plain] = [done + escapeReferences(plain) + text, ""];
  }
  return done + escapeReferences(plain);
}

/** Fills in the inputs of one package or remote, and keeps track of what they take from the owner. */
export class Inputs {
  readonly needs = new Map<string, Need>();
  readonly optional = new Map<string, Need>();
  /** The keys of the given values that were used. */
  readonly used = new Set<string>();
  /** By variable, the secrets that were given in clear. */
  readonly secrets: Record<string, string> = {};
  /** The files and folders that the owner has named. A default of the registry's is never among them. */
  readonly paths = new Set<string>();
  readonly notes: string[] = [];
  readonly #server: string;
  readonly #given: Map<string, string>;

  constructor(server: string, given: Map<string, string>) {
    this.#server = server;
    this.#given = given;
  }

  /** Nothing if it is optional and has no value. In a `remote`'s text, a placeholder that is not declared is asked for too. */
  fill(key: string, input: Input, remote = false): Value | undefined {
    const parts = input.value ? this.#template(key, input, remote) : this.#single(key, input);
    if (!parts) return undefined;
    return { text: joined(parts), isOwners: parts.some((part) => part.isOwners) };
  }

  leaveOut(what: string, why: string): void {
    this.notes.push(`left out, since it ${why}: ${scrubForPrompt(what, LIMITS.registry.chars)}`);
  }

  #template(key: string, input: Input, remote: boolean): Part[] | undefined {
    const pieces = visible(`${input.value}`).split(PLACEHOLDER);
    const parts = pieces.flatMap((text, at): Part[] | undefined[] => {
      const name = text.replace(/^\$?\{|\}$/g, "");
      const declared = own(input.variables, name) as Variable | undefined;
      // Many publishers write "Bearer {api_key}", and declare nothing.
      const isImplied = input.isSecret || (remote && escapeReferences(text) === text);
      if (at % 2 === 0 || !(declared ?? isImplied)) return [{ text }];
      const variable = declared ?? { ...input, value: undefined, default: undefined };
      const isSecret = variable.isSecret || (input.isSecret && pieces.length === 3);
      const isRequired = variable.isRequired || input.isRequired;
      const description = variable.description || input.description;
      const isWhole = text === input.value && /^(env|headers)\./.test(key);
      return (
        this.#single(isWhole ? key : `input.${name}`, { ...variable, isSecret, isRequired, description }) ?? [undefined]
      );
    });
    return parts.every((part) => part !== undefined) ? parts : undefined;
  }

  #single(key: string, variable: Variable): Part[] | undefined {
    if (variable.value) return [{ text: visible(variable.value) }];
    const need = this.#needOf(key, variable);
    const given = this.#given.get(key);
    if (given !== undefined) this.used.add(key);
    if (given) return this.#owners(need, given, variable.format === "filepath" || FOLDER.test(key));
    // The default of a secret is an example.
    const fallback = need.secret ? undefined : variable.default;
    (variable.isRequired && !fallback ? this.needs : this.optional).set(key, need);
    if (fallback) return [{ text: visible(fallback) }];
    if (!variable.isRequired) return undefined;
    return [need.variable ? reference(need.variable) : { text: `{${key}}`, isOwners: true }];
  }

  #needOf(key: string, { description, isSecret, choices, default: fallback, format }: Variable): Need {
    const name = key.slice(key.indexOf(".") + 1);
    const isPlain = !!fallback || choices.length > 0 || (format ?? "string") !== "string";
    const secret = isSecret || (!isPlain && kindOfName(name) === "credential");
    const need: Need = { key, description, secret };
    if (secret) need.variable = variableFor(this.#server, name);
    else if (choices.length > 0) need.choices = choices.map((each) => scrubForPrompt(`${each}`, LIMITS.registry.chars));
    return need;
  }

  #owners({ key, variable, choices }: Need, given: string, isPath: boolean): Part[] {
    const parts = splitReferences(given).map((part) => ({ ...part, isOwners: true }));
    if (parts.some((part) => part.isReference)) return parts;
    if (variable) {
      this.secrets[variable] = given;
      return [reference(variable)];
    }
    if (choices && !choices.includes(given)) throw new Fault("usage", `${key} takes one of: ${choices.join(", ")}.`);
    if (isPath && /^(\/|~\/)/.test(given)) this.paths.add(given);
    return parts;
  }
}

const reference = (variable: string): Part => ({ text: `\${${variable}}`, isReference: true, isOwners: true });

/** A piece of text with placeholders, as an input that must be filled in. */
export function template(value: string, variables?: Input["variables"]): Input {
  const blank = { type: undefined, name: undefined, valueHint: undefined, format: undefined, default: undefined };
  return { ...blank, value, variables, description: "", choices: [], isRequired: true, isSecret: false };
}
