import { posix } from "node:path";
import { unescape as percentDecode } from "node:querystring";

/** Characters of a name, less its extension. At four bytes each, that fits in any file system. */
const STEM_CHARS = 55;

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
