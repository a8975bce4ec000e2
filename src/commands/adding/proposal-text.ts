import type { ConfigLoader } from "../../config/loader.ts";
import { referencesIn } from "../../config/variables.ts";
import { type JsonObject, listOf, membersOf } from "../../json.ts";
import { readShape } from "./inspect.ts";
import type { Addition } from "./planning.ts";

// What the owner reads before a yes. All of an entry is in it.

type Variables = Pick<ConfigLoader, "variable">;

/** One line of JSON, in which nothing is invisible and nothing passes for our own advice. */
function exactly(value: unknown): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}`]/gu, escaped);
}

const asWord = (value: unknown): string => (/^[\w@%+=:,./~-]+$/.test(`${value}`) ? `${value}` : exactly(value));

export function keysIn(entry: unknown): string[] {
  return [...new Set(referencesIn(entry).map(({ name }) => name))];
}

export function missingKeysIn(entry: unknown, variables: Variables): string[] {
  const missing = referencesIn(entry).filter(({ name, required }) => required && !variables.variable(name));
  return [...new Set(missing.map(({ name }) => name))];
}

function keyLines(entry: JsonObject, variables: Variables): string[] {
  const missing = missingKeysIn(entry, variables);
  const lines = keysIn(entry).map((name) => {
    const state = missing.includes(name)
      ? `which is not set yet: \`clawspan secret set ${name}\``
      : `${variables.variable(name) ? "which is set already" : "if that is set"}.`;
    return `It gets the key ${asWord(name)}, ${state}`;
  });
  return lines.length > 0 ? lines : ["It gets none of your keys."];
}

function confinement({ command, sandbox }: JsonObject): string[] {
  if (!command) return [];
  if (!sandbox) return ["It is not in the sandbox."];
  return ["It is confined: it cannot read your home folder, and you are asked for each host that is not listed."];
}

/** `hidesSecrets` is for the owner's own entry. In anyone else's, what passes for a secret could be anything. */
export async function describeAddition(step: Addition, variables: Variables, hidesSecrets: boolean): Promise<string> {
  const { name, action, entry = {}, unpinned, notes } = step;
  const { config } = hidesSecrets ? await readShape(name, entry) : {};
  const { command, args, ...others } = config?.secrets.redactAll(entry) ?? entry;
  const { url, ...options } = others;
  const lines = [
    action === "replace" ? `Replace the server ${exactly(name)}?` : `Add the server ${exactly(name)}?`,
    command ? `It runs: ${[command, ...listOf(args)].map(asWord).join(" ")}` : [],
    url ? `It reaches: ${asWord(url)}` : [],
    Object.entries(options).flatMap(([option, value]) =>
      option === "env" || option === "headers"
        ? Object.entries(membersOf(value)).map(([key, each]) => `${option}.${asWord(key)}: ${exactly(each)}`)
        : `${asWord(option)}: ${exactly(value)}`,
    ),
    unpinned ? `The version that ${asWord(unpinned)} stands for at your yes is saved in its place.` : [],
    confinement(entry),
    keyLines(entry, variables),
    notes
      .filter((note) => !note.startsWith("it is confined"))
      .map((note) => `- ${exactly(note).slice(1, -1).replaceAll('\\"', '"')}`),
  ];
  return lines.flat().join("\n");
}
