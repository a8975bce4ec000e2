import { parse } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import mime from "mime";
import { detectMime, extensionForMime } from "openclaw/plugin-sdk/media-mime";

const UNKNOWN = "application/octet-stream";
/** Characters of a name, less its extension. At four bytes each, that fits in any file system. */
const STEM_CHARS = 55;

/** The type that a file's first bytes show, if they do. */
export const sniffedType = (head: Buffer): Promise<string | undefined> => detectMime({ buffer: head });

function safe(text: string, chars: number): string {
  const plain = text
    .slice(0, 1000)
    .normalize("NFC")
    .replace(/[^\p{L}\p{N}._-]+/gu, "_");
  return [...plain.replace(/^[._-]+/, "")]
    .slice(0, chars)
    .join("")
    .replace(/[._]+$/, "");
}

/** A name that is safe in a path, a shell and a chat, and the true type. `given` is a server's name for it, or a URI. */
export async function nameAndType(
  given: string,
  label: string | undefined,
  head: Buffer,
): Promise<{ name: string; mimeType: string }> {
  const last =
    percentDecode(given.replace(/^(\w+:[^?#]*)[?#].*/s, "$1"))
      .split(/[\\/:]/)
      .findLast(Boolean) ?? "";
  const { name: stem, ext } = parse(last);
  const own = safe(ext, 10).toLowerCase();
  // A label is a server's text, and goes into a note.
  const declared = /^[\w.+-]{1,60}\/[\w.+-]{1,100}/.exec(label ?? "")?.[0].toLowerCase();
  const detected = await detectMime({ buffer: head, headerMime: declared, filePath: last });
  const mimeType = (detected === UNKNOWN ? undefined : detected) ?? mime.getType(own) ?? UNKNOWN;
  const usual = extensionForMime(mimeType)?.slice(1) ?? mime.getExtension(mimeType);
  const fits = mimeType === UNKNOWN || mimeType === "text/plain" || mime.getType(own) === mimeType;
  const extension = (fits && own) || usual || own || "bin";
  return { name: `${safe(stem, STEM_CHARS) || "file"}.${extension}`, mimeType };
}
