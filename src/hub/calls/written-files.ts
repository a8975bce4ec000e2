import { lstat, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { expandHome, type Paths } from "../../config/paths.ts";
import type { LocalTarget, ServerConfig } from "../../config/server-config.ts";
import { isObject, type JsonObject } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { isFailure } from "../../protocol/messages.ts";
import { Recent } from "../../recent.ts";
import type { Sandbox } from "../../sources/process/sandbox/sandbox.ts";
import { isInside, type LocalFile, stampOf } from "../../store/local-file.ts";

// A result is untrusted text, and may quote a web page. So a name in it counts only if the file is new, and the server's own.

/** The clock of a file system lags by up to a tick of the kernel. */
const CLOCK_LAG_MS = 10;
/** Characters that are searched for names, at each end of a text. */
const SEARCHED_CHARS = 20_000;
/** Values of one result that are looked at. */
const SEARCHED_VALUES = 1000;

const ENDING = String.raw`\.[A-Za-z\d]{1,10}`;
const START = String.raw`(?:[~.]?/|[A-Z]:\\)`;
/** A word, what stands between quotes or brackets, and the rest of a line from where a path begins. The last two may hold spaces. */
const NAMES = [
  new RegExp(String.raw`(?<![^\s"'\x60<>()[\]=,;])([^\s"'\x60<>()[\]=,;]{1,400}${ENDING})\b`, "g"),
  new RegExp(String.raw`["'\x60(<]([^\n"'\x60<>(]{1,400}${ENDING})(?=["'\x60)>])`, "g"),
  // Where no ending is near, half of that stretch is passed over, so that it is not searched again from each slash.
  new RegExp(String.raw`(?:^|\s)(?:(${START}[^\n]{1,400}?${ENDING})(?=\.?(?:\s|$))|${START}[^\n]{0,200})`, "g"),
  /(?:^|\s)(\.?\/\S{1,400})/g,
];

/** By server and path, when each file that has counted was made. Many servers write the same file again and again. */
const madeBefore = new Recent<number>();

export interface WrittenFile extends LocalFile {
  /** As the result names it. */
  mention: string;
}

/** The first texts in a value. It looks at no more than `SEARCHED_VALUES`, however many there are. */
function textsIn(root: unknown): string[] {
  const texts: string[] = [];
  let left = SEARCHED_VALUES;
  const visit = (value: unknown): void => {
    if (typeof value === "string") texts.push(value);
    else if (Array.isArray(value)) for (let at = 0; at < value.length && left-- > 0; at++) visit(value[at]);
    else if (isObject(value)) {
      for (const key in value) {
        if (left-- <= 0) return;
        if (key !== "blob" && key !== "type" && key !== "mimeType") visit(value[key]);
      }
    }
  };
  visit(root);
  return texts;
}

function mentionsIn(result: JsonObject): string[] {
  let room = 2 * SEARCHED_CHARS;
  const mentions = textsIn([result.content, result.structuredContent]).flatMap((whole) => {
    const text =
      whole.length > 2 * SEARCHED_CHARS ? `${whole.slice(0, SEARCHED_CHARS)}\n${whole.slice(-SEARCHED_CHARS)}` : whole;
    if (room <= 0 || !/\.|^\//.test(text)) return [];
    room -= text.length;
    return NAMES.flatMap((names) => [...text.matchAll(names)].flatMap(([, name]) => name ?? []));
  });
  // An address, a version or a number is no file.
  const names = [...new Set(mentions)].filter((name) => !/^(?!file:)\w{2,}:\/\/|^[\d.]+$/.test(name));
  const half = LIMITS.writtenFiles.names / 2;
  return names.length > 2 * half ? [...names.slice(0, half), ...names.slice(-half)] : names;
}

const realFolders = async (folders: string[]): Promise<string[]> =>
  (await Promise.allSettled(folders.map((folder) => realpath(folder)))).flatMap((found) =>
    found.status === "fulfilled" ? found.value : [],
  );

/** Where it runs, the temporary folder, and the folders that its entry names. */
function foldersOf({ args, env, cwd = process.cwd() }: LocalTarget, roots: string[] = []): string[] {
  const named = [...args.map((arg) => arg.replace(/^-[\w-]+=/, "")), ...Object.values(env)];
  const paths = named.map(expandHome).filter((each) => isAbsolute(each) || each.startsWith("."));
  return [cwd, tmpdir(), ...roots, ...paths.map((path) => resolve(cwd, path))];
}

/**
 * The files that a local server has made since a call was sent, and names in its result. One that was there before
 * counts only if it has been written since, and is known as the server's from an earlier call.
 */
export async function findWrittenFiles(
  result: JsonObject,
  { name: server, target, roots }: ServerConfig,
  sentAt: number,
  paths: Paths,
  sandbox?: Sandbox,
): Promise<WrittenFile[]> {
  // An error often quotes a path that the server has refused.
  if (target.transport !== "stdio" || isFailure(result)) return [];
  const since = sentAt - CLOCK_LAG_MS;
  const look = async (mention: string): Promise<WrittenFile[]> => {
    const given = mention.startsWith("file://") ? percentDecode(mention.slice("file://".length)) : mention;
    const named = sandbox?.resolve(given) ?? resolve(target.cwd ?? "", expandHome(given));
    const stats = await lstat(named).catch(() => undefined);
    if (!stats?.isFile() || stats.nlink > 1 || stats.mtimeMs < since || stats.size > LIMITS.fileBytes) return [];
    // A file system that keeps no time of birth gives 0.
    const key = `${server} ${named}`;
    if (stats.birthtimeMs > 0 && stats.birthtimeMs < since && madeBefore.get(key) !== stats.birthtimeMs) return [];
    madeBefore.set(key, stats.birthtimeMs);
    const path = await realpath(named).catch(() => "");
    const file = { mention, path, name: basename(path), size: stats.size, stamp: stampOf(stats) };
    return path && (!sandbox || (await sandbox.owns(file))) ? [file] : [];
  };
  const fresh = (await Promise.all(mentionsIn(result).map(look))).flat();
  if (fresh.length === 0) return [];
  const own = await realFolders(foldersOf(target, roots));
  // Transcripts and keys are written there all the time. A folder further in, such as a workspace, can be a server's.
  const closed = await realFolders([paths.home, dirname(paths.dotenv), paths.gatewayConfig, paths.config]);
  const isOwn = ({ path }: WrittenFile): boolean =>
    own.some(
      (folder) =>
        isInside(folder, path) &&
        closed.every((each) => !isInside(each, path) || (folder !== each && isInside(each, folder))),
    );
  return [...new Map((sandbox ? fresh : fresh.filter(isOwn)).map((file) => [file.path, file])).values()].slice(
    0,
    LIMITS.writtenFiles.files,
  );
}
