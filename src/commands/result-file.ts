import { membersOf } from "../json-values.ts";
import { lazy } from "../lazy.ts";
import { readBinary } from "../repair/blocks.ts";

const loadNames = lazy(() => import("../repair/file-name.ts"));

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
  const { nameAndType, typeOfExtension } = await loadNames();
  const { stem, extension, mimeType } = nameAndType(typeof uri === "string" ? uri : "", label, binary.picture);
  const inert = mimeType === "text/plain" ? "txt" : "bin";
  const isSafe = OPENED_NOT_RUN.test(typeOfExtension(extension) ?? "");
  const kind = type === "image" || type === "audio" ? type : "file";
  return { kind, name: `${stem || kind}.${isSafe ? extension : inert}`, mimeType, base64: binary.base64 };
}
