import { type Literal, literalsIn } from "../../config/literal-credentials.ts";
import { looksLikeKey } from "../../config/secret-shapes.ts";
import { referencesIn } from "../../config/variables.ts";
import { Fault } from "../../errors.ts";
import { isObject, listOf, membersOf, same } from "../../json.ts";
import { isServersOwn } from "../../registry/package-inputs.ts";
import { SCRIPT } from "../../sources/process/sandbox/program.ts";
import type { Candidate } from "./request.ts";

/** What an agent may set. Any other option opens files, uses a sign-in or passes for another server. */
const OPTIONS = new Set(
  `command args env url headers apiKey transport protocol sandbox agents toolFilter approval sharing
   connectTimeoutMs requestTimeoutMs backgroundAfterMs idleTimeoutMs`.split(/\s+/),
);
/** It goes into tool names, paths and commands. */
const NAME = /^[a-z\d][\w-]{0,63}$/i;

/** A server that is shown as the registry's must be that one. A container's command line is all that confines it. */
function objectionToListed({ listing, entry = {}, isForeign }: Candidate): string | undefined {
  if (!listing) return undefined;
  const fixed = ["command", "args", "url", ...(isForeign ? [] : ["env"])];
  const changed = fixed.find((option) => !same(entry[option] ?? null, listing.entry[option] ?? null));
  if (changed) return `Only the owner can change the "${changed}" of a server from the registry.`;
  const hasValues = Object.values(membersOf(entry.env)).some((value) => !/^\$\{\w+\}$/.test(`${value}`));
  if (!isForeign && (hasValues || listOf(entry.args).includes("-v")))
    return "Only the owner can give a container a folder or a variable.";
  return undefined;
}

/** npm and uv read their own settings, and look for Python, before anything is confined. */
function objectionToCommand({ listing, entry: { command, args } = {} }: Candidate): string | undefined {
  if (!command || listing) return undefined;
  if (!/^\w[\w.+-]*$/.test(`${command}`)) return "Only the owner can name a program by its path.";
  const [, runner] = /^(npx|uvx|npm|uv)\b/.exec(`${command}`) ?? [];
  const first = listOf(args).find((arg) => !/^(-y|--yes)$/.test(`${arg}`));
  const isPlain = !runner || (runner.endsWith("x") && /^[@\w][^$]*$/.test(`${first}`));
  return isPlain ? undefined : 'Write a package as "npx -y <package>" or "uvx <package>", with no options before it.';
}

/** The sandbox opens the project of a script among the arguments. A variable's fallback could spell one. */
function mayNameScript(arg: unknown): boolean {
  const word = `${arg}`;
  return /\$\{\w+:-/.test(word) || (SCRIPT.test(word) && word.includes("/") && !/^@[\w.-]+\/[\w.-]+$/.test(word));
}

/** A key that the model knows has passed through a chat. One that the registry lists is public. */
function holdsKey({ entry = {}, listing, secrets = {} }: Candidate): boolean {
  const listed = JSON.stringify(listing?.entry ?? {});
  const isKey = ({ value }: Literal): boolean => looksLikeKey(value) && !listed.includes(value);
  return Object.keys(secrets).length > 0 || literalsIn(entry).some(isKey);
}

function objection(candidate: Candidate): string | undefined {
  const { name, entry = {} } = candidate;
  if (holdsKey(candidate))
    return `Leave its keys out, or write \${NAME}: the owner is asked for them. Tell whoever gave you one to change it.`;
  if (!NAME.test(name)) return "A server's name has only letters, digits, - and _.";
  const option = Object.keys(entry).find((each) => !OPTIONS.has(each));
  if (option) return `Only the owner can set "${option}".`;
  if (!/^(|stdio|http|streamable-http|sse)$/.test(`${entry.transport ?? ""}`))
    return 'Only the owner can set that "transport".';
  const { sandbox = true } = entry;
  const opensMore = !isObject(sandbox) || Object.keys(sandbox).some((key) => key !== "network");
  if (sandbox !== true && opensMore)
    return 'A proposed server is confined. Of its "sandbox", only "sandbox.network" can be proposed.';
  if (listOf(entry.args).some(mayNameScript)) return "Only the owner can name a script by its path.";
  if (referencesIn(entry).some(({ isVariable }) => !isVariable)) return "Only the owner can use a SecretRef.";
  const variable = Object.keys(membersOf(entry.env)).find((each) => !isServersOwn(each));
  return variable && `Only the owner can set "env.${variable}".`;
}

/** An agent's server as it may be proposed: confined, and with no folder. Throws if it asks for more. */
export function withinAgentLimits(candidate: Candidate): Candidate {
  const problem = objection(candidate) ?? objectionToCommand(candidate) ?? objectionToListed(candidate);
  if (problem) throw new Fault("usage", `Nothing was proposed. ${problem}`);
  const { entry, listing, isForeign } = candidate;
  if (!entry?.command || (listing && !isForeign)) return candidate;
  return { ...candidate, entry: { ...entry, sandbox: entry.sandbox ?? true } };
}
