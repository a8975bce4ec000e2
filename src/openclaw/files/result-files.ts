import { open } from "node:fs/promises";
import type { CallResult } from "../../hub/calls/routed-call.ts";
import type { WrittenFile } from "../../hub/calls/written-files.ts";
import { type JsonObject, listOf, membersOf } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { FILE_PREFIX } from "../../protocol/file-reference.ts";
import { clip, replaceStrings, without } from "../../repair/values.ts";
import { pauseIfBusy, pauseWhenSpent } from "../../slices.ts";
import { openUnchanged } from "../../store/local-file.ts";
import { base64In, mapBase64, TextMap } from "./base64-texts.ts";
import type { Content, ConversationFiles, Save, SavedFile } from "./conversation-files.ts";
import { sniffedType } from "./file-names.ts";
import type { FileUser } from "./file-user.ts";

/** Characters of base64 that are decoded at a time. A multiple of four. */
const SLICE_CHARS = 1024 * 1024;
/** Bytes from which a type is told. */
const HEAD_BYTES = 48 * 1024;

export const HOW_TO_PASS = `To give a file to an MCP tool, pass ${FILE_PREFIX}<its path> as the argument's whole value`;
const ADVICE = `To send a file to the chat, put MEDIA:<its path> on a line of its own in your reply. ${HOW_TO_PASS}, or as the content of write to copy it.`;

export interface ResultFile extends SavedFile {
  /** The server's name or URI for it. */
  origin?: string;
  /** It came inside the result, and was not only named there. */
  isInline?: boolean;
}

export interface Answer extends CallResult {
  /** For the outcome of a stored call, which both a wake-up and the agent's tool may tell. */
  resultId?: string;
}

/** A call's own id is short, and may come again. */
export const resultIdOf = ({ id, createdAt }: { id: string; createdAt: number }): string => `${id} ${createdAt}`;

/** A result less its binary data, and the files that hold that now. */
export interface Separated {
  result: JsonObject;
  /** The same, with references also for the base64 inside its texts. To write those back would lose the data. */
  brief: JsonObject;
  files: ResultFile[];
}

interface Binary {
  data: string;
  name: string;
  label?: string;
  origin?: string;
}

const textOr = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** For a content block, an item of a resource's contents, or a prompt's message. */
function binaryIn(given: unknown): Binary | undefined {
  const item = membersOf(given).content ?? given;
  const { type, data, resource, mimeType } = membersOf(item);
  if (type === "image" || type === "audio") return { data: `${data}`, name: type, label: textOr(mimeType) };
  const { blob, uri, mimeType: label } = membersOf(type === undefined ? item : resource);
  return typeof blob === "string"
    ? { data: blob, name: `${uri}`, label: textOr(label), origin: textOr(uri) }
    : undefined;
}

const headOf = (data: string): Buffer => Buffer.from(data.slice(0, (HEAD_BYTES / 3) * 4), "base64");

function contentOf({ data: given, name, label }: Binary): Content {
  // A resource's blob has had no repair, and may come in lines or as a data URI.
  const bare = given.replace(/^data:[^,]{0,200};base64,/, "");
  const data = bare.includes("\n") ? bare.replace(/\s/g, "") : bare;
  function* bytes(): Generator<Buffer> {
    // Each slice is written before the next is asked for.
    const buffer = Buffer.allocUnsafe(Math.min(data.length, SLICE_CHARS));
    for (let at = 0; at < data.length; at += SLICE_CHARS)
      yield buffer.subarray(0, buffer.write(data.slice(at, at + SLICE_CHARS), "base64"));
  }
  return { name, label, size: Buffer.byteLength(data, "base64"), head: headOf(data), bytes: bytes() };
}

/** Nothing if the server has changed it since. */
async function saveWritten(file: WrittenFile, save: Save): Promise<ResultFile[]> {
  await using handle = await openUnchanged(file).catch(() => undefined);
  if (!handle) return [];
  const { buffer, bytesRead } = await handle.read({ buffer: Buffer.alloc(HEAD_BYTES), position: 0 });
  const bytes = handle.createReadStream({ start: 0, autoClose: false });
  const saved = await save({ name: file.name, size: file.size, head: buffer.subarray(0, bytesRead), bytes }, file.path);
  return [{ ...saved, origin: file.mention }];
}

async function holds(path: string, { bytes }: Content): Promise<boolean> {
  await using handle = await open(path);
  for await (const slice of bytes) {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(slice.length));
    if (!buffer.subarray(0, bytesRead).equals(slice)) return false;
  }
  return true;
}

/** A server often returns a picture, and names its file too. */
async function saveInline(binary: Binary, files: ResultFile[], save: Save, place: string): Promise<ResultFile> {
  const content = contentOf(binary);
  // The files that were named come first.
  const twin = files
    .slice(0, LIMITS.writtenFiles.files)
    .find(({ isInline, size }) => !isInline && size === content.size);
  if (twin && (await holds(twin.path, contentOf(binary)))) return Object.assign(twin, { isInline: true });
  const file = { ...(await save(content, place)), origin: binary.origin, isInline: true };
  files.push(file);
  return file;
}

/** Saves all the binary data of a result, and the files that its server has just written. */
export async function separateFiles(
  { result, written = [], resultId }: Answer,
  user: FileUser,
  conversationFiles: ConversationFiles,
): Promise<Separated> {
  await pauseIfBusy();
  const key = ["contents", "messages"].find((each) => Array.isArray(result[each])) ?? "content";
  const items = listOf(result[key]);
  const binaries = items.map(binaryIn);
  const drawings = items
    .map((item) => membersOf(membersOf(item).resource))
    .filter(({ mimeType, text }) => mimeType === "image/svg+xml" && text);
  const hasBinaries = binaries.some(Boolean);
  const rest = { ...without(result, "_meta"), [key]: hasBinaries ? items.filter((_, at) => !binaries[at]) : items };
  const strings: string[] = [];
  mapBase64(rest, (text) => void strings.push(text), true);
  if (!hasBinaries && strings.length + written.length + drawings.length === 0)
    return { result, brief: result, files: [] };

  return conversationFiles.saving(user, resultId, async (save) => {
    const files: ResultFile[] = [];
    const byData = new TextMap<ResultFile>();
    const isFull = (): boolean => files.length >= LIMITS.resultFiles;
    const surplus: unknown[] = [];
    for (const file of written) files.push(...(await saveWritten(file, save)));
    for (const [at, binary] of binaries.entries()) {
      // A picture in a resource is followed by its copy as an image. Two resources are two files, whatever they hold.
      if (!binary || (!binary.origin && byData.get(binary.data))) continue;
      if (isFull()) surplus.push(items[at]);
      else byData.set(binary.data, await saveInline(binary, files, save, `block ${at}`));
    }
    for (const [at, { text, uri }] of drawings.entries()) {
      if (!isFull())
        files.push({ ...(await save(textFile("image.svg", `${text}`), `drawing ${at}`)), origin: `${uri}` });
    }
    for (const [at, text] of strings.entries()) {
      await pauseWhenSpent();
      if (isFull() || byData.get(text)) continue;
      const found = base64In(text);
      if (!(byData.get(found.data) || found.label || (await sniffedType(headOf(found.data))))) continue;
      const file =
        byData.get(found.data) ?? (await saveInline({ ...found, name: "file" }, files, save, `string ${at}`));
      byData.set(text, file).set(found.data, file);
    }
    if (surplus.length > 0) files.push(await save(textFile("further-blocks.json", JSON.stringify(surplus)), "surplus"));
    const referenceTo = (text: string): string | undefined => {
      const file = text ? byData.get(text) : undefined;
      return file && FILE_PREFIX + file.agentPath;
    };
    const { structuredContent, ...others } = mapBase64(rest, referenceTo, false) as JsonObject;
    const separated = { ...result, ...others };
    // A copy of a block may be too short to be taken for a file by itself.
    if (structuredContent !== undefined)
      separated.structuredContent = replaceStrings(structuredContent, (text) => referenceTo(text) ?? text);
    return { result: separated, brief: mapBase64(separated, referenceTo, true), files };
  });
}

function textFile(name: string, text: string): Content {
  const bytes = Buffer.from(text);
  return { name, size: bytes.length, head: bytes.subarray(0, HEAD_BYTES), bytes: [bytes] };
}

/** Tells a model where each file is. `more` is added to a file's line. */
export function fileNote(files: ResultFile[], more: (file: ResultFile) => string = () => ""): string {
  const lines = files.map((file) => {
    const { agentPath, mimeType, size, origin } = file;
    const from = origin ? `, saved from ${JSON.stringify(clip(origin, 200))}` : "";
    return `[File: ${agentPath} (${mimeType}, ${size} bytes)${from}${more(file)}]`;
  });
  return [...lines, ADVICE].join("\n");
}
