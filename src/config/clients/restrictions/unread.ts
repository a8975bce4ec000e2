import { isObject, type JsonObject, membersOf } from "../../../json.ts";
import { ConfigFiles } from "../../files.ts";
import { isRestrictingWord, looksLikeRestriction, wordsOfKey } from "../../guards.ts";
import type { Restriction, RuleSource } from "./source.ts";

// Restrictions that we can see and cannot carry. Their servers arrive turned off.

/** Words that say what a restriction is on, or how. */
const SUBJECT = /^(mcp|servers?|tool|list|rules?|require[ds]?|from|mode|paths|is|all)$/;

/** For files in a form that we do not read, where the text shows `signs` of a rule on MCP tools. */
export function turnOffFor({ file }: RuleSource, files: string[], ...signs: RegExp[]): Restriction {
  const found = (file ? files : []).filter((each) => {
    const text = new ConfigFiles().text(each) ?? "";
    return signs.every((sign) => sign.test(text));
  });
  return (_name, to) => {
    for (const each of found) to.turnOff(`the rules in ${each} are not carried`);
  };
}

/**
 * The keys beside the servers that look like a restriction on `name`. A client's file has many settings on other
 * things, so a key counts only if it speaks of MCP, says nothing but "restrict", or has the server's name in its value.
 */
export function unknownRestrictions(document: JsonObject, name: string, known: string[], depth: number): string[] {
  const mention = new RegExp(`(?<![a-z0-9])${RegExp.escape(name)}(?![a-z0-9])`, "i");
  const isAboutIt = (key: string, value: unknown): boolean => {
    const words = wordsOfKey(key);
    // An object under `agent` is mostly about models.
    const isBare = !(isObject(value) && /^agents?$/.test(key));
    return (
      words.includes("mcp") ||
      (isBare && words.every((word) => isRestrictingWord(word) || SUBJECT.test(word))) ||
      mention.test(JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? 0 : item)))
    );
  };
  const search = (holder: unknown, path: string[]): string[] =>
    Object.entries(membersOf(holder)).flatMap(([key, value]) => {
      const here = [...path, key];
      const dotted = here.join(".");
      if (known.includes(dotted)) return [];
      if (isObject(value) && known.some((each) => each.startsWith(`${dotted}.`))) return search(value, here);
      // Deeper down, `enabled: false` is about whatever holds it.
      const isOwnSwitch = path.length > 0 && path[0] !== "mcp" && /^(en|dis)abled$/.test(key);
      const isVerdict = mention.test(key) && (value === false || value === "deny" || value === "ask");
      if (isVerdict || (!isOwnSwitch && looksLikeRestriction(key, value) && isAboutIt(key, value))) return dotted;
      return here.length < depth ? search(value, here) : [];
    });
  return search(document, []);
}
