import { setCommand } from "../../../advice.ts";
import { LIMITS } from "../../../limits.ts";
import { type Folders, wayTo } from "./folders.ts";

// The system tells a program only that a file is missing or read-only. These say when that is the sandbox's doing.

const PATHS = [/(?<![\w:/.~-])\/[^\s"'`,;:)\\]+/g, /(?<=["'`])\/[^\n"'`\\]+(?=["'`])/g];
const READ_ONLY = process.platform === "darwin" ? /EPERM|operation not permitted/i : /EROFS|read-only file system/i;
/** Paths of one failure that are looked up, and those that are told of. */
const MOST = { looked: 20, told: 3 };

const OPEN_FOLDER = `The owner can use ${setCommand({ "sandbox.write+": "FOLDER" })}.`;
/** What a confined server writes beside its code is not kept, so that folder must not be offered. */
const USE_DATA_FOLDER =
  "That is beside its code, which an update replaces. The owner can point it at its data folder; see `clawspan doctor`.";

/** What a failure or its input shows, and what to say of it. No path is to blame for these. */
const SIGNS: [RegExp, string][] = [
  [
    /^(bwrap|apply-seccomp): .*(namespace|uid.map|setgroups|RTM_NEWADDR|mount proc)/im,
    "This machine does not let the sandbox make its namespaces. On Ubuntu, allow that with " +
      '"sysctl kernel.apparmor_restrict_unprivileged_userns=0". In a container, its runtime must allow them.',
  ],
  [/(connect|listen) EPERM|socket: operation not permitted/i, "The sandbox allows no Unix sockets."],
  [
    /ENETUNREACH|EAI_AGAIN|ECONNREFUSED|network is unreachable|failure in name resolution|fetch failed.*\/\/(localhost|127\.)/is,
    `The sandbox lets it connect only through the proxy in HTTPS_PROXY, or to a name that is listed with a port above 1023. The owner can use ${setCommand({ "sandbox.network+": "HOST:PORT" })}, as in localhost:5432.`,
  ],
];

/** `text` is a failure's, and `inputs` what the program was given. */
export function explainFailure(text: string, inputs: string[], folders: Folders): string[] {
  const said = text.slice(0, LIMITS.quotedChars);
  const given = inputs.slice(0, MOST.looked).filter((input) => input.length < LIMITS.quotedChars);
  const [, remark] = SIGNS.find(([sign]) => sign.test([said, ...given].join("\n"))) ?? [];
  if (remark) return [remark];
  const named = [...given.filter((input) => input.startsWith("/")), ...PATHS.flatMap((each) => said.match(each) ?? [])];
  const notes = [...new Set(named)].slice(0, MOST.looked).flatMap((path) => {
    const access = folders.accessTo(wayTo(path).real);
    const shown = JSON.stringify(path);
    if (access !== "write" && READ_ONLY.test(said))
      return `The sandbox does not let it write ${shown}. ${folders.isInstalled(path) ? USE_DATA_FOLDER : OPEN_FOLDER}`;
    return access === "none"
      ? `The sandbox hides ${shown}. The owner can use ${setCommand({ "sandbox.read+": "FOLDER" })}, or "sandbox.write".`
      : [];
  });
  return notes.slice(0, MOST.told);
}
