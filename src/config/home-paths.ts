import { basename } from "node:path";
import { expandHome } from "./paths.ts";
import type { LocalTarget } from "./server-config.ts";

// No shell runs a server, so `~` is expanded here.

/** Programs that run their arguments somewhere else, where `~` is another folder. */
const ELSEWHERE = /^(ssh|autossh|wsl|kubectl|docker|podman|nerdctl|sudo|su)(\.exe)?$/i;
/** Their options that name a file on this machine. */
const LOCAL_FILE = /^(-[viF]|--(volume|env-file|kubeconfig))$/;
/** What follows is a shell's script, which expands it with the right quoting. */
const SCRIPT = /^-[eil]*c$/;
const isShell = (command: string): boolean => /^(ba|z|da|fi)?sh$/.test(basename(command));

type Launch = Omit<LocalTarget, "transport">;

/** A server's command, arguments, variables and folder, with a leading `~` as the home folder. */
export function withHome({ command, args, env, cwd }: Launch): Launch {
  const elsewhere = ELSEWHERE.test(basename(command));
  const argument = (text: string, at: number): string => {
    const assigned = /^--?[\w.-]+(?==~)/.exec(text)?.[0];
    const option = assigned ?? args[at - 1] ?? "";
    if (elsewhere ? !LOCAL_FILE.test(option) : isShell(command) && SCRIPT.test(option)) return text;
    return assigned ? `${assigned}=${value(text.slice(assigned.length + 1))}` : expandHome(text);
  };
  // A lone `~` may be a separator.
  const value = (text: string): string => (text === "~" ? text : expandHome(text));
  return {
    command: expandHome(command),
    args: args.map(argument),
    env: elsewhere ? env : Object.fromEntries(Object.entries(env).map(([name, text]) => [name, value(text)])),
    cwd: cwd && expandHome(cwd),
  };
}
