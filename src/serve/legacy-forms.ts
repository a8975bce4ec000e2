import type { Tool } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../json.ts";

// What a client of 2025 or earlier would refuse, in a form that it takes.

/** The hub sees a task through for any caller, and before 2026 an output schema describes an object. */
export function legacyTool(tool: Tool): Tool {
  const { execution, outputSchema } = tool;
  const required = execution?.taskSupport === "required";
  const foreign = outputSchema !== undefined && outputSchema.type !== "object";
  if (!required && !foreign) return tool;
  return {
    ...tool,
    execution: required ? { ...execution, taskSupport: "optional" } : execution,
    outputSchema: foreign ? undefined : outputSchema,
  };
}

function olderBlock(block: JsonObject, index: number, version: string): JsonObject {
  if (block.type === "resource_link") return { type: "text", text: JSON.stringify(block) };
  if (block.type !== "audio" || version >= "2025-03-26") return block;
  return { type: "resource", resource: { uri: `audio:${index}`, mimeType: block.mimeType, blob: block.data } };
}

export function legacyResult(given: JsonObject, version: string): JsonObject {
  const { structuredContent, content } = given;
  const wrapped = structuredContent !== undefined && !isObject(structuredContent);
  const result = wrapped ? { ...given, structuredContent: { result: structuredContent } } : given;
  if (version >= "2025-06-18" || !Array.isArray(content)) return result;
  return { ...result, content: content.map((block, index) => olderBlock(block, index, version)) };
}
