import mime from "mime";
import { detectMime, extensionForMime } from "openclaw/plugin-sdk/media-mime";
import { safeNameParts, typeInLabel } from "../../repair/file-name.ts";

/** The type that a file's first bytes show, if they do. */
export const sniffedType = (head: Buffer): Promise<string | undefined> => detectMime({ buffer: head });

/** A safe name with the right extension, and the true type. `given` is a server's name for it, or a URI. */
export async function nameAndType(
  given: string,
  label: string | undefined,
  head: Buffer,
): Promise<{ name: string; mimeType: string }> {
  const { stem, extension: own } = safeNameParts(given);
  const detected = await detectMime({ buffer: head, headerMime: typeInLabel(label), filePath: `file.${own}` });
  const type = typeInLabel(detected) ?? typeInLabel(mime.getType(own));
  const fits = !type || type === "text/plain" || mime.getType(own) === type;
  const usual = type && (extensionForMime(type)?.slice(1) ?? mime.getExtension(type));
  const extension = (fits && own) || usual || own || "bin";
  return { name: `${stem || "file"}.${extension}`, mimeType: type ?? "application/octet-stream" };
}
