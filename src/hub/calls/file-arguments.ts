import type { Tool } from "@modelcontextprotocol/client";
import { isLoopback } from "../../addresses.ts";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, listOf, membersOf, valueAt } from "../../json-values.ts";
import { lazy } from "../../lazy.ts";
import { LIMITS } from "../../limits.ts";
import {
  FILE_FORMS,
  FILE_PREFIX,
  type FileForm,
  isFileReference,
  parseFileReference,
  sizeText,
} from "../../protocol/file-reference.ts";
import { LongText } from "../../protocol/long-text.ts";
import { isFailure } from "../../protocol/messages.ts";
import { textBlock } from "../../repair/blocks.ts";
import { SchemaDocument } from "../../repair/document.ts";
import { fileFormOf, type Parameter } from "../../repair/file-form.ts";
import { Place } from "../../repair/place.ts";
import { mapItems, mapMembers } from "../../repair/values.ts";
import type { Sandbox } from "../../sources/process/sandbox/sandbox.ts";
import { checkFileSize, checkUnchanged, type LocalFile, openUnchanged, whereNow } from "../../store/local-file.ts";
import type { Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";

// A call keeps its references while it waits, and the files are read just before it is sent.

const loadMime = lazy(() => import("mime"));

/** A multiple of three, so that the base64 of each slice can follow that of the last. */
const SLICE_BYTES = 3 * 256 * 1024;

/** The file behind one reference in a call's arguments. */
export interface FileArgument extends LocalFile {
  form: FileForm;
  /** Its data URI carries its name, as `x-mcp-file` has it. Other readers may not expect that. */
  isNamed?: boolean;
}

/** A copy with each reference replaced. They are always met in the same order. */
function mapReferences(
  args: unknown,
  tool: Tool | undefined,
  replace: (reference: string, parameter: Parameter) => unknown,
): unknown {
  const document = new SchemaDocument(membersOf(tool?.inputSchema));
  const visit = (value: unknown, at: Parameter): unknown => {
    if (isFileReference(value)) return replace(value, at);
    if (Array.isArray(value))
      return mapItems(value, (item, index) => visit(item, { ...at, place: at.place.item(index), list: at.place }));
    if (!isObject(value)) return value;
    return mapMembers(value, (member, name) => visit(member, { place: at.place.member(name), name, siblings: value }));
  };
  return visit(args, { place: new Place([document.root], document), name: "", siblings: {} });
}

const notSent = (reason: string): Fault => new Fault("usage", `the call was not sent: ${reason}`);

function formFor(reference: string, parameter: Parameter, { config }: Server, tool: Tool | undefined): FileForm {
  const { name, form: asked } = parseFileReference(reference);
  // A prompt's arguments are text.
  const form = asked ?? (tool ? fileFormOf(parameter) : "text");
  const choice = `End the value with one of ${FILE_FORMS.map((each) => `?as=${each}`).join(", ")}`;
  const known = FILE_FORMS.find((each) => each === form);
  if (!known) {
    const problem =
      form === undefined
        ? `its schema does not say how "${parameter.name}" takes a file`
        : `"${form}" is no form of a file`;
    throw notSent(`${problem}. ${choice}, as in ${FILE_PREFIX}${name}?as=base64.`);
  }
  const isHere = !("url" in config.target) || isLoopback(new URL(config.target.url).hostname);
  if (known === "path" && !isHere) {
    throw notSent(`"${parameter.name}" takes a path, and a server on another machine cannot open "${name}".`);
  }
  return known;
}

/** Finds the file behind each reference, as far as the caller may have it. */
export async function findFiles(
  args: unknown,
  tool: Tool | undefined,
  server: Server,
  { findFile }: Caller,
): Promise<FileArgument[]> {
  const references: [string, Parameter][] = [];
  mapReferences(args, tool, (reference, parameter) => references.push([reference, parameter]) && reference);
  const { default: mime } = await loadMime();
  const files: FileArgument[] = [];
  for (const [reference, parameter] of references) {
    const { name } = parseFileReference(reference);
    if (!findFile) throw notSent(`this caller can pass no files, so "${name}" is refused.`);
    const file = await findFile(name).catch((error) => {
      throw error instanceof Fault ? notSent(error.message) : error;
    });
    const form = formFor(reference, parameter, server, tool);
    if (form !== "path") checkFileSize(file.name, file.size);
    const wanted = parameter.place.facets.find((facet) => "x-mcp-file" in facet);
    const maxSize = valueAt(wanted, "x-mcp-file", "maxSize");
    if (file.size > Number(maxSize)) {
      throw notSent(`"${file.name}" has ${file.size} bytes, and "${parameter.name}" takes ${maxSize} at most.`);
    }
    const mimeType = file.mimeType ?? mime.getType(file.name) ?? "application/octet-stream";
    files.push({ ...file, form, mimeType, isNamed: wanted !== undefined });
  }
  const total = files.reduce((sum, { form, size }) => sum + (form === "path" ? 0 : size), 0);
  if (total <= LIMITS.fileBytes) return files;
  throw notSent(`its files have ${sizeText(total)} together, and the limit is ${sizeText(LIMITS.fileBytes)}.`);
}

async function contentOf(file: FileArgument, sandbox?: Sandbox): Promise<string | LongText> {
  const { form, name, size, mimeType, path } = file;
  await using handle = await openUnchanged(file);
  if (form === "path") {
    const handed = (await sandbox?.handOver(file, handle)) ?? path;
    await checkUnchanged(file, handle);
    return handed;
  }
  const content = new LongText();
  if (form === "data-uri")
    content.append(`data:${mimeType}${file.isNamed ? `;name=${encodeURIComponent(name)}` : ""};base64,`);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  const buffer = Buffer.allocUnsafe(Math.min(size, SLICE_BYTES));
  for (let at = 0; at < size; at += buffer.length) {
    const slice = buffer.subarray(0, (await handle.read(buffer, 0, buffer.length, at)).bytesRead);
    try {
      content.append(
        form === "text" ? decoder.decode(slice, { stream: at + buffer.length < size }) : slice.toString("base64"),
      );
    } catch {
      throw notSent(`"${name}" is not UTF-8 text. If the tool takes base64 there, end the value with ?as=base64.`);
    }
  }
  await checkUnchanged(file, handle);
  return size > SLICE_BYTES ? content : `${content}`;
}

/** The arguments as the server gets them. */
export async function withFiles(args: unknown, files: FileArgument[], sandbox?: Sandbox): Promise<JsonObject> {
  const contents: unknown[] = [];
  for (const file of files) contents.push(await contentOf(whereNow(file), sandbox));
  return membersOf(mapReferences(args, undefined, () => contents.shift()));
}

const REFUSES_PATH =
  /\boutside\b|\b(not (in|within) (the |an? )?|only .{0,20})(allowed|permitted)\b|\baccess denied\b/i;

/** Says what to do about a path that a server has refused as outside its folders. */
export function withPathAdvice(result: JsonObject, files: FileArgument[]): JsonObject {
  const file = files.find(({ form }) => form === "path");
  const refuses = (block: unknown): boolean => REFUSES_PATH.test(`${valueAt(block, "text")}`);
  if (!file || !isFailure(result) || !listOf(result.content).some(refuses)) return result;
  const advice =
    `Note: this server opens only files in its own folders, and Clawspan gives it no others. Copy "${file.name}" into ` +
    "one of them and pass that path, use a tool that takes the file's content, or ask the owner to add its folder to the server's entry.";
  return { ...result, content: [...listOf(result.content), textBlock(advice)] };
}
