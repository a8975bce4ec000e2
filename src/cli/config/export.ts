import { resolve } from "node:path";
import * as TOML from "smol-toml";
import type { Output } from "../../commands/command.ts";
import { CLIENTS, requireClient } from "../../config/clients/clients.ts";
import { isOurs } from "../../config/clients/gather.ts";
import { SPELLINGS } from "../../config/clients/write.ts";
import { Document, same } from "../../config/document.ts";
import { expandHome } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { isObject, type JsonObject, membersOf, valueAt } from "../../json.ts";
import type { Common } from "../common-options.ts";
import { launch, PLACES } from "./launch.ts";

export interface ExportOptions extends Common {
  print?: boolean;
  hub?: boolean;
  url?: string;
  tokenEnv?: string;
  name?: string;
  project?: boolean;
  file?: string;
  force?: boolean;
}

/** What an entry has for reaching its server. All else on it is the user's, such as a list of disabled tools. */
const WAYS = ["type", "command", "args", "url", "headers", "bearer_token_env_var"];

function checkedUrl(text: string): string {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Fault("usage", "--url takes an http:// or https:// URL.");
  if (url.username || url.password || url.search) {
    throw new Fault("usage", "--url takes no password and no query, so that no secret is written. Use --token-env.");
  }
  return text;
}

function ownHeaders({ headers }: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(membersOf(headers)).filter(([name]) => !/^authorization$/i.test(name)));
}

/** The names, and not the values, of the options, variables and headers that shape what one of our entries does. */
function settingsOf(entry: JsonObject): Set<string> {
  const words = [entry.command, entry.args].flat().filter((word) => typeof word === "string");
  const program = words.findIndex((word) => /clawspan(@\S+|\.js|\.cmd)?(\s|$)/.test(word));
  const flags =
    words
      .slice(program)
      .join(" ")
      .match(/(?<=\s)--?[a-z][\w-]*/g) ?? [];
  const env = membersOf(entry.env);
  return new Set([...flags.filter((flag) => flag !== "--stdio"), ...Object.keys({ ...env, ...ownHeaders(entry) })]);
}

/** A client that is given a scoped token is not limited by it while another entry starts Clawspan itself. */
function warnOfOthers(entries: unknown, name: string, file: string): string[] {
  return Object.entries(membersOf(entries))
    .filter(
      ([other, entry]) =>
        other !== name &&
        isObject(entry) &&
        entry.command &&
        isOurs(entry) &&
        entry.enabled !== false &&
        entry.disabled !== true,
    )
    .map(
      ([other]) =>
        `${file} also has "${other}", which starts Clawspan with its own access. Remove it if "${name}" is meant to limit the client.`,
    );
}

function keptOf(existing: JsonObject, entry: JsonObject): JsonObject {
  const { env, ...kept } = Object.fromEntries(Object.entries(existing).filter(([option]) => !WAYS.includes(option)));
  const theirs = Object.entries(membersOf(env)).filter(([name]) => !PLACES.includes(name));
  if (isObject(entry.headers)) return { ...kept, ...entry, headers: { ...ownHeaders(existing), ...entry.headers } };
  if (entry.url || theirs.length === 0) return { ...kept, ...entry };
  return { ...kept, ...entry, env: { ...Object.fromEntries(theirs), ...membersOf(entry.env) } };
}

export function exportEntry(word: string, options: ExportOptions): Output {
  const client = requireClient(word, Object.keys(SPELLINGS) as (keyof typeof SPELLINGS)[]);
  const { title, user, project } = CLIENTS[client];
  const { holder, local, remote } = SPELLINGS[client];
  const { url, tokenEnv = "CLAWSPAN_TOKEN", name = options.hub || url ? "clawspan" : "openclaw" } = options;
  if (!/^[\w-]+$/.test(name)) throw new Fault("usage", "--name takes letters, digits, - and _.");
  if (!/^[A-Z_][A-Z0-9_]*$/.test(tokenEnv))
    throw new Fault("usage", "--token-env takes a variable's name, in upper case, and not the token.");
  if (options.tokenEnv && url === undefined) throw new Fault("usage", "--token-env goes with --url.");

  const notes: string[] = [];
  let entry = url === undefined ? local(launch(options, notes)) : remote(checkedUrl(url), tokenEnv);
  if (url) notes.push(`Set ${tokenEnv} to the token, where ${title} starts.`);
  if (url && client === "kiro") notes.push(`In Kiro's editor, add ${tokenEnv} to the setting "Mcp Approved Env Vars".`);
  const file = resolve(expandHome(options.file ?? `${(options.project ? project : user()).at(-1)}`));
  const data = { client, file, name, entry, written: false };
  if (options.print) {
    const whole = { [holder]: { [name]: entry } };
    return { data, text: client === "codex" ? TOML.stringify(whole).trim() : JSON.stringify(whole, null, 2), notes };
  }

  const document = new Document(file, client === "codex");
  const existing = valueAt(document.value, holder, name);
  if (isObject(existing) && (isOurs(existing) || (url && existing.url === url))) {
    entry = keptOf(existing, entry);
    const lost = [...settingsOf(existing).difference(settingsOf(entry))];
    if (lost.length > 0 && !options.force) {
      throw new Fault(
        "usage",
        `"${name}" in ${file} would lose ${lost.join(", ")}. Give the same again, choose another --name, or allow that with --force.`,
      );
    }
  } else if (existing !== undefined && !options.force) {
    throw new Fault(
      "usage",
      `${file} has another server named "${name}". Choose a --name, or replace it with --force.`,
    );
  }
  if (url || options.config !== undefined) notes.push(...warnOfOthers(valueAt(document.value, holder), name, file));
  if (same(existing, entry)) return { data, text: `${file} has "${name}" already.`, notes };
  document.set([holder, name], entry);
  document.save();
  return { data: { ...data, written: true }, text: `Saved "${name}" in ${file}. Restart ${title} to use it.`, notes };
}
