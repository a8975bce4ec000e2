import { isObject } from "../json.ts";
import { nearest } from "../suggest.ts";
import type { UnknownOption } from "./options.ts";

// To ignore a restriction would show a tool or an account that the operator meant to hide.

/** Words of an option that forbids something when it is set. */
const FORBIDS =
  /^(deny|denied|block(ed)?|black|ban(ned)?|exclud\w+|except|forbid\w*|restrict\w*|disallow\w*|disabled?|inactive|off|hide|hidden|private|read(only)?|sandbox\w*|isolat\w+|confirm\w*|approv\w+|ask|consent|guard\w*|quotas?|rate(limits?)?)(list)?$/;
/** Words of an option that says what is allowed, and so forbids the rest. */
const SELECTS =
  /^(allow(ed)?|white|includ\w+|only|permi\w+|polic(y|ies)|acl|access|filters?|enabled?|active|visib\w+|exposed?|writ(e|able)|scopes?|roots|tools|agents?|senders?|users?|owners?|roles?|groups?|channels?|sessions)(list)?$/;
/** Options that say where a server applies, or what it may use. Among a client's own settings they mean other things. */
const CONFINES =
  /^((use|available) )?for$|^(profiles?|projects|workspaces|hosts|domains)$|\b(network(ing)?|net|internet|egress|shell|exec|filesystem)( mode)?$/;
/** Other clients' ways to ask less, which take nothing away. */
const GRANTS = /^(auto|always)[_-]?(approve|allow)/i;
/** Known options that restrict, and likely guesses that are none of ours. */
const GUARDS =
  "enabled toolFilter include exclude approval sampling roots oauth identity scope scopes codex agents tools";
const MISSPELLED = ["agents", "disabled", "enabled", "readOnly", "permissions", "toolFilter", "approval", "sandbox"];

export function wordsOfKey(key: string): string[] {
  return (key.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

export function isRestrictingWord(word: string): boolean {
  return FORBIDS.test(word) || SELECTS.test(word);
}

const allowsAll = (value: unknown): boolean => value === true || [value].flat().includes("*");

/** Whether an option that we do not know may be meant to take something away. `readOnly: false` is not. */
export function looksLikeRestriction(key: string, value: unknown): boolean {
  if (value === null || GRANTS.test(key)) return false;
  const slip = nearest(key, MISSPELLED);
  const words = wordsOfKey(slip?.close ? `${key} ${slip.name}` : key);
  const isEmpty = !value || ((isObject(value) || Array.isArray(value)) && Object.keys(value).length === 0);
  if (words.some((word) => FORBIDS.test(word))) return !isEmpty;
  // `adminOnly: true` restricts, and `allowAll: true` does not.
  if (typeof value === "boolean" && words.includes("only")) return value;
  // Some run words together, as in `allowedtools`.
  return !allowsAll(value) && (words.some((word) => SELECTS.test(word)) || /tools$/i.test(key));
}

/** The same, for an option that is known to be about servers. */
export function restrictsServer(key: string, value: unknown): boolean {
  const confines = CONFINES.test(wordsOfKey(key).join(" ")) && value !== null && !allowsAll(value);
  return confines || looksLikeRestriction(key, value);
}

/** The same, for an unknown option of ours, which may also be a slip for one that restricts. */
export function isGuard({ path, meant, value }: UnknownOption): boolean {
  // Copilot writes `tools: ["*"]` for no restriction.
  if (`${path}` === "tools") return looksLikeRestriction("tools", value);
  const isSlip = meant !== undefined && GUARDS.split(" ").includes(meant);
  return isSlip || path[0] === "toolFilter" || path[0] === "sandbox" || restrictsServer(`${path.at(-1)}`, value);
}

/** What to say of such an option. The nearest name helps only if it is near. */
export function guardHint({ meant, message }: UnknownOption): string {
  return meant ? message : 'unknown option; restrict a server with "toolFilter" or "approval" in its entry';
}
