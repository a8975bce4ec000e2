import { isObject, type JsonObject, listOf, valueAt } from "../json.ts";
import { fileIn } from "./result-file.ts";
import type { Terminal } from "./terminal.ts";

/** A block of content for a person to read. With a terminal, what is not text becomes a file there. */
export async function blockText(block: unknown, terminal?: Terminal): Promise<string> {
  if (!isObject(block)) return JSON.stringify(block);
  const text = block.text ?? valueAt(block, "resource", "text");
  if (typeof text === "string") return text;
  const file = terminal && (await fileIn(block));
  if (file) return `[${file.kind} saved to ${await terminal.save(file)}]`;
  const detail = block.uri ?? valueAt(block, "resource", "uri") ?? block.mimeType;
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
