import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as TOML from "smol-toml";
import type { Output } from "../../commands/command.ts";
import { CLIENTS, type ClientId, requireClient } from "../../config/clients/clients.ts";
import { isOurs } from "../../config/clients/gather.ts";
import { isEntry } from "../../config/clients/layouts.ts";
import { SPELLINGS, type Spelling } from "../../config/clients/write.ts";
import { Document } from "../../config/document.ts";
import { expandHome, findPaths } from "../../config/paths.ts";
import { isVariableName } from "../../config/variables.ts";
import { Fault, messageOf } from "../../errors.ts";
import { isObject, type JsonObject, membersOf, same, valueAt } from "../../json.ts";
import type { Common } from "../common-options.ts";
import { withHub } from "../own-hub.ts";
import { launch, PLACES, variablesOf } from "./launch.ts";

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
const WAYS = ["type", "command", "args", "url", "httpUrl", "headers", "bearer_token_env_var"];
/** Codex refuses its whole file for an option of the other transport. */
const LOCAL_ONLY = ["env_vars", "cwd"];
const REMOTE_ONLY = ["oauth", "http_headers", "env_http_headers"];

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
  // A variable that is only passed on is no setting.
  const env = Object.entries(membersOf(entry.env ?? entry.environment)).filter(
    ([name, value]) => value !== `\${${name}}`,
  );
  const headers = { ...ownHeaders(entry), ...membersOf(entry.http_headers), ...membersOf(entry.env_http_headers) };
  const names = [...env.map(([name]) => name), ...Object.keys(headers), ...(entry.cwd ? ["cwd"] : [])];
  return new Set([...flags.filter((flag) => flag !== "--stdio"), ...names]);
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

function keptOf(existing: JsonObject, entry: JsonObject, { envOption = "env" }: Spelling): JsonObject {
  const replaced = [...WAYS, ...(entry.url ? LOCAL_ONLY : REMOTE_ONLY)];
  const { [envOption]: env, ...kept } = Object.fromEntries(
    Object.entries(existing).filter(([option]) => !replaced.includes(option)),
  );
  const theirs = Object.entries(membersOf(env)).filter(([name]) => !PLACES.includes(name));
  if (isObject(entry.headers)) return { ...kept, ...entry, headers: { ...ownHeaders(existing), ...entry.headers } };
  if (entry.url || theirs.length === 0) return { ...kept, ...entry };
  return { ...kept, ...entry, [envOption]: { ...Object.fromEntries(theirs), ...membersOf(entry[envOption]) } };
}

/** Stores the catalogs that are missing, since a client may begin its first turn without a server whose list is slow. */
function readCatalogs(options: ExportOptions): Promise<string[]> {
  return withHub(findPaths(options), { info: () => {}, warn: () => {} }, async ({ discovery, servers }) => {
    await discovery.settle(servers.all);
    const missing = servers.all.filter(({ catalog }) => !catalog.common).map(({ name }) => name);
    return missing.length > 0 ? [`No tools are known yet of ${missing.join(", ")}. See "clawspan servers".`] : [];
  }).catch((error) => [`The servers' tools could not be read: ${messageOf(error)}`]);
}

function fileFor(client: ClientId, options: ExportOptions): string {
  const files = options.project ? CLIENTS[client].project : CLIENTS[client].user();
  // opencode reads any of its files, so it gets no second one.
  const usual = client === "opencode" ? (files.findLast(existsSync) ?? files[0]) : files.at(-1);
  return resolve(expandHome(options.file ?? `${usual}`));
}

export async function exportEntry(word: string, options: ExportOptions): Promise<Output> {
  const client = requireClient(word, Object.keys(SPELLINGS) as (keyof typeof SPELLINGS)[]);
  const { title } = CLIENTS[client];
  const spelling: Spelling = SPELLINGS[client];
  const { holder, local, remote, forward, defaults } = spelling;
  const { url, tokenEnv = "CLAWSPAN_TOKEN", name = options.hub || url ? "clawspan" : "openclaw" } = options;
  if (!/^[\w-]+$/.test(name)) throw new Fault("usage", "--name takes letters, digits, - and _.");
  if (!isVariableName(tokenEnv))
    throw new Fault("usage", "--token-env takes a variable's name, in upper case, and not the token.");
  if (options.tokenEnv && url === undefined) throw new Fault("usage", "--token-env goes with --url.");

  const notes: string[] = [];
  let entry = url === undefined ? local(launch(options, notes)) : remote(checkedUrl(url), tokenEnv);
  if (url) notes.push(`Set ${tokenEnv} to the token, where ${title} starts.`);
  if (url && client === "kiro") notes.push(`In Kiro's editor, add ${tokenEnv} to the setting "Mcp Approved Env Vars".`);
  const names = forward && url === undefined ? await variablesOf(options) : [];
  if (names.length > 0)
    notes.push(`${title} will pass on ${names.join(", ")}. Export again when the config needs more.`);
  const completed = (base: JsonObject): JsonObject => ({
    ...base,
    ...defaults,
    ...(forward && names.length > 0 ? forward(base, names) : base),
  });
  const file = fileFor(client, options);
  const data = { client, file, name, entry: completed(entry), written: false };
  if (options.print) {
    const whole = { [holder]: { [name]: data.entry } };
    return { data, text: client === "codex" ? TOML.stringify(whole).trim() : JSON.stringify(whole, null, 2), notes };
  }

  const document = new Document(file, client === "codex");
  // opencode's newer format has its servers one level down.
  const nested = client === "opencode" && valueAt(document.value, holder, "servers");
  const path = isObject(nested) && !isEntry(nested) ? [holder, "servers"] : [holder];
  const existing = valueAt(document.value, ...path, name);
  if (isObject(existing) && (isOurs(existing) || (url && existing.url === url))) {
    entry = keptOf(existing, entry, spelling);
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
  entry = completed(entry);
  if (url || options.config !== undefined) notes.push(...warnOfOthers(valueAt(document.value, ...path), name, file));
  document.set([...path, name], entry);
  document.save();
  if (options.hub && url === undefined) notes.push(...(await readCatalogs(options)));
  if (same(existing, entry)) return { data, text: `${file} has "${name}" already.`, notes };
  return { data: { ...data, written: true }, text: `Saved "${name}" in ${file}. Restart ${title} to use it.`, notes };
}
