import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import mime from "mime";

/** Characters of a name, less its extension. At four bytes each, that fits in any file system. */
const STEM_CHARS = 55;
/** Where the first extension in the table is not the one that people know. */
const BETTER_KNOWN: Record<string, string> = { mpga: "mp3", oga: "ogg", qt: "mov" };

/** The end of a server's URI or path, as parts of a name that is safe in a path, a shell and a chat. Either may be empty. */
export function safeNameParts(uri: string): { stem: string; extension: string } {
  const path = percentDecode(uri.slice(0, 2000).replace(/^(\w+:[^?#]*)[?#].*/s, "$1"));
  const { name, ext } = posix.parse(path.split(/[\\/:]/).findLast(Boolean) ?? "");
  const stem = name
    .normalize("NFC")
    .replace(/[^\p{L}\p{N}._-]+/gu, "_")
    .replace(/^[._-]+/, "");
  const extension = /^\.([a-z\d]{1,10})$/i.exec(ext)?.[1]?.toLowerCase() ?? "";
  return { stem: [...stem].slice(0, STEM_CHARS).join(""), extension };
}

/** The type in a server's label, less any parameters and other text. Nothing if it only says "some bytes". */
export function typeInLabel(label: unknown): string | undefined {
  const type = /^[\w.+-]{1,60}\/[\w.+-]{1,100}/.exec(typeof label === "string" ? label : "")?.[0].toLowerCase();
  return type === "application/octet-stream" ? undefined : type;
}

export const typeOfExtension = (extension: string): string | undefined => typeInLabel(mime.getType(extension));

function usualExtension(type: string): string | undefined {
  const listed = mime.getExtension(type);
  if (listed) return BETTER_KNOWN[listed] ?? listed;
  // Servers write types such as `image/jpg` that no table has.
  const [, family, guess = ""] = /^(\w+\/)(?:x-)?([a-z\d]+)$/.exec(type) ?? [];
  return family && typeOfExtension(guess)?.startsWith(family) ? guess : undefined;
}

/**
 * A file's type, and the parts of a safe name that fits it. What its bytes show comes first, then the server's label,
 * then the extension in `given`, which is the server's name or URI for it. The stem may be empty.
 */
export function nameAndType(
  given: string,
  label: unknown,
  shownByBytes: string | undefined,
): { stem: string; extension: string; mimeType: string } {
  const { stem, extension: own } = safeNameParts(given);
  const type = typeInLabel(shownByBytes) ?? typeInLabel(label) ?? typeOfExtension(own);
  // Servers call any source code plain text.
  const fits = !type || type === "text/plain" || typeOfExtension(own) === type;
  const extension = (fits && own) || (type && usualExtension(type)) || own || "bin";
  return { stem, extension, mimeType: type ?? "application/octet-stream" };
}
