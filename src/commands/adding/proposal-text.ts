import { type JsonObject, listOf, membersOf } from "../../json.ts";
import { publisherOf } from "../../registry/names.ts";
import { readShape } from "./inspect.ts";
import { type IsSet, keysIn, missingKeysIn } from "./keys.ts";
import { oneLine } from "./plan.ts";
import type { Addition } from "./planning.ts";

// What the owner reads before a yes. All of an entry is in it.

/** One line of JSON, in which nothing is invisible and nothing passes for our own advice. */
function exactly(value: unknown): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}`]/gu, escaped);
}

const asWord = (value: unknown): string => (/^[\w@%+=:,./~-]+$/.test(`${value}`) ? `${value}` : exactly(value));

function keyLines(step: Addition, isSet: IsSet): string[] {
  const missing = missingKeysIn([step], isSet);
  const stateOf = (name: string): string => {
    // It has to stay true, since the console shows it still when the key has been given.
    if (missing.includes(name)) return `once you have set it: \`clawspan secret set ${name}\``;
    if (step.secrets?.[name]) return "which you have just given.";
    return isSet(name) ? "which is set already." : "if that is set.";
  };
  const lines = keysIn(step.entry).map((name) => `It gets the key ${asWord(name)}, ${stateOf(name)}`);
  return lines.length > 0 ? lines : ["It gets none of your stored keys."];
}

function confinement({ command, sandbox }: JsonObject): string[] {
  if (!command) return [];
  if (!sandbox) return ["It is not in the sandbox."];
  return ["It is confined: it cannot read your home folder, and you are asked for each host that is not listed."];
}

/** `hidesSecrets` is for the owner's own entry. In anyone else's, what passes for a secret could be anything. */
export async function describeAddition(step: Addition, isSet: IsSet, hidesSecrets: boolean): Promise<string> {
  const { name, action, entry = {}, listing, unpinned, notes } = step;
  const { config } = hidesSecrets ? await readShape(name, entry) : {};
  const { command, args, ...others } = config?.secrets.redactAll(entry) ?? entry;
  const { url, ...options } = others;
  const lines = [
    action === "replace" ? `Replace the server ${exactly(name)}?` : `Add the server ${exactly(name)}?`,
    listing ? `From the registry: ${asWord(listing.name)}, published by ${publisherOf(listing.name)}` : [],
    command ? `It runs: ${[command, ...listOf(args)].map(asWord).join(" ")}` : [],
    url ? `It reaches: ${asWord(url)}` : [],
    Object.entries(options).flatMap(([option, value]) =>
      option === "env" || option === "headers"
        ? Object.entries(membersOf(value)).map(([key, each]) => `${option}.${asWord(key)}: ${exactly(each)}`)
        : `${asWord(option)}: ${exactly(value)}`,
    ),
    unpinned ? `The version that ${asWord(unpinned)} stands for at your yes is saved in its place.` : [],
    confinement(entry),
    keyLines(step, isSet),
    notes.filter((note) => !note.startsWith("it is confined")).map((note) => `- ${oneLine(note)}`),
  ];
  return lines.flat().join("\n");
}
