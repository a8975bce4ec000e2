import { PASTED_KEY } from "../../commands/secret.ts";
import { literalsIn } from "../../config/literal-credentials.ts";
import { isPlain, looksLikeKey, looksRandom } from "../../config/secret-shapes.ts";
import { withoutSecretRefs } from "../../config/variables.ts";
import { wordsIn } from "../../words.ts";

// A key in a chat command has passed through the chat's provider, and in web chat it reaches the transcript and the model.

/** Too short to be a key, or what `approval` says of a tool such as `get_token`. */
const SETTING = /^(.{0,3}|allow|deny)$/i;

/** The credentials in a text that need not parse: as words, as the items of lists, and as a whole. */
function credentialsIn(typed: string): string[] {
  const text = withoutSecretRefs(typed)
    .replace(/(?<!\S)[—–]/g, "--")
    .replace(/(?<!\S)args[+-]?=/g, "")
    .replace(/[“”„«»]/g, '"')
    .replace(/[‘’‚]/g, "'")
    // Each member of an object stands by itself, and an empty value does not take the next option.
    .replace(/(?<!\$)[{,]\s*(["']?[\w-]+["']?)\s*:(?!\/\/)/g, ", $1: ")
    .replace(/=\s+(?=-|[^\s=]+=)/g, "= , ");
  const readings = [wordsIn(text), text.split(/[\s,[\]"']+/), [text]];
  return readings
    .flatMap((args) => literalsIn({ args }))
    .map(({ value }) => value)
    .filter((value) => !SETTING.test(value));
}

/** `secret` takes an action and a name, so anything else that could be a value is one. */
function givesValue([action = "", name = "", ...more]: string[]): boolean {
  if (/^(list|remove)$/i.test(action)) return false;
  const isName = (word: string): boolean => /^[A-Z\d_]*$/.test(word) || (!word.includes("=") && isPlain(word));
  return more.length > 0 || !isName(action) || !isName(name);
}

/**
 * Whether what follows a command's name holds a key. If it `setsOptions`, a credential's name is enough. Elsewhere
 * `key=…` is an ordinary argument, unless it looks like one.
 */
export function holdsKey(command: string, typed: string, setsOptions: boolean): boolean {
  if (command === "secret" && givesValue(wordsIn(typed))) return true;
  // As in `set search apiKey <key>`, or `set NAME <key>` for `secret set`.
  if (command === "set" && wordsIn(typed).slice(1).some(looksRandom)) return true;
  // The address that ends a sign-in is meant to be pasted, and its code is of no use to anyone else.
  const text = command === "auth" ? typed.replace(/\S+/g, (word) => (/\bcode=/.test(word) ? "" : word)) : typed;
  return credentialsIn(text).some((value) => setsOptions || looksLikeKey(value));
}

export function pastedKeyReply(slash: string, isOwner: boolean): string {
  const way = `To enter the new one in a masked field, send \`/${slash} secret set NAME\` in a direct chat. In a command, write \`\${NAME}\` in its place.`;
  return isOwner ? `${PASTED_KEY}\n\n${way}` : PASTED_KEY;
}
