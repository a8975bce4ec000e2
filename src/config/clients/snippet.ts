import { basename } from "node:path";
import { Fault, messageOf, syntaxProblem } from "../../errors.ts";
import type { JsonObject } from "../../json.ts";
import { parseTomlConfig } from "../document.ts";
import { parseJsonConfig } from "../parse.ts";
import { expandHome } from "../paths.ts";
import { splitCommand } from "./convert.ts";
import { type Arrival, dialectByShape, gather } from "./gather.ts";
import { fromBareEntries, isEntry } from "./layouts.ts";

const URL_START = /^[a-z]+:\/\//i;
const SNIPPET_START = /^(\{|\[mcp_servers|\/[/*]|#|["']?[\w@./-]+["']?\s*:\s*\{)/;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

/** Programs that run the server which their arguments name. */
export const RUNNERS = new Set(
  "npx bunx pnpx pnpm yarn npm uvx uv pipx node bun deno python python3 docker podman".split(" "),
);
const RUNNER_WORDS = new Set(["run", "dlx", "exec", "tool"]);
/** Options of those programs whose value is not the server. */
const TAKES_VALUE = /^(-[evp]|--(env|env-file|volume|mount|name|network|from|with|python|directory|package))$/;
const FILLER = /^(mcp|server|api|www|index|main|dist|build|src|bin|latest)$/i;

function nameFrom(text: string): string {
  const parts = text.split(/[^A-Za-z0-9]+/).filter((part) => part && !FILLER.test(part));
  return parts.join("-");
}

/** A short name for a server: `filesystem` for `npx -y @modelcontextprotocol/server-filesystem`. */
function suggestName({ url, command, args }: JsonObject): string {
  if (!command) {
    const host = URL.parse(`${url}`)?.hostname ?? "";
    const labels = host
      .split(".")
      .slice(0, -1)
      .filter((label) => !FILLER.test(label));
    return /^(localhost|[\d.]+|\[.*)$/.test(host) ? "local" : nameFrom(labels[0] ?? host) || "server";
  }
  const words = [args ?? []].flat().map(String);
  const isServer = (word: string, index: number): boolean =>
    !word.startsWith("-") && !RUNNER_WORDS.has(word) && !TAKES_VALUE.test(words[index - 1] ?? "");
  const program = (RUNNERS.has(basename(`${command}`)) && words.find(isServer)) || `${command}`;
  const segments = program.replace(/(?<=\w)[@:=][^/\\]*$|\.\w+$/, "").split(/[\\/]/);
  return segments.map(nameFrom).findLast(Boolean) ?? "server";
}

function parseSnippet(text: string): JsonObject {
  try {
    if (/^\s*\[mcp_servers/m.test(text)) return parseTomlConfig(text);
    // READMEs often show one member of an object, with or without the comma after it.
    const whole = /^(\s|\/\/.*|\/\*[\s\S]*?\*\/)*\{/.test(text);
    return parseJsonConfig(whole ? text.replace(/,$/, "") : `{${text}\n}`) as JsonObject;
  } catch (error) {
    throw new Fault("usage", `The snippet does not parse: ${syntaxProblem(error)}.`);
  }
}

function fromCommand(words: string[]): JsonObject {
  const at = words.findIndex((word) => !ASSIGNMENT.test(word));
  const [command, ...args] = at === -1 ? [] : words.slice(at);
  if (!command) throw new Fault("usage", "Give a URL, a command line or a JSON snippet.");
  if (/^(claude|codex|gemini|openclaw) mcp add/.test([command, ...args].join(" "))) {
    throw new Fault("usage", `That line is for ${command}. Give only the server's own command, or its URL.`);
  }
  const env = Object.fromEntries(words.slice(0, at).map((word) => ASSIGNMENT.exec(word)?.slice(1) ?? []));
  return { command, args: args.map(expandHome), env };
}

function toDocument(words: string[]): JsonObject {
  const [first = "", ...rest] = words;
  const text = (/```\w*\s*\n([\s\S]*?)```/.exec(first)?.[1] ?? first).trim().replace(/^\$ +/, "");
  if (rest.length > 0 && (URL_START.test(text) || SNIPPET_START.test(text))) {
    throw new Fault("usage", "Nothing may follow a URL or a snippet. Put the name first, and a snippet in quotes.");
  }
  if (URL_START.test(text)) return { url: text };
  if (/^(localhost|127\.0\.0\.1):\d+(\/\S*)?$/.test(text)) return { url: `http://${text}` };
  if (SNIPPET_START.test(text)) return parseSnippet(text);
  try {
    return fromCommand(rest.length > 0 ? words : splitCommand(text));
  } catch (error) {
    throw error instanceof Fault ? error : new Fault("usage", `The command line does not parse: ${messageOf(error)}.`);
  }
}

/** The servers in what someone typed or pasted: a URL, a command line, or a snippet for any client. */
export function readTyped(words: string[], folder: string): Arrival[] {
  const document = toDocument(words);
  const read = (each: JsonObject): Arrival[] =>
    gather([{ document: each, dialect: dialectByShape(each), folder }]).servers;
  if (isEntry(document)) {
    const name = typeof document.name === "string" ? document.name : undefined;
    return read({ servers: { server: document } }).map((one) => ({
      ...one,
      name: name ?? suggestName(one.entry ?? document),
    }));
  }
  const held = read(document);
  const servers = held.length > 0 ? held : read(fromBareEntries(document));
  if (servers.length > 0) return servers;
  throw new Fault("usage", 'The snippet has no server in it: nothing with a "command" or a "url".');
}
