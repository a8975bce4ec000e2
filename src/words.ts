/** Single quotes count only around a whole word or value, since an apostrophe is a letter. */
const QUOTED = /["“„«]([^"“”»]*)["“”»]|(?<![^\s=])['‘‚](.*?)['‘’](?!\S)/gs;
const WORD = new RegExp(`^(?:\`\`\`.*?\`\`\`|(?:${QUOTED.source}|\\S)+)`, "s");
const JSON_START = /^([\w.+-]+=)?[[{]/;

/** The word at the start of `text`, if that is JSON or `key=JSON`: up to the bracket that closes it. */
function jsonWord(text: string): string | undefined {
  if (!JSON_START.test(text)) return undefined;
  const straight = text.replace(/[“”„]/g, '"').replace(/[‘’]/g, "'");
  let depth = 0;
  for (const { 0: token, index } of straight.matchAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[[\]{}]/gs)) {
    if (token.length > 1) continue;
    depth += "[{".includes(token) ? 1 : -1;
    if (depth === 0) return /\S/.test(text[index + 1] ?? "") ? undefined : straight.slice(0, index + 1);
  }
  return undefined;
}

/** The words of a chat message, or of a field in the console. Quotes hold a value together, the curled ones of a phone too. So do JSON and a code fence. */
export function wordsIn(text: string): string[] {
  const words: string[] = [];
  for (let rest = text.trimStart(); rest;) {
    const json = jsonWord(rest);
    const word = json ?? (WORD.exec(rest)?.[0] as string);
    words.push(json ?? (word.startsWith("```") ? word : word.replace(QUOTED, "$1$2")));
    rest = rest.slice(word.length).trimStart();
  }
  return words;
}
