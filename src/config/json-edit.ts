import { type MemberNode, type ObjectNode, parse, type Token, tokenize } from "@humanwhocodes/momoa";
import JSON5 from "json5";

// A parser gives the positions, and the text is cut at them. The libraries that edit a JSON5 tree drop the comments
// next to a deleted key.

const STEP = "  ";

type Span = Pick<MemberNode, "loc">;

const startOf = ({ loc }: Span): number => loc.start.offset;
const endOf = ({ loc }: Span): number => loc.end.offset;
const cut = (text: string, from: number, to: number, insert = ""): string =>
  text.slice(0, from) + insert + text.slice(to);
const lineStart = (text: string, at: number): number => text.lastIndexOf("\n", at - 1) + 1;
const indentAt = (text: string, at: number): string => /^[ \t]*/.exec(text.slice(lineStart(text, at)))?.[0] ?? "";

/** JSON5 allows `null`, `true` and `false` as bare keys. The parser does not, so it gets a stand-in of equal length. */
function rootOf(text: string): ObjectNode {
  const code = tokenize(text, { mode: "json5" }).filter(({ type }) => !type.endsWith("Comment"));
  const words = code.filter(({ type }, at) => /Null|Boolean/.test(type) && code[at + 1]?.type === "Colon");
  const masked = words.reduce((done, word) => cut(done, startOf(word), startOf(word) + 1, "_"), text);
  return parse(masked, { mode: "json5" }).body as ObjectNode;
}

/** Of two keys that are alike, the last one counts. */
function memberOf(text: string, { members }: ObjectNode, key: string): MemberNode | undefined {
  return members.findLast(({ name }) =>
    Object.hasOwn(JSON5.parse(`{${text.slice(startOf(name), endOf(name))}:0}`), key),
  );
}

/** One text, and the style that new parts of it follow. */
class Editor {
  readonly #text: string;
  readonly #tokens: Token[];
  readonly #newline: string;

  constructor(text: string) {
    this.#text = text;
    this.#tokens = tokenize(text, { mode: "json5" });
    this.#newline = text.includes("\r\n") ? "\r\n" : "\n";
  }

  set(object: ObjectNode, [key = "", ...rest]: string[], value: unknown): string {
    const member = memberOf(this.#text, object, key);
    if (member?.value.type === "Object" && rest.length > 0) return this.set(member.value, rest, value);
    if (value === undefined) {
      return member && rest.length === 0 ? this.#remove(member) : this.#text;
    }
    const nested = rest.reduceRight((inner, outer) => ({ [outer]: inner }), value);
    if (!member) return this.#append(object, key, nested);
    const written = this.#write(nested, indentAt(this.#text, startOf(member)));
    return cut(this.#text, startOf(member.value), endOf(member.value), written);
  }

  /** Strict JSON, which every client reads, unless the text has bare keys already. */
  #write(value: unknown, indent: string): string {
    const space = /^[ \t]+(?=["'\w])/m.exec(this.#text)?.[0] ?? STEP;
    const relaxed = this.#tokens.some(({ type }) => type === "Identifier");
    const written = relaxed ? JSON5.stringify(value, { space, quote: '"' }) : JSON.stringify(value, null, space);
    return written.replaceAll("\n", this.#newline + indent);
  }

  #commaAfter(member: MemberNode): Token | undefined {
    const next = this.#tokens.find((token) => startOf(token) >= endOf(member) && !token.type.endsWith("Comment"));
    return next?.type === "Comma" ? next : undefined;
  }

  #append(object: ObjectNode, key: string, value: unknown): string {
    const text = this.#text;
    const last = object.members.at(-1);
    const indent = indentAt(text, startOf(object));
    const brace = endOf(object) - 1;
    const comma = last && this.#commaAfter(last);
    const inside = this.#write({ [key]: value }, indent).slice(1, -1);
    const member = inside.trimEnd().replace(/,?$/, comma ? "," : last ? "" : "$&");
    const appended = cut(text, text.slice(0, brace).trimEnd().length, brace, member + this.#newline + indent);
    return last && !comma ? cut(appended, endOf(last), endOf(last), ",") : appended;
  }

  #remove(member: MemberNode): string {
    const after = this.#commaAfter(member);
    let text = after ? cut(this.#text, startOf(after), endOf(after)) : this.#text;
    const start = lineStart(text, startOf(member));
    const tail = /^[ \t]*\r?\n/.exec(text.slice(endOf(member)))?.[0];
    const alone = tail !== undefined && text.slice(start, startOf(member)).trim() === "";
    text = alone ? cut(text, start, endOf(member) + tail.length) : cut(text, startOf(member), endOf(member));
    const before = this.#tokens.findLast((token) => endOf(token) <= startOf(member) && !token.type.endsWith("Comment"));
    return !after && before?.type === "Comma" ? cut(text, startOf(before), endOf(before)) : text;
  }
}

/** `text`, a JSON or JSON5 object, with `value` at `path`. Undefined removes it. All else stays, to the character. */
export function setInJson(text: string, path: string[], value: unknown): string {
  return new Editor(text).set(rootOf(text), path, value);
}

/** The line of the key at `path`, or of the last key on the way to it that is there. */
export function lineInJson(text: string, path: string[]): number | undefined {
  let object: MemberNode["value"] = rootOf(text);
  let line: number | undefined;
  for (const key of path) {
    const member: MemberNode | undefined = object.type === "Object" ? memberOf(text, object, key) : undefined;
    if (!member) break;
    object = member.value;
    line = member.loc.start.line;
  }
  return line;
}
