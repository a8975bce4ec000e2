import { stemmer } from "stemmer";
import { englishFor } from "./glossary.ts";

const STOP_WORDS = new Set(
  `a about an and any are as at be between by can for from how i if in into is it its like me my of on or so such than
  that the their then these this to use used using via was what when which will with within you your`.split(/\s+/),
);

/** Scripts that are written without spaces, or that join particles to their words. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}`;
const ASCII_WORD = /[A-Za-z\d]+/g;
const NOT_ASCII = /[^ -~\s]/;
const PART = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g;
/** Longer runs are keys and hashes, and slow to stem. */
const LONGEST_WORD = 40;
let anyWord: RegExp | undefined;
let unspaced: RegExp | undefined;

export function wordsOf(text: string): string[] {
  if (!NOT_ASCII.test(text)) return text.match(ASCII_WORD) ?? [];
  anyWord ??= new RegExp(String.raw`[${UNSPACED}]+|[[\p{L}\p{M}\p{N}]--[${UNSPACED}]]+`, "gv");
  return text.normalize("NFKC").match(anyWord) ?? [];
}

function stems(words: string[]): string[] {
  return words.filter((word) => !STOP_WORDS.has(word) && word.length <= LONGEST_WORD).map((word) => stemmer(word));
}

/** What one word is indexed and looked up under: its stem and those of its camel-case parts, or its pairs of characters. */
export function termsOf(word: string): string[] {
  if (!NOT_ASCII.test(word)) {
    const parts = word.match(PART) ?? [];
    return stems((parts.length > 1 ? [word, ...parts] : [word]).map((each) => each.toLowerCase()));
  }
  unspaced ??= new RegExp(`^[${UNSPACED}]`, "v");
  if (!unspaced.test(word))
    return stems([
      word
        .toLowerCase()
        .normalize("NFD")
        .replace(/[\u0300-\u036f]/g, ""),
    ]);
  const pairs = Array.from({ length: Math.max(1, word.length - 1) }, (_, at) => word.slice(at, at + 2));
  return [...pairs, ...stems(englishFor(word))];
}
