import { resolve } from "node:path";
import { LIMITS } from "../../../limits.ts";
import { type Folders, wayTo } from "./folders.ts";

// The system tells a program only that a file is missing or read-only. These say when that is the sandbox's doing.

const PATHS = [/(?<![\w:/.~-])\/[^\s"'`,;:)\\]+/g, /(?<=["'`])\/[^\n"'`\\]+(?=["'`])/g];
const READ_ONLY = /EROFS|read-only file system|EPERM|operation not permitted/i;
const UNREACHABLE = /ENETUNREACH|EAI_AGAIN|ECONNREFUSED|network is unreachable|failure in name resolution/i;
const NO_NAMESPACES = /^(bwrap|apply-seccomp): .*(namespace|uid.map|setgroups|not permitted|permission denied)/im;
/** Paths of one text that are looked up, and those that are told of. */
const MOST = { looked: 20, told: 3 };

/** `text` is a failure's, and `inputs` what the program was given. */
export function explainFailure(text: string, inputs: string[], folders: Folders, cwd: string): string[] {
  const said = text.slice(0, 2 * LIMITS.quotedChars);
  if (NO_NAMESPACES.test(said)) {
    return [
      "This machine does not let the sandbox make user namespaces. On Ubuntu, allow that with " +
        '"sysctl kernel.apparmor_restrict_unprivileged_userns=0"; in a container, its runtime must allow them.',
    ];
  }
  const named = [
    ...inputs.filter((input) => /^\/[^\0]{1,1000}$/.test(input)),
    ...PATHS.flatMap((each) => said.match(each) ?? []),
  ];
  const notes = [...new Set(named)].slice(0, MOST.looked).flatMap((path) => {
    const access = folders.accessTo(wayTo(resolve(cwd, path)).real);
    const shown = JSON.stringify(path);
    if (access !== "write" && READ_ONLY.test(said))
      return `The sandbox does not let it write ${shown}. The owner can add its folder to "sandbox.write".`;
    return access === "none"
      ? `The sandbox hides ${shown}. The owner can add its folder to "sandbox.read" or "sandbox.write".`
      : [];
  });
  const direct = "The sandbox lets it connect only through the proxy in HTTPS_PROXY, to the hosts in its option.";
  return [...notes.slice(0, MOST.told), ...(UNREACHABLE.test(said) ? [direct] : [])];
}
