import { dirname, resolve } from "node:path";
import type { Place } from "../../config/entry.ts";
import { ConfigFiles } from "../../config/files.ts";
import { lineInJson } from "../../config/json-edit.ts";
import { valueAt } from "../../json.ts";

/** As `file:line`, where a setting stands, or else the object that it would go in. */
export function lineOf({ file, path }: Place, ...more: string[]): string {
  const keys = [...path, ...more];
  const files = new ConfigFiles();
  try {
    const written = files.value(file);
    for (let depth = keys.length; depth >= 0 && valueAt(written, ...keys) === undefined; depth--) {
      const [included, ...others] = [valueAt(written, ...keys.slice(0, depth), "$include") ?? []].flat();
      if (!included || others.length > 0) continue;
      const part = resolve(dirname(file), `${included}`);
      // It also throws if the files include each other.
      files.document(part);
      return lineOf({ file: part, path: keys.slice(depth) });
    }
    const line = lineInJson(files.text(file) ?? "{}", keys);
    return line ? `${file}:${line}` : file;
  } catch {
    // A hub goes on with the last good version of a file that no longer parses.
    return file;
  }
}
