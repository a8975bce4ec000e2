import { ToolSchema } from "@modelcontextprotocol/sdk/types.js";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SchemaDocument } from "../../src/repair/document.ts";
import { misfit } from "../../src/repair/misfit.ts";
import { repairTool } from "../../src/repair/tool.ts";
import { signature } from "../../src/search/signature.ts";

const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
const MODERN = "https://json-schema.org/draft/2020-12/schema";
const AUDIENCES = ["host", "any"];
const draft7 = new Ajv({ strict: false, logger: false, code: { optimize: false } });
const modern = new Ajv2020({ strict: false, logger: false, code: { optimize: false } });

const string = { type: "string" };
const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const toolOf = (inputSchema, more = {}) => ({ name: "t", inputSchema, ...more });
const repaired = (schema, audience = "any") => repairTool(toolOf(schema), audience).tool.inputSchema;
const restored = (schema, args) => repairTool(toolOf(schema), "any").restore(args);

describe.each(AUDIENCES)("for %s", (audience) => {
  test("a sound tool and its arguments stay the same objects", () => {
    const tool = toolOf(
      object({ pattern: { ...string, pattern: "^\\(?=a\\\\p$" }, list: { type: "array", items: string } }),
    );
    const args = { pattern: "[1]", list: ["a"] };
    expect(repairTool(tool, audience).tool).toBe(tool);
    expect(repairTool(tool, audience).restore(args)).toBe(args);
  });

  test("a root union becomes one object, and its alternatives are told", () => {
    const oneOf = [
      object({ kind: { const: "file" }, id: string }, { required: ["kind", "id"] }),
      object({ kind: { const: "row" }, id: { type: "integer" }, table: string }, { required: ["kind", "table"] }),
    ];
    const { tool } = repairTool(toolOf({ oneOf }, { description: "Reads." }), audience);
    expect(tool.inputSchema).toEqual({
      ...object({
        kind: { type: "string", enum: ["file", "row"] },
        id: { anyOf: [string, { type: "integer" }] },
        table: string,
      }),
      required: ["kind"],
      description: expect.stringContaining('- {kind: {"const":"row"}, id?: {"type":"integer"}, table}'),
    });
    expect(tool.description).toBe(`Reads.\n${tool.inputSchema.description}`);
  });

  test("a root allOf is merged", () => {
    const allOf = [
      object({ a: string }, { required: ["a"] }),
      object({ a: { minLength: 2 }, b: string }, { maxProperties: 1 }),
    ];
    expect(repaired({ type: "object", allOf }, audience)).toEqual({
      ...object({ a: { ...string, minLength: 2 }, b: string }, { required: ["a"] }),
      description: 'Must also satisfy {"maxProperties":1}.',
    });
  });

  test.each(["^(?!\\.)a", "(?<=a)b", "^\\p{L}+$", "(a)\\1", "(?P<n>a)", "["])("the pattern %s is told", (pattern) => {
    expect(repaired(object({ pattern: { ...string, pattern, default: { pattern } } }), audience).properties).toEqual({
      pattern: { ...string, default: { pattern }, description: `Must match the pattern ${pattern}` },
    });
  });

  test("refused names get distinct aliases, and come back at any depth", () => {
    const long = "x".repeat(70);
    const rows = { type: "array", items: object({ "ids[]": string, 城市: string }) };
    const schema = object({ "ids[]": string, ids: string, [long]: string, rows, free: {} }, { required: ["ids[]"] });
    const { tool, restore } = repairTool(toolOf(schema), audience);
    expect(Object.keys(tool.inputSchema.properties)).toEqual(["ids_2", "ids", "x".repeat(56), "rows", "free"]);
    expect(tool.inputSchema.required).toEqual(["ids_2"]);
    const args = {
      ids_2: "a",
      ids: "b",
      ["x".repeat(56)]: "c",
      rows: '[{"ids_2":"d","field":"e"}]',
      free: { ids_2: 1 },
    };
    expect(restore(args)).toEqual({
      "ids[]": "a",
      ids: "b",
      [long]: "c",
      rows: [{ "ids[]": "d", 城市: "e" }],
      free: { ids_2: 1 },
    });
    expect(restore({ "ids[]": "a" })).toEqual({ "ids[]": "a" });
  });

  test("older drafts and hand-written slips become 2020-12", () => {
    const properties = {
      pair: { type: "array", items: [string, string], additionalItems: false },
      size: { type: "int", minimum: 0, exclusiveMinimum: true, required: true, description: null },
      when: { type: "datetime" },
      anything: true,
    };
    expect(repaired(object(properties, { $schema: DRAFT_7, dependencies: { pair: ["when"] } }), audience)).toEqual({
      ...object({
        pair: { type: "array", prefixItems: [string, string], maxItems: 2, ...(audience === "any" && { items: {} }) },
        size: { type: "integer", exclusiveMinimum: 0 },
        when: { description: 'Must also satisfy {"type":"datetime"}.' },
        anything: {},
      }),
      required: ["size"],
      dependentRequired: { pair: ["when"] },
    });
  });

  test("references that multiply, dangle or loop stay small", () => {
    const $defs = { d40: { enum: Array.from({ length: 5000 }, (_, n) => `value-${n}`) } };
    for (let n = 0; n < 40; n++)
      $defs[`d${n}`] = object({ a: { $ref: `#/$defs/d${n + 1}` }, b: { $ref: `#/$defs/d${n + 1}` } });
    const properties = { bomb: { $ref: "#/$defs/d0" }, far: { $ref: "https://example.com/s" }, self: { $ref: "#" } };
    const tool = toolOf(object(properties, { $defs }));
    const schema = repairTool(tool, audience).tool.inputSchema;
    expect(JSON.stringify(schema).length).toBeLessThan(2 * JSON.stringify(tool.inputSchema).length);
    expect(JSON.stringify(schema)).not.toContain('"$ref"');
    expect(schema.properties.far.description).toContain("https://example.com/s");
    expect(schema.properties.self).toEqual({ type: "object", description: expect.stringContaining("Recursive") });
    expect(signature(tool).length).toBeLessThan(1300);
  });

  test.each([2, 3, 4, 6, 30])("%i models that refer to each other stay small, and each is spelled out", (count) => {
    const names = Array.from({ length: count }, (_, n) => `M${n}`);
    const links = Object.fromEntries(names.map((name) => [name.toLowerCase(), { $ref: `#/$defs/${name}` }]));
    const $defs = Object.fromEntries(names.map((name) => [name, object({ [`only${name}`]: string, ...links })]));
    const schema = JSON.parse(JSON.stringify(object({ first: links.m0 }, { $defs })));
    const json = JSON.stringify(repaired(schema, audience));
    expect(json.length).toBeLessThanOrEqual(4 * JSON.stringify(schema).length);
    for (const name of names) expect(json).toContain(`"only${name}":{"type":"string"}`);
    if (count < 6) return;
    const { m1, m2 } = repaired(schema, audience).properties.first.properties;
    expect(m2.description).toBe('This is "#/$defs/M2".');
    expect(m1.properties.m2).toEqual({ type: "object", description: 'Same shape as "#/$defs/M2".' });
    const promised = { ...schema, $schema: MODERN };
    expect(repaired(promised, "any")).toBe(promised);
  });

  test("endless nesting costs only that property", () => {
    let [schema, value] = [string, null];
    for (let n = 0; n < 50_000; n++) [schema, value] = [object({ a: schema }), { a: value }];
    const { tool, restore } = repairTool(toolOf(object({ a: schema, b: string })), audience);
    expect(tool.inputSchema.properties).toEqual({ a: {}, b: string });
    expect(restore({ a: value, b: null }).a).toBe(value);
  });

  test("__proto__ is a name like any other", () => {
    const schema = JSON.parse('{"type":"object","properties":{"__proto__":{"type":"object"},"a b":{}}}');
    const { tool, restore } = repairTool(toolOf(schema), audience);
    expect(Object.keys(tool.inputSchema.properties)).toEqual(["__proto__", "a_b"]);
    const args = restore(JSON.parse('{"__proto__":"{\\"x\\":1}","a_b":1,"constructor":null}'));
    expect(JSON.stringify(args)).toBe('{"__proto__":{"x":1},"a b":1,"constructor":null}');
  });
});

test.each([
  ["no properties", { type: "object" }, object({})],
  ["no items", object({ a: { type: "array" } }), object({ a: { type: "array", items: {} } })],
  ["a draft-07 mark", object({}, { $schema: DRAFT_7 }), object({})],
  [
    "references",
    object(
      { a: { $ref: "#/definitions/a~1b", description: "Mine" } },
      { definitions: { "a/b": { ...string, description: "Theirs" } } },
    ),
    object({ a: { ...string, description: "Mine" } }),
  ],
  [
    "nullable items",
    object({ a: { type: "array", items: { type: ["object", "null"] } } }),
    object({ a: { type: "array", items: { type: "object", description: "May also be null." } } }),
  ],
  [
    "a nullable object",
    object({ a: { type: ["object", "null"], properties: { b: string } } }),
    object({ a: { anyOf: [object({ b: string }), { type: "null" }] } }),
  ],
])("%s: left to OpenClaw, repaired for other clients", (_, schema, expected) => {
  expect(repaired(schema, "host")).toBe(schema);
  expect(repaired(schema, "any")).toEqual(expected);
});

test("a schema that declares 2020-12 keeps its references and conditions for MCP clients", () => {
  const schema = object(
    { home: { $ref: "#place" }, region: { ...string, "x-mcp-header": "Region" } },
    {
      $schema: MODERN,
      $defs: { place: object({ town: string }, { $anchor: "place" }) },
      allOf: [{ anyOf: [{ required: ["home"] }, { required: ["region"] }] }],
      if: { required: ["home"] },
      else: { required: ["region"] },
      additionalProperties: false,
    },
  );
  expect(repaired(schema, "any")).toBe(schema);
  expect(repaired(schema, "host")).toMatchObject({
    properties: { home: object({ town: string }), region: schema.properties.region },
    description: expect.stringContaining("at least one of these (? marks an optional one):\n- {home}\n- {region}"),
  });
});

test("an output schema is dropped for OpenClaw. For others it keeps its rules, and refuses nothing", () => {
  const output = (outputSchema, audience) => repairTool(toolOf(object({}), { outputSchema }), audience).tool;
  const definitions = { a: { pattern: "^a" } };
  const sound = object(
    { "a[]": { $ref: "#/definitions/a", description: "Mine" } },
    { $schema: DRAFT_7, definitions, required: ["a[]"], additionalProperties: false, "x-wrapped": true },
  );
  expect(output(sound, "host")).toStrictEqual(toolOf(object({})));
  expect(output(sound, "any").outputSchema).toEqual(
    object(
      { "a[]": { description: "Mine", anyOf: [{ $ref: "#/definitions/a" }, {}] } },
      { definitions, anyOf: [{ required: ["a[]"] }, {}], "x-wrapped": true },
    ),
  );
  const row = { type: "array", items: [string, { $ref: "#/properties/row/items/0" }] };
  expect(output(object({ row }), "any").outputSchema.properties.row).toEqual({
    anyOf: [{ type: "array", prefixItems: [string, string] }, {}],
  });
  expect(output({ type: "array" }, "any").outputSchema).toEqual({ anyOf: [{ type: "array" }, {}] });
});

test.each([
  [{ type: "array" }, " [1]", [1]],
  [{ anyOf: [{ $ref: "#/$defs/o" }, { type: "null" }] }, '{"list":"[1]","name":null}', { list: [1] }],
  [{ type: ["array", "string"] }, "[1]", "[1]"],
  [{}, "[1]", "[1]"],
  [{ type: "object" }, "[1]", "[1]"],
  [{ type: "array" }, "[1", "[1"],
  [{ type: ["string", "null"] }, null, null],
  [{ ...string, nullable: true }, null, null],
  [{ enum: ["a", null] }, null, null],
  [{ enum: ["a"] }, null, undefined],
  [string, null, undefined],
  [{ type: "array", items: string }, [null], [null]],
])("under %j, the argument %j becomes %j", (a, given, expected) => {
  const schema = object({ a }, { $defs: { o: object({ list: { type: "array" }, name: string }) } });
  expect(restored(schema, { a: given })).toStrictEqual(expected === undefined ? {} : { a: expected });
});

test("a required null is left for the server to refuse", () => {
  expect(restored(object({ a: string }, { required: ["a"] }), { a: null })).toEqual({ a: null });
});

// Draft-07 schemas, each made together with a value that is meant to fit it.
const NAMES = ["a", "b", "a[]", "a b", "é", "pattern", "type", "$ref"];
const { top } = fc.letrec((tie) => ({
  any: fc.oneof({ maxDepth: 3 }, tie("leaf"), tie("list"), tie("tuple"), tie("record"), tie("union"), tie("shared")),
  leaf: fc.constantFrom(
    [string, "[1]"],
    [{ ...string, pattern: "^(?!x)" }, "y"],
    [{ ...string, pattern: "^(?=x)" }, "x"],
    [{ not: { ...string, pattern: "^(?=x)" } }, "y"],
    [{ type: ["string", "null"] }, null],
    [{ type: "integer", minimum: 1 }, 2],
    [{ const: "k" }, "k"],
    [{ type: "array" }, [1]],
    [{ $ref: "#/definitions/tree" }, { "kids[]": [{ "kids[]": [] }] }],
  ),
  list: tie("any").map(([items, value]) => [{ type: ["array", "null"], items }, value === null ? [] : [value]]),
  tuple: fc
    .tuple(tie("any"), tie("any"))
    .map((parts) => [{ type: "array", items: parts.map(([s]) => s), additionalItems: false }, parts.map(([, v]) => v)]),
  record: fc
    .tuple(
      fc.uniqueArray(fc.tuple(fc.constantFrom(...NAMES), tie("any"), fc.boolean()), {
        selector: ([name]) => name,
        maxLength: 3,
      }),
      fc.boolean(),
    )
    .map(([fields, additionalProperties]) => [
      object(Object.fromEntries(fields.map(([name, [schema]]) => [name, schema])), {
        required: fields.filter(([, , required]) => required).map(([name]) => name),
        additionalProperties,
      }),
      Object.fromEntries(fields.map(([name, [, value]]) => [name, value])),
    ]),
  union: fc
    .tuple(fc.constantFrom("anyOf", "oneOf"), tie("any"), tie("any"))
    .map(([keyword, [other], [schema, value]]) => [{ [keyword]: [other, schema] }, value]),
  shared: tie("any").map(([schema, value]) => [{ allOf: [schema] }, value]),
  top: fc.oneof(
    tie("record"),
    fc
      .tuple(fc.constantFrom("anyOf", "oneOf", "allOf"), tie("record"), tie("record"))
      .map(([keyword, [other], [schema, value]]) => [{ type: "object", [keyword]: [other, schema] }, value]),
  ),
}));
const definitions = { tree: object({ "kids[]": { type: "array", items: { $ref: "#/definitions/tree" } } }) };

/** The arguments as a model that read the repaired schema would write them. */
function asModel(value, schema) {
  const aliases = new Map();
  JSON.stringify(schema, (key, member) => {
    for (const [alias, property] of key === "properties" ? Object.entries(member) : []) {
      const notes = [property, ...(property.anyOf ?? [])].map((each) => each.description).join("\n");
      const real = /Stands for (".*?")\./.exec(notes);
      if (real) aliases.set(JSON.parse(real[1]), alias);
    }
    return member;
  });
  return JSON.parse(JSON.stringify(value), (_, member) =>
    member?.constructor === Object
      ? Object.fromEntries(Object.entries(member).map(([key, each]) => [aliases.get(key) ?? key, each]))
      : member,
  );
}

test.each(AUDIENCES)("for %s, valid arguments fit the repaired schema and come back as they were", async (audience) => {
  const property = fc.property(top, ([shape, args]) => {
    const original = { ...shape, definitions };
    fc.pre(draft7.validate(original, args));
    const { tool, restore } = repairTool(toolOf(original), audience);
    const written = asModel(args, tool.inputSchema);
    expect(modern.validate(tool.inputSchema, written), modern.errorsText()).toBe(true);
    expect(restore(written)).toEqual(args);
    expect(restore(args)).toBe(args);
    expect(misfit(args, new SchemaDocument(original))).toBeUndefined();

    for (const keyword of ["anyOf", "oneOf", "allOf"]) expect(tool.inputSchema).not.toHaveProperty(keyword);
    // OpenClaw drops definitions itself.
    const sent = audience === "host" ? { ...tool.inputSchema, definitions: {} } : tool.inputSchema;
    for (const part of new SchemaDocument(sent).all) {
      expect(part).not.toHaveProperty("pattern");
      expect(part).not.toHaveProperty("$ref");
      for (const name of Object.keys(part.properties ?? {})) expect(name).toMatch(/^[\w.-]{1,64}$/);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 250 });
});

test("lists and objects that a model sent as text come back valid", async () => {
  const property = fc.property(top, ([shape, args]) => {
    fc.pre(shape.properties !== undefined);
    const typed = (key) => args[key] !== null && typeof args[key] === "object" && shape.properties[key].type;
    const sent = Object.fromEntries(Object.entries(args).map(([key, v]) => [key, typed(key) ? JSON.stringify(v) : v]));
    expect(restored({ ...shape, definitions }, sent)).toEqual(args);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("any JSON at all becomes a tool that strict clients take", async () => {
  const words = fc.constantFrom(
    ..."type properties items required anyOf oneOf allOf not if enum const $ref $defs pattern description".split(" "),
    ..."dependencies additionalItems additionalProperties exclusiveMinimum minimum object array # #/$defs a[] toString".split(
      " ",
    ),
  );
  const { junk, schema } = fc.letrec((tie) => ({
    junk: fc.oneof(
      { maxDepth: 5 },
      fc.oneof(words, fc.constantFrom(null, true, false, 1)),
      fc.array(tie("junk"), { maxLength: 2 }),
      tie("schema"),
      tie("schema"),
    ),
    schema: fc.dictionary(words, tie("junk"), { maxKeys: 4, noNullPrototype: true }),
  }));
  const property = fc.property(schema, fc.dictionary(words, junk), (inputSchema, args) => {
    const { tool, restore } = repairTool(toolOf(inputSchema), "any");
    ToolSchema.parse(tool);
    ToolSchema.parse(repairTool(toolOf(inputSchema), "host").tool);
    expect(modern.validateSchema(tool.inputSchema), modern.errorsText()).toBe(true);
    restore(args);
    misfit(args, new SchemaDocument(inputSchema));
    signature(toolOf(inputSchema));
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.for([
  ["integer", "10", "10"],
  ["integer", "-9007199254740993", "-9007199254740993"],
  ["integer", "1.5", '"1.5"'],
  ["integer", "007", '"007"'],
  ["integer", "", '""'],
  ["integer", "true", '"true"'],
  ["number", "0.10", "0.10"],
  ["boolean", "false", "false"],
  ["boolean", "True", "true"],
  ["boolean", "1", '"1"'],
  [["integer", "null"], "null", "null"],
  [["integer", "string"], "10", '"10"'],
  [undefined, "10", '"10"'],
])("for the type %j, the text %j is sent as %s", ([type, text, sent]) => {
  const schema = object({ a: { type }, rows: { type: "array", items: object({ b: { type } }) } });
  expect(JSON.stringify(restored(schema, { a: text, rows: [{ b: text }] }))).toBe(
    `{"a":${sent},"rows":[{"b":${sent}}]}`,
  );
});
