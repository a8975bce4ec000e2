/** Single quotes count only around a whole word or value, since an apostrophe is a letter. */
const QUOTED = /["“„«]([^"“”»]*)["“”»]|(?<![^\s=])['‘‚](.*?)['‘’](?!\S)/gs;
const WORD = new RegExp(`^(?:\`\`\`.*?\`\`\`|(?:${QUOTED.source}|\\S)+)`, "s");
const JSON_START = /^([\w.+-]+=)?[[{]/;

/** Where the bracket that opens `text` is closed. Nothing if it never is. */
function closingOf(text: string): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[[\]{}]/gs)) {
    if (token.length > 1) continue;
    depth += "[{".includes(token) ? 1 : -1;
    if (depth === 0) return index + 1;
  }
  return undefined;
}

/** The words of a chat message, or of a field in the console. Quotes hold a value together, the curled ones of a phone too. So do JSON and a code fence. */
export function wordsIn(text: string): string[] {
  const straight = text.replace(/[“”„]/g, '"').replace(/[‘’]/g, "'");
  const words: string[] = [];
  // No JSON begins inside brackets that were no JSON, so each bracket is read once.
  let bracketsEnd = 0;
  for (let rest = text.trimStart(); rest;) {
    const at = text.length - rest.length;
    const length = at >= bracketsEnd && JSON_START.test(rest) ? (closingOf(straight.slice(at)) ?? Infinity) : 0;
    bracketsEnd = Math.max(bracketsEnd, at + length);
    const isJson = length > 0 && length <= rest.length && !/\S/.test(rest[length] ?? "");
    const word = isJson ? straight.slice(at, at + length) : (WORD.exec(rest)?.[0] as string);
    words.push(isJson || word.startsWith("```") ? word : word.replace(QUOTED, "$1$2"));
    rest = rest.slice(word.length).trimStart();
  }
  return words;
}
