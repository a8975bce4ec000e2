import type { Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject, listOf, membersOf, nestsTooDeep } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { aliasesIn, withAliases, withoutNameRules } from "./aliases.ts";
import { restoreArguments } from "./arguments.ts";
import { SchemaDocument } from "./document.ts";
import { withFileRulesInWords } from "./file-rules.ts";
import { opened } from "./output.ts";
import { withItems, withOneType, withPortablePatterns } from "./providers.ts";
import { Rewrite, type Rule, type SchemaRules } from "./rewrite.ts";
import { inWords, withNote } from "./schema.ts";
import { asOneObject, COMBINATORS } from "./union.ts";
import { mapMembers, without } from "./values.ts";

/** Who gets a tool or a result: OpenClaw, which makes some repairs itself, or any MCP client. */
export type Audience = "host" | "any";

export interface RepairedTool {
  /** The same object if it needed no repair. */
  tool: Tool;
  /** Maps a model's arguments to what the server's own schema asks for. The same object if they need nothing. */
  restore(args: JsonObject): JsonObject;
}

/** The references that OpenClaw can inline. */
const PLAIN_POINTER = /^#\/[^%]*$/;

const declares2020 = ({ $schema }: JsonObject): boolean => typeof $schema === "string" && $schema.includes("/2020-12/");

/** No `$schema` means 2020-12 in MCP, and upsets no client that knows only draft-07. */
function withDialect(schema: JsonObject, original: JsonObject): JsonObject {
  return declares2020(original) ? { $schema: original.$schema, ...schema } : schema;
}

function withoutOlderDialect(root: JsonObject): JsonObject {
  return "$schema" in root && !declares2020(root) ? without(root, "$schema") : root;
}

/** Gives up the parts of a schema that nest too deeply for us, a client or a provider to walk. */
function shallow(root: JsonObject): JsonObject {
  if (!nestsTooDeep(root, LIMITS.schemaNesting)) return root;
  const keep = (value: unknown): boolean => !nestsTooDeep(value, LIMITS.schemaNesting - 2);
  const properties = mapMembers(membersOf(root.properties), (property) => (keep(property) ? property : {}));
  const kept = mapMembers(root, (value) => (keep(value) ? value : undefined));
  return withNote<JsonObject>({ ...kept, properties }, "Some of the server's rules nest too deeply to show.");
}

function inputRules(audience: Audience, aliases: Map<string, string>): SchemaRules {
  const oneType: Rule = (schema, keyword) => (keyword ? withOneType(schema, keyword === "items") : schema);
  // OpenClaw reduces lists of types when the model is Gemini, and adds `items` unless the type is a list.
  const forHost: Rule = (schema) => (Array.isArray(schema.type) ? withItems(schema) : schema);
  return {
    exact: [(schema) => withAliases(schema, aliases)],
    loose: [
      (schema) => withoutNameRules(schema, aliases),
      withPortablePatterns,
      ...(audience === "host" ? [forHost] : [withItems, oneType]),
    ],
  };
}

/** An `allOf` that only sets conditions on the root's own properties. */
function onlyConditions(root: JsonObject): boolean {
  const adds = (part: unknown): boolean =>
    isObject(part) && ("properties" in part || COMBINATORS.some((keyword) => listOf(part[keyword]).some(adds)));
  return !root.anyOf && !root.oneOf && !listOf(root.allOf).some(adds);
}

function repairInput(document: SchemaDocument, audience: Audience, aliases: Map<string, string>): JsonObject {
  const { root } = document;
  const { schema, repaired, shortened, references } = Rewrite.of(document, inputRules(audience, aliases));
  // MCP promises that a schema which declares 2020-12 reaches the client with its references and conditions.
  const promised = audience === "any" && declares2020(root);
  // OpenClaw merges `anyOf` and `oneOf` too, but drops the alternatives and then refuses calls that need them.
  const merges = COMBINATORS.some((keyword) => keyword in schema) && !(promised && onlyConditions(schema));
  const object = inWords(merges ? asOneObject(schema) : schema, "not", "enum", "const");
  const sound = !repaired && object === schema && root.type === "object";
  const hostInlines =
    audience === "host" && !shortened && references.values().every((each) => PLAIN_POINTER.test(each));
  if (sound && hostInlines) return root;
  const selfContained = promised || (references.size === 0 && !root.$defs && !root.definitions);
  if (sound && audience === "any" && selfContained && root.properties) return withoutOlderDialect(root);
  return withDialect({ ...object, type: "object", properties: object.properties ?? {} }, root);
}

/** The references that still lead to their target once an output schema is open. */
const DEFINITION_POINTER = /^#\/(?:\$defs|definitions)\//;

/** A strict client compiles an output schema, and fails over a `nullable` that has no `type` beside it. */
const withTypedNullable: Rule = (schema) => ("type" in schema ? schema : inWords(schema, "nullable"));

/** Undefined if nothing useful is left of it. */
function repairOutput(root: unknown): unknown {
  if (!isObject(root) || nestsTooDeep(root, LIMITS.schemaNesting)) return undefined;
  const rules = { exact: [], loose: [withPortablePatterns, withTypedNullable] };
  const { schema, repaired, references } = Rewrite.of(new SchemaDocument(root), rules);
  const { $defs, definitions } = root;
  const kept = !repaired && references.values().every((each) => DEFINITION_POINTER.test(each));
  if (!kept) return withDialect(opened(schema), root);
  // A client keeps compiled schemas by their `$id`, and several tools may give the same one.
  const open = opened(without(root, "$schema", "$id", "$defs", "definitions"));
  return withDialect(
    { ...open, ...(isObject($defs) && { $defs }), ...(isObject(definitions) && { definitions }) },
    root,
  );
}

/** What a repair added to the root's description. Many clients show a model only the properties of a schema. */
function rootNotes({ description: before }: JsonObject, { description: after }: JsonObject): string {
  if (typeof after !== "string") return "";
  return typeof before === "string" && after.startsWith(before) ? after.slice(before.length).trim() : after;
}

/** Makes a tool's schemas acceptable to model providers and strict clients. What a schema can no longer say, it tells. */
export function repairTool(tool: Tool, audience: Audience): RepairedTool {
  const original = membersOf(tool.inputSchema);
  const document = new SchemaDocument(shallow(original));
  const aliases = aliasesIn(document);
  const realNames = new Map(aliases.entries().map(([name, alias]) => [alias, name]));
  const restore = (args: JsonObject): JsonObject => restoreArguments(args, document, realNames);

  const sound = repairInput(document, audience, aliases);
  const inputSchema = audience === "host" ? withFileRulesInWords(sound) : sound;
  // OpenClaw never shows an output schema to the model. It only throws away the results that do not fit it.
  const outputSchema = audience === "any" ? repairOutput(tool.outputSchema) : undefined;
  if (inputSchema === tool.inputSchema && outputSchema === tool.outputSchema) return { tool, restore };
  const repaired = mapMembers({ ...tool, inputSchema }, (value, key) =>
    key === "outputSchema" ? outputSchema : value,
  );
  const notes = rootNotes(original, inputSchema);
  return { tool: (notes ? withNote(repaired, notes) : repaired) as Tool, restore };
}
