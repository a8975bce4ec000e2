import { soundStartOf } from "../base64.ts";
import { isObject, type JsonObject, listOf, membersOf, numberOf } from "../json.ts";
import { skimmed } from "../lazy-strings.ts";
import { areAnnotations, areIcons } from "../protocol/list-items.ts";
import type { Audience } from "./tool.ts";
import { mapMembers, quote } from "./values.ts";

/** The `_meta` member that holds what a strict client would have refused. */
const ORIGINAL = "clawspan/original";

/** The formats that every provider takes, by their first bytes. */
const PICTURES: [string, RegExp][] = [
  ["image/png", /^\x89PNG\r\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
];
const SVG = /^(?:\xef\xbb\xbf)?\s*(?:<[?!].*)?<svg[\s>]/s;
/** Enough base64 for an XML prologue and a comment. */
const HEAD_CHARS = 2048;

const isString = (value: unknown): value is string => typeof value === "string";
const OPTIONAL_MEMBERS = new Map<string, (value: unknown) => boolean>([
  ["annotations", areAnnotations],
  ["_meta", isObject],
  ["title", isString],
  ["description", isString],
  ["mimeType", isString],
  ["size", (size) => numberOf(size) !== undefined],
  ["icons", areIcons],
]);

export function textBlock(text: string): JsonObject {
  return { type: "text", text };
}

export function withBlocks(result: JsonObject, blocks: JsonObject[]): JsonObject {
  return blocks.length > 0 ? { ...result, content: [...listOf(result.content), ...blocks] } : result;
}

/** The commonest block, which needs no closer look. A result may have one for each of its rows. */
export function isPlainText(block: unknown): block is JsonObject {
  if (!isObject(block) || block.type !== "text" || !isString(skimmed(block).text)) return false;
  for (const key in block) if (OPTIONAL_MEMBERS.has(key)) return false;
  return true;
}

/** Drops optional members that are null, and moves malformed ones into `_meta`. */
export function withValidMembers(object: JsonObject): JsonObject {
  const valid = mapMembers(object, (value, key) => (OPTIONAL_MEMBERS.get(key)?.(value) === false ? undefined : value));
  if (valid === object) return object;
  const moved = Object.entries(object).filter(([key, value]) => value !== null && !Object.hasOwn(valid, key));
  if (moved.length === 0) return valid;
  return { ...valid, _meta: { ...membersOf(valid._meta), [ORIGINAL]: Object.fromEntries(moved) } };
}

/** Standard, padded base64 for data that came as that, as base64url, in lines or as a `data:` address. */
function base64Of(data: unknown): string | undefined {
  if (!isString(data)) return undefined;
  const bare = data.replace(/^data:[^,]{0,200};base64,/, "");
  const sound = soundStartOf(bare);
  const rest = bare.slice(sound);
  const isForUrls = rest.includes("-") || rest.includes("_");
  try {
    // `atob` is the test that strict clients make, and far quicker than a pattern.
    const bytes = atob(isForUrls ? rest.replaceAll("-", "+").replaceAll("_", "/") : rest);
    const standard = rest.length === Math.ceil(bytes.length / 3) * 4 && !isForUrls;
    return standard ? bare : bare.slice(0, sound) + btoa(bytes);
  } catch {
    return SVG.test(data.slice(0, HEAD_CHARS)) ? Buffer.from(data).toString("base64") : undefined;
  }
}

const headOf = (base64: string): string => atob(base64.slice(0, HEAD_CHARS));
export const isPictureType = (label: string): boolean => PICTURES.some(([type]) => type === label);
const pictureType = (head: string): string | undefined => PICTURES.find(([, start]) => start.test(head))?.[0];

/** The same object if it already has these members. */
function having(object: JsonObject, members: JsonObject): JsonObject {
  return Object.keys(members).every((key) => object[key] === members[key]) ? object : { ...object, ...members };
}

/** A provider that is sent a bad image refuses every later turn, so only the bytes can make something an image. */
function repairBinary(block: JsonObject, index: number): JsonObject[] | undefined {
  const { data: _data, blob: _blob, mimeType: _type, ...rest } = block;
  const data = base64Of(block.data ?? block.blob);
  if (data === undefined) return undefined;
  const label = block.mimeType ?? block.mime_type;
  if (block.type === "audio" && isString(label)) return [having(block, { data, mimeType: label })];
  const head = headOf(data);
  const mimeType = pictureType(head);
  if (mimeType) return [having("blob" in block ? rest : block, { type: "image", data, mimeType })];

  const uri = `attachment:${index + 1}`;
  if (SVG.test(head)) {
    const text = Buffer.from(data, "base64").toString();
    return [{ ...rest, type: "resource", resource: { uri, mimeType: "image/svg+xml", text } }];
  }
  // A client would make an image of it again if it kept a label that its bytes belie.
  const honest = isString(label) && !isPictureType(label) ? label : "application/octet-stream";
  const size = Buffer.byteLength(data, "base64");
  return [
    textBlock(`${uri} is ${size} bytes labelled ${quote(label)}, which a model cannot be shown as an image.`),
    { ...rest, type: "resource", resource: { uri, mimeType: honest, blob: data } },
  ];
}

function repairResource(block: JsonObject, index: number, audience: Audience): JsonObject[] | undefined {
  if (!isObject(block.resource)) return undefined;
  const given = withValidMembers(block.resource);
  const named = isString(given.uri) ? given : { ...given, uri: `attachment:${index + 1}` };
  if (isString(named.text)) return [having(block, { resource: named })];
  const blob = base64Of(named.blob);
  if (blob === undefined) return undefined;
  const picture = pictureType(headOf(blob));
  const fitted = having(block, { resource: having(named, { blob, ...(picture && { mimeType: picture }) }) });
  // Of a binary resource, OpenClaw shows the model only the address.
  if (audience !== "host") return [fitted];
  if (picture) return [fitted, { type: "image", data: blob, mimeType: picture }];
  const textual = isString(named.mimeType) && /^text\/|[/+](?:json|xml)\b/.test(named.mimeType);
  return textual ? [fitted, textBlock(Buffer.from(blob, "base64").toString())] : [fitted];
}

function repairKnown(block: JsonObject, index: number, audience: Audience): JsonObject[] | undefined {
  const { type, text, uri, name } = block;
  if (type === "resource") return repairResource(block, index, audience);
  if (type === "resource_link") return isString(uri) ? [isString(name) ? block : { ...block, name: uri }] : undefined;
  if (type === "image" || type === "audio" || type === "blob") return repairBinary(block, index);
  if (type !== "text" && type !== undefined) return undefined;
  if (text === undefined) return undefined;
  return [having(block, { type: "text", text: isString(text) ? text : JSON.stringify(text) })];
}

/** One content block as blocks that a strict client takes. A block that needs no repair is the only item. */
export function repairBlock(block: unknown, index: number, audience: Audience): JsonObject[] {
  if (isString(block)) return [textBlock(block)];
  const known = isObject(block) ? repairKnown(withValidMembers(block), index, audience) : undefined;
  if (known) return known;
  const note = `The server sent content that is not valid MCP: ${quote(block)}`;
  return [{ ...textBlock(note), _meta: { [ORIGINAL]: block } }];
}

/** Binary data as standard base64, and its type if its bytes show a picture. Nothing if it cannot be decoded. */
export function readBinary(data: unknown): { base64: string; picture?: string } | undefined {
  const base64 = base64Of(data);
  return base64 === undefined ? undefined : { base64, picture: pictureType(headOf(base64)) };
}
