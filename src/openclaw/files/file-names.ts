import { detectMime } from "openclaw/plugin-sdk/media-mime";
import { nameAndType, safeNameParts, typeInLabel } from "../../repair/file-name.ts";

/** The type that a file's first bytes show, if they do. */
export const sniffedType = (head: Buffer): Promise<string | undefined> => detectMime({ buffer: head });

/** As `nameAndType`, with all the formats that OpenClaw can tell by a file's first bytes. */
export async function nameForFile(
  given: string,
  label: string | undefined,
  head: Buffer,
): Promise<{ name: string; mimeType: string }> {
  // The hints tell apart the formats that share a container, such as ZIP or MP4.
  const hints = { headerMime: typeInLabel(label), filePath: `file.${safeNameParts(given).extension}` };
  const shown = (await sniffedType(head)) && (await detectMime({ buffer: head, ...hints }));
  const { stem, extension, mimeType } = nameAndType(given, label, shown);
  return { name: `${stem || "file"}.${extension}`, mimeType };
}
