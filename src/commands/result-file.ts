import { membersOf } from "../json-values.ts";
import { lazy } from "../lazy.ts";
import { readBinary } from "../repair/blocks.ts";
import { safeNameParts, typeInLabel } from "../repair/file-name.ts";

const loadMime = lazy(() => import("mime"));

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

/** The file in an image, an audio block or a binary resource. */
export async function fileIn(block: unknown): Promise<ResultFile | undefined> {
  const { type, data, resource, mimeType: outerLabel } = membersOf(block);
  const { blob, uri, mimeType: label = outerLabel } = membersOf(resource);
  const binary = readBinary(data ?? blob);
  if (!binary) return undefined;
  const { default: mime } = await loadMime();
  const { stem, extension: own } = safeNameParts(typeof uri === "string" ? uri : "");
  const mimeType = binary.picture ?? typeInLabel(label) ?? mime.getType(own) ?? "application/octet-stream";
  // `mpga` comes first for MP3, and servers write types such as `image/jpg` that no table has.
  const usual = mime.getExtension(mimeType)?.replace("mpga", "mp3") ?? /\/(?:x-)?([a-z\d]+)$/.exec(mimeType)?.[1];
  const extension = (mime.getType(own) === mimeType ? own : usual) ?? "";
  const isSafe = OPENED_NOT_RUN.test(mime.getType(extension) ?? "");
  const kind = type === "image" || type === "audio" ? type : "file";
  return { kind, name: `${stem || kind}.${isSafe ? extension : "bin"}`, mimeType, base64: binary.base64 };
}
