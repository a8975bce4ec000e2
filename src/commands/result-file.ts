import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { membersOf } from "../json-values.ts";
import { lazy } from "../lazy.ts";
import { readBinary } from "../repair/blocks.ts";

const loadMime = lazy(() => import("mime"));

/** Characters of a name, less its extension. At four bytes each, that fits in any file system. */
const STEM_CHARS = 55;
/** A server's word for a type must not choose a name that the system would run. */
const OPENED_NOT_RUN = new RegExp(
  [
    "^(image|audio|video|font|model)/",
    "^text/(plain|csv|tab-separated-values|markdown|html|css|xml|yaml|calendar|vtt)$",
    String.raw`^application/(pdf|rtf|json|geo\+json|xml|zip|gzip|x-tar|x-7z-compressed|epub\+zip|msword)$`,
    String.raw`^application/vnd\.(openxmlformats-officedocument\.|oasis\.opendocument\.|ms-(excel|powerpoint)$)`,
  ].join("|"),
);

/** The binary content of one block, for a person to keep. */
export interface ResultFile {
  kind: "image" | "audio" | "file";
  /** Safe in a path and in a shell. */
  name: string;
  mimeType: string;
  base64: string;
}

function stemAndExtension(uri: unknown): [string, string] {
  const path = typeof uri === "string" ? percentDecode(uri.slice(0, 2000).replace(/[?#].*/s, "")) : "";
  const { name, ext } = posix.parse(path.split(/[\\/:]/).findLast(Boolean) ?? "");
  const stem = name.replace(/[^\p{L}\p{N}_-]+/gu, "_").replace(/^[_-]+/, "");
  return [[...stem].slice(0, STEM_CHARS).join(""), /^\.([a-z\d]+)$/i.exec(ext)?.[1]?.toLowerCase() ?? ""];
}

/** The file in an image, an audio block or a binary resource. */
export async function fileIn(block: unknown): Promise<ResultFile | undefined> {
  const { type, data, resource, mimeType: outerLabel } = membersOf(block);
  const { blob, uri, mimeType: label = outerLabel } = membersOf(resource);
  const binary = readBinary(data ?? blob);
  if (!binary) return undefined;
  const { default: mime } = await loadMime();
  const [stem, own] = stemAndExtension(uri);
  const declared = /^[\w.+-]+\/[\w.+-]+/.exec(typeof label === "string" ? label : "")?.[0].toLowerCase();
  const known = declared === "application/octet-stream" ? undefined : declared;
  const mimeType = binary.picture ?? known ?? mime.getType(own) ?? "application/octet-stream";
  // `mpga` comes first for MP3, and servers write types such as `image/jpg` that no table has.
  const usual = mime.getExtension(mimeType)?.replace("mpga", "mp3") ?? /\/(?:x-)?([a-z\d]+)$/.exec(mimeType)?.[1];
  const extension = (mime.getType(own) === mimeType ? own : usual) ?? "";
  const isSafe = OPENED_NOT_RUN.test(mime.getType(extension) ?? "");
  const kind = type === "image" || type === "audio" ? type : "file";
  return { kind, name: `${stem || kind}.${isSafe ? extension : "bin"}`, mimeType, base64: binary.base64 };
}
