import { type JsonObject, mapStrings } from "../json.ts";
import { fileNamesIn, fileReference, isFileReference, parseFileReference } from "../protocol/file-reference.ts";
import type { Terminal } from "./terminal.ts";

/**
 * Resolves to the way to make absolute the paths that these arguments refer to. The hub has a folder of its own, and
 * the same words in two folders are two calls.
 */
export async function pathResolver(given: JsonObject, terminal?: Terminal): Promise<(args: JsonObject) => JsonObject> {
  const names = fileNamesIn(given);
  if (!terminal || names.length === 0) return (args) => args;
  const paths = await terminal.resolvePaths(names);
  return (args) =>
    mapStrings(args, (text) => {
      if (!isFileReference(text)) return text;
      const { name, form } = parseFileReference(text);
      return fileReference(paths[names.indexOf(name)] ?? name, form);
    });
}
