import { isDeepStrictEqual } from "node:util";
import type { Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject, membersOf, parseJson } from "../json.ts";
import { isFailure } from "../protocol/messages.ts";
import { isPlainText, repairBlock, textBlock } from "./blocks.ts";
import { SchemaDocument } from "./document.ts";
import type { Audience } from "./tool.ts";
import { clip, mapItems, roomAfter, without } from "./values.ts";

/** Structured content is a summary when the text is longer than twice its JSON, by this many characters. */
const SUMMARY_CHARS = 200;

/** Past these sizes, no text is compared with the structured content. OpenClaw cuts a result long before. */
const COMPARED = { blocks: 100, chars: 250_000 };

/** The most of a text that is repeated in the structured content. Twice a long text could be too much for one message. */
const COPIED_CHARS = 1_000_000;

const UNSTRUCTURED = "Note: this tool declares an output schema, but returned no structured content.";

/** A result whose blocks are valid. */
type Result = JsonObject & { content: JsonObject[] };

const CLOSING = [
  "additionalProperties",
  "unevaluatedProperties",
  "patternProperties",
  "propertyNames",
  "maxProperties",
];

const textsOf = ({ content }: Result): string[] =>
  content.filter(({ type }) => type === "text").map(({ text }) => text as string);
const withTexts = (result: Result, ...texts: string[]): Result => ({
  ...result,
  content: [...result.content, ...texts.map(textBlock)],
});

function withValidBlocks(result: JsonObject, audience: Audience): Result {
  // `toolResult` is what servers sent before content blocks existed.
  const { content = "toolResult" in result ? [{ text: result.toolResult }] : [] } = result;
  const given = Array.isArray(content) ? content : content === null ? [] : [content];
  const blocks: JsonObject[] = [];
  given.forEach((block, index) => {
    if (isPlainText(block)) blocks.push(block);
    else blocks.push(...repairBlock(block, index, audience));
  });
  const same =
    given === result.content && blocks.length === given.length && blocks.every((each, at) => each === given[at]);
  return same ? (result as Result) : { ...result, content: blocks };
}

function withValidFlags(result: Result): Result {
  const { isError, _meta } = result;
  const valid =
    _meta === undefined || isObject(_meta) ? result : { ...result, _meta: _meta === null ? {} : { value: _meta } };
  if (isError === undefined || typeof isError === "boolean") return valid;
  return { ...valid, isError: isFailure(result) };
}

function withVisibleError(result: Result): Result {
  if (!result.isError || result.content.some(({ type, text }) => type !== "text" || /\S/.test(text as string))) {
    return result;
  }
  const details = result.structuredContent ?? result.error ?? result.message;
  const text = details
    ? `The tool failed: ${JSON.stringify(details)}`
    : "The tool failed, and its server gave no reason.";
  return { ...result, content: [textBlock(text)] };
}

/** Whether a text is the JSON of a value. Long numbers may hold digits that parsing has lost. */
function mirrors(text: unknown, value: unknown): boolean {
  if (typeof text !== "string" || !/^\s*[[{]/.test(text)) return false;
  return isDeepStrictEqual(parseJson(text), value) && !/\d{16}/.test(text);
}

/** OpenClaw shows the model the structured content, then every text but the one that is its JSON indented by two. */
function withoutEcho(result: Result): Result {
  const { content, structuredContent } = result;
  if (content.length > COMPARED.blocks || roomAfter([textsOf(result), structuredContent], COMPARED.chars) < 0) {
    return result;
  }
  const fitted = mapItems(content, (each) => {
    const block = each as JsonObject;
    if (block.type !== "text" || !mirrors(block.text, structuredContent)) return block;
    const text = JSON.stringify(structuredContent, null, 2);
    return text === block.text ? block : { ...block, text };
  });
  return fitted === content ? result : { ...result, content: fitted as JsonObject[] };
}

/** The structured content with the result's text in it, under a name that neither it nor its schema uses. */
function withTextInside(result: Result, structured: JsonObject, facets: JsonObject[]): Result {
  const members = [structured, ...facets.map((facet) => membersOf(facet.properties))];
  const key = ["text", "fullText"].find((name) => !members.some((each) => name in each));
  const text = clip(textsOf(result).join("\n"), COPIED_CHARS);
  return { ...result, structuredContent: key ? { ...structured, [key]: text } : structured };
}

/** Some clients show a model only the structured content. Where that is a mere summary, the text goes into it too. */
function withWholeAnswer(result: Result, document: SchemaDocument | undefined): Result {
  const { structuredContent: structured, content } = result;
  if (!isObject(structured) || roomAfter(structured, COMPARED.chars) < 0) return result;
  const chars = content.reduce((sum, { type, text }) => sum + (type === "text" ? (text as string).length : 0), 0);
  const room = Math.min((chars - SUMMARY_CHARS) / 2, COMPARED.chars);
  if (roomAfter(structured, room) < 0 || JSON.stringify(structured, null, 2).length > room) return result;
  const facets = document?.facets(document.root) ?? [];
  if (facets.some((facet) => CLOSING.some((keyword) => (facet[keyword] ?? true) !== true))) return result;
  return withTextInside(result, structured, facets);
}

/**
 * The output schema that a client was given refuses no object. But a strict client still throws away a success that has
 * no structured content, and one that has another kind of value where the schema says "object".
 */
function withStructure(result: Result, document: SchemaDocument): Result {
  const { structuredContent: structured, isError } = result;
  if (structured !== undefined) {
    const wrapped = document.root.type === "object" && !isObject(structured);
    return wrapped ? { ...result, structuredContent: { result: structured } } : withWholeAnswer(result, document);
  }
  if (isError) return result;
  // One text among several is only a part of the answer, such as a row.
  const [text = "", ...others] = textsOf(result);
  const parsed = others.length === 0 && /^\s*\{/.test(text) ? parseJson(text) : undefined;
  if (isObject(parsed)) return { ...result, structuredContent: parsed };
  const filled = withTextInside(result, {}, document.facets(document.root));
  // While its blocks stay as they are, a long result goes out as it came, and need not be written again.
  return roomAfter(result.content, COPIED_CHARS) < 0 ? filled : withTexts(filled, UNSTRUCTURED);
}

/**
 * Makes a tool's result acceptable to strict clients and model providers, and loses none of it. `tool` is the server's
 * own definition. A result that needs no repair is returned as the same object.
 */
export function repairResult(given: JsonObject, tool: Tool, audience: Audience): JsonObject {
  const unfinished = (given.resultType ?? "complete") !== "complete" || (isObject(given.task) && !given.content);
  if (unfinished) return given;
  const document = isObject(tool.outputSchema) ? new SchemaDocument(tool.outputSchema) : undefined;
  const absent = given.structuredContent === null && !document?.admits(document.root, "null");
  const result = withVisibleError(
    withValidFlags(withValidBlocks(absent ? without(given, "structuredContent") : given, audience)),
  );
  if (audience === "any") return document ? withStructure(result, document) : withWholeAnswer(result, undefined);
  if (result.structuredContent !== undefined) return withoutEcho(result);
  if (!document || result.isError) return result;
  return withTexts(result, UNSTRUCTURED);
}
