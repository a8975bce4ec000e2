import { isObject, isWholeNumber, type JsonObject, listOf, numberOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { itemSchema, namesType, type SchemaDocument, typeOf } from "./document.ts";
import { takesOnlyIntegers, valuesOf } from "./schema.ts";
import { clip, own } from "./values.ts";

function outside(size: number, least: unknown, most: unknown): boolean {
  return size < (numberOf(least) ?? size) || size > (numberOf(most) ?? size);
}

function outOfBounds(value: unknown, schema: JsonObject): boolean {
  if (Array.isArray(value)) return outside(value.length, schema.minItems, schema.maxItems);
  if (typeof value === "string") {
    // Lengths count code points, and one code point takes up to two units.
    return outside(value.length, schema.minLength, null) || outside(value.length / 2, null, schema.maxLength);
  }
  // A client compares the nearest doubles, so these are what counts.
  const number = numberOf(value);
  if (number === undefined) return false;
  const [above, below] = [schema.exclusiveMinimum, schema.exclusiveMaximum].map(numberOf);
  return outside(number, schema.minimum, schema.maximum) || number <= (above ?? NaN) || number >= (below ?? NaN);
}

/**
 * Why a value is sure not to fit a schema, or undefined if it may fit. This is not a full validator: it runs none of a
 * server's regular expressions, skips formats and conditions, and gives up on a value that is too much work.
 */
export function misfit(whole: unknown, document: SchemaDocument): string | undefined {
  let steps = LIMITS.checkSteps;

  const itself = (value: unknown, schema: JsonObject): string | undefined => {
    const type = typeOf(value);
    if (schema.type !== type) {
      if (!namesType(schema, type)) return " has the wrong type";
      if (type === "number" && !isWholeNumber(value) && takesOnlyIntegers([schema])) return " is not an integer";
    }
    const values = valuesOf(schema);
    steps -= values?.length ?? 0;
    const simple = type !== "object" && type !== "array";
    const isSame = (other: unknown): boolean => (numberOf(other) ?? other) === (numberOf(value) ?? value);
    if (simple && values && !values.some(isSame)) return " is not one of the allowed values";
    return outOfBounds(value, schema) ? " is out of bounds" : undefined;
  };

  const inside = (value: unknown, schema: JsonObject, depth: number): string | undefined => {
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length && steps > 0; index++) {
        const why = check(value[index], itemSchema(schema, index), depth);
        if (why) return `[${index}]${why}`;
      }
    }
    if (!isObject(value)) return undefined;
    for (const key of listOf(schema.required)) {
      steps--;
      if (typeof key === "string" && !Object.hasOwn(value, key)) return `.${key} is missing`;
    }
    const others = schema.patternProperties ? true : schema.additionalProperties;
    for (const key of Object.keys(value)) {
      const why = check(value[key], own(schema.properties, key) ?? others, depth);
      if (why) return `.${key}${why}`;
    }
    return undefined;
  };

  const check = (value: unknown, schema: unknown, depth: number): string | undefined => {
    if (--steps < 0 || depth > LIMITS.schemaNesting) return undefined;
    if (!isObject(schema)) return schema === false ? " is not allowed" : undefined;
    if (value === null && schema.nullable === true) return undefined;
    let why = itself(value, schema) ?? (typeof value === "object" ? inside(value, schema, depth + 1) : undefined);
    if (schema.$ref) why ??= check(value, document.resolve(schema.$ref), depth + 1);
    if (!schema.allOf && !schema.anyOf && !schema.oneOf) return why;
    for (const part of listOf(schema.allOf)) why ??= check(value, part, depth + 1);
    for (const union of [schema.anyOf, schema.oneOf]) {
      const fitsNone = !why && Array.isArray(union) && union.every((part) => check(value, part, depth + 1));
      if (fitsNone) why = " fits none of its alternatives";
    }
    return why;
  };

  const why = check(whole, document.root, 0);
  return why && clip(`$${why}`, LIMITS.quotedChars);
}
