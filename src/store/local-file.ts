import { existsSync, type Stats } from "node:fs";
import { constants, type FileHandle, open, realpath, stat } from "node:fs/promises";
import { basename, isAbsolute, relative, sep } from "node:path";
import { codeOf, Fault } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { sizeText } from "../protocol/file-reference.ts";

/** A file of this machine, as it was when it was found. */
export interface LocalFile {
  /** With no link in it. */
  path: string;
  name: string;
  size: number;
  /** Changes when the file is changed or replaced. */
  stamp: string;
  mimeType?: string;
  /** Where it may have been moved by the time that it is read. */
  hiddenPath?: string;
  /** For a copy that is made anew for each call, what tells that two are of the same content. */
  digest?: string;
}

/** The same for two findings of one file that has not changed in between. */
export const identityOf = ({ path, stamp, digest }: LocalFile): string => digest ?? `${path} ${stamp}`;

/** A file as it is found now, which may be under its hidden path. */
export function whereNow<File extends LocalFile>(file: File): File {
  return file.hiddenPath && existsSync(file.hiddenPath) ? { ...file, path: file.hiddenPath } : file;
}

export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

/** Whether a path is a folder, or lies in it. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

export function checkFileSize(name: string, size: number): void {
  if (size <= LIMITS.fileBytes) return;
  throw new Fault("limit", `the file "${name}" has ${sizeText(size)}, and the limit is ${sizeText(LIMITS.fileBytes)}.`);
}

/** Follows links. */
export async function findLocalFile(given: string, name = basename(given)): Promise<LocalFile> {
  const path = await realpath(given).catch((error) => {
    const reason = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be opened (${codeOf(error)})`;
    throw new Fault("usage", `the file "${name}" ${reason}.`);
  });
  const stats = await stat(path);
  if (!stats.isFile()) throw new Fault("usage", `"${name}" is not a file.`);
  return { path, name, size: stats.size, stamp: stampOf(stats) };
}

const changed = (name: string): Fault =>
  new Fault("usage", `the file "${name}" has changed or gone since the call was made.`);

export async function checkUnchanged({ name, stamp }: LocalFile, handle: FileHandle): Promise<void> {
  if (stampOf(await handle.stat()) !== stamp) throw changed(name);
}

/** Opens the very file that was found. An approval or a check that it has passed is worth nothing for another. */
export async function openUnchanged(file: LocalFile): Promise<FileHandle> {
  // A pipe in its place would otherwise wait for a writer.
  const handle = await open(file.path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error) => {
    throw codeOf(error) === "ENOENT"
      ? changed(file.name)
      : new Fault("usage", `the file "${file.name}" cannot be read (${codeOf(error)}).`);
  });
  try {
    await checkUnchanged(file, handle);
    return handle;
  } catch (error) {
    await handle.close();
    throw error;
  }
}
