import { readdirSync } from "node:fs";

// OpenClaw removes a plugin's files when it reloads it, and the hub lives on. So the build sends every `import()` of
// the package's own code through `loadChunk`, which needs no file the second time.

const loaded = new Map<string, Promise<unknown>>();

/** @public Called by the built code, with the name of a file beside this one. */
export function loadChunk(file: string): Promise<unknown> {
  const chunk = loaded.get(file) ?? import(file);
  loaded.set(file, chunk);
  return chunk;
}

/** Loads all that has not been needed so far. */
export async function loadEveryChunk(): Promise<void> {
  const files = readdirSync(import.meta.dirname).filter((file) => file.endsWith(".js"));
  await Promise.all(files.map((file) => loadChunk(`./${file}`)));
}
