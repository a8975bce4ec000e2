import { readFile } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { type JsonObject, valueAt } from "../../json.ts";
import { DETAILS } from "./results.ts";

/** Where the gateway keeps its screenshots. No other file is ever read. */
const SCREENSHOT = /[\\/]media[\\/]browser[\\/][\w.-]+\.(png|jpe?g)$/;

/**
 * The gateway cannot know whether an outside caller's model sees images. So if it has a model that does, `browser`
 * returns that model's description in place of a screenshot. On the gateway's machine, this adds the screenshot again.
 */
export async function withScreenshot(result: JsonObject): Promise<JsonObject> {
  const details = valueAt(result, "_meta", DETAILS);
  const path = `${valueAt(details, "path")}`;
  const [, kind] = SCREENSHOT.exec(path) ?? [];
  if (!kind || !isAbsolute(path) || !valueAt(details, "vision")) return result;
  // A gateway behind a tunnel, or in a container, has its files elsewhere.
  const data = await readFile(path, "base64").catch(() => undefined);
  if (!data) return result;
  const image = { type: "image", data, mimeType: kind === "png" ? "image/png" : "image/jpeg" };
  return { ...result, content: [result.content, image].flat() };
}
