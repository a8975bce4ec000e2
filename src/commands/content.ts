import { isObject, type JsonObject, listOf, valueAt } from "../json.ts";
import type { Terminal } from "./terminal.ts";

/** A server's word for a type must not choose a name that the system would run. */
const EXTENSIONS = new Set(["png", "jpeg", "gif", "webp", "wav", "mpeg", "ogg", "mp4", "pdf", "zip", "json", "csv"]);

/** A block of content for a person to read. With a terminal, what is not text becomes a file there. */
export async function blockText(block: unknown, terminal?: Terminal): Promise<string> {
  if (!isObject(block)) return JSON.stringify(block);
  const text = block.text ?? valueAt(block, "resource", "text");
  if (typeof text === "string") return text;
  const base64 = block.data ?? valueAt(block, "resource", "blob");
  const mimeType = block.mimeType ?? valueAt(block, "resource", "mimeType");
  if (terminal && typeof base64 === "string") {
    const subtype = `${mimeType}`.split(/[/;]/)[1] ?? "";
    const kind = block.type === "image" || block.type === "audio" ? block.type : "file";
    const name = `${kind}.${EXTENSIONS.has(subtype) ? subtype : "bin"}`;
    return `[${kind} saved to ${await terminal.save({ name, base64 })}]`;
  }
  const detail = block.uri ?? valueAt(block, "resource", "uri") ?? mimeType;
  return `[${block.type}${detail ? ` ${detail}` : ""}${block.type === "resource_link" ? "" : ", not shown"}]`;
}

/** A tool's result for a person to read. */
export async function resultText(
  { content, structuredContent, isError }: JsonObject,
  terminal?: Terminal,
): Promise<string> {
  const blocks = listOf(content);
  if (blocks.length === 0 && structuredContent !== undefined) return JSON.stringify(structuredContent, null, 2);
  if (blocks.length === 0 && isError) return "The tool failed, and its server did not say why.";
  return (await Promise.all(blocks.map((block) => blockText(block, terminal)))).join("\n");
}
