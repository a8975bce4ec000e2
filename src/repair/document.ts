import { isObject, isRawNumber, type JsonObject, listOf, membersOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { mapChildren, TYPES, typesOf, valuesOf } from "./schema.ts";
import { own } from "./values.ts";

export function typeOf(value: unknown): string {
  if (typeof value !== "object") return typeof value;
  return value === null ? "null" : Array.isArray(value) ? "array" : isRawNumber(value) ? "number" : "object";
}

/** Whether a schema's own `type` lets a JSON type through. A type that we do not know lets everything through. */
export function namesType(schema: JsonObject, type: string): boolean {
  const types = typesOf(schema);
  const fits = (named: unknown): boolean => (named === "integer" ? "number" : named) === type || !TYPES.has(named);
  return types.length === 0 || types.some(fits) || (type === "null" && schema.nullable === true);
}

function unescapeStep(step: string): string {
  const decoded = step.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
  return decoded.replaceAll("~1", "/").replaceAll("~0", "~");
}

/** A server's schema as it came, in any draft. Each question about it is worked out once, when first asked. */
export class SchemaDocument {
  readonly root: JsonObject;
  #all?: JsonObject[];
  #named?: Map<unknown, JsonObject>;
  #targets?: Map<string, unknown>;
  #texts?: Map<JsonObject, string>;
  #facets?: Map<unknown, JsonObject[]>;
  #admitted?: Map<JsonObject, Record<string, boolean>>;

  constructor(root: JsonObject) {
    this.root = root;
  }

  /** Every schema in the document. */
  get all(): JsonObject[] {
    if (this.#all) return this.#all;
    const found = new Set([this.root]);
    for (const schema of found) mapChildren(schema, (child) => found.add(child) && child);
    this.#all = [...found];
    return this.#all;
  }

  /** What a reference points at, if that is inside the document. Nothing is ever fetched. */
  resolve(reference: unknown): unknown {
    if (typeof reference !== "string") return undefined;
    this.#targets ??= new Map();
    if (!this.#targets.has(reference)) this.#targets.set(reference, this.#find(reference));
    return this.#targets.get(reference);
  }

  jsonOf(schema: JsonObject): string {
    this.#texts ??= new Map();
    return this.#texts.getOrInsertComputed(schema, () => JSON.stringify(schema));
  }

  /** A schema, and all that may apply to the same value through references, unions and conditions. */
  facets(schema: unknown): JsonObject[] {
    this.#facets ??= new Map();
    let facets = this.#facets.get(schema);
    if (!facets) {
      facets = this.#reach(schema, (each) => [
        ...[each.allOf, each.anyOf, each.oneOf].flatMap(listOf),
        ...[each.dependentSchemas, each.dependencies].flatMap((map) => Object.values(membersOf(map))),
        ...[each.if, each.then, each.else],
      ]);
      this.#facets.set(schema, facets);
    }
    return facets;
  }

  /** The properties that a schema requires whichever alternative is taken. */
  required(schema: unknown): unknown[] {
    return this.#reach(schema, (each) => listOf(each.allOf)).flatMap((each) => listOf(each.required));
  }

  /** False only if no value of this JSON type can fit the schema. */
  admits(schema: unknown, type: string, depth = 0): boolean {
    if (!isObject(schema) || depth > LIMITS.schemaNesting) return schema !== false;
    this.#admitted ??= new Map();
    const known = this.#admitted.get(schema) ?? {};
    if (known[type] !== undefined) return known[type];
    // The answer for a reference that leads back here.
    known[type] = true;
    this.#admitted.set(schema, known);
    if (type === "null" && schema.nullable === true) return true;
    const admits = (part: unknown): boolean => this.admits(part, type, depth + 1);
    const values = valuesOf(schema);
    known[type] =
      namesType(schema, type) &&
      (!values || values.some((value) => typeOf(value) === type)) &&
      !(isObject(schema.not) && Object.keys(schema.not).length === 0) &&
      [this.resolve(schema.$ref), ...listOf(schema.allOf)].every(admits) &&
      [schema.anyOf, schema.oneOf].every((union) => !Array.isArray(union) || union.some(admits));
    return known[type];
  }

  #reach(schema: unknown, parts: (schema: JsonObject) => unknown[]): JsonObject[] {
    const found = new Set(isObject(schema) ? [schema] : []);
    for (const each of found) {
      for (const part of [this.resolve(each.$ref), ...parts(each)]) if (isObject(part)) found.add(part);
    }
    return [...found];
  }

  #find(reference: string): unknown {
    const [base = "", fragment = ""] = reference.split("#");
    const start = base ? this.#byName(base) : this.root;
    if (fragment && !fragment.startsWith("/")) return this.#byName(`#${fragment}`);
    return fragment.split("/").slice(1).map(unescapeStep).reduce<unknown>(own, start);
  }

  #byName(name: string): JsonObject | undefined {
    this.#named ??= new Map(
      this.all.flatMap((schema) =>
        [schema.$id, typeof schema.$anchor === "string" && `#${schema.$anchor}`].map((key) => [key, schema] as const),
      ),
    );
    return this.#named.get(name);
  }
}

/** The schema of the item at an index, in either draft's way of writing a tuple. */
export function itemSchema(schema: JsonObject, index: number): unknown {
  const [tuple, rest] = Array.isArray(schema.items)
    ? [schema.items, schema.additionalItems]
    : [schema.prefixItems, schema.items];
  return listOf(tuple)[index] ?? rest;
}
