import { Fault } from "../../errors.ts";
import { isObject, nestsTooDeep, parseJson } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { typeOf } from "../../repair/document.ts";
import { clip, own } from "../../repair/values.ts";

/** Room for the line that says how to go on. */
const FOOTER_CHARS = 120;
/** Characters shown on each side of a match. */
const CONTEXT_CHARS = 100;
/** How much of a JSON value its shape shows. */
const SHAPE = { levels: 5, keys: 30, sampledItems: 20, sampledKeys: 1000, keyChars: 60 };

/** An offset at or just before this one that does not split a character. */
function boundary(text: string, offset: number): number {
  return offset > 0 && (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset - 1 : offset;
}

function checked(offset: number, text: string): number {
  if (Number.isInteger(offset) && offset >= 0 && offset <= text.length) return boundary(text, offset);
  throw new Fault("usage", `The offset must be a whole number from 0 to ${text.length}, not ${offset}.`);
}

/** The text from an offset, then a line with the next offset. Pages join up exactly. */
export function page(text: string, offset: number, maxChars: number): string {
  const start = checked(offset, text);
  const end = boundary(text, Math.min(text.length, start + Math.max(2, maxChars - FOOTER_CHARS)));
  const next = end < text.length ? `Go on with offset ${end}.` : "This is the end.";
  return clip(`${text.slice(start, end)}\n[Characters ${start} to ${end} of ${text.length}. ${next}]`, maxChars);
}

function keyName(key: string): string {
  return /^[\w$@-]+$/.test(key) ? key : JSON.stringify(key);
}

const knownKeys = new WeakMap<object, { first: string[]; count: number }>();

/** To list the keys of a very wide object costs as much as to parse it, and each attempt at a shape needs them. */
function keysOf(object: object): { first: string[]; count: number } {
  let known = knownKeys.get(object);
  if (!known) {
    const keys = Object.keys(object);
    known = { first: keys.slice(0, SHAPE.sampledKeys), count: keys.length };
    knownKeys.set(object, known);
  }
  return known;
}

/** One shape for several values that stand in the same place. */
function shapeOf(values: unknown[], levels: number): string {
  const kinds = Map.groupBy(values, (value) => typeOf(value));
  const shapes = [...kinds].map(([kind, alike]) => {
    if (kind === "array") {
      const lists = alike as unknown[][];
      const items = lists.flatMap((list) => list.slice(0, SHAPE.sampledItems)).slice(0, SHAPE.sampledItems);
      const count = lists.length === 1 ? `${lists[0]?.length} × ` : "";
      return items.length === 0 ? "[]" : `[${count}${levels > 0 ? shapeOf(items, levels - 1) : "…"}]`;
    }
    if (kind !== "object") return kind;
    if (levels === 0) return "{…}";
    const lists = (alike as object[]).map(keysOf);
    const keys = [...new Set(lists.flatMap(({ first }) => first))];
    const more = Math.max(keys.length, ...lists.map(({ count }) => count)) - SHAPE.keys;
    const fields = keys.slice(0, SHAPE.keys).map((key) => {
      const members = alike.map((object) => own(object, key)).filter((member) => member !== undefined);
      const name = clip(keyName(key), SHAPE.keyChars) + (members.length < alike.length ? "?" : "");
      return `${name}: ${shapeOf(members, levels - 1)}`;
    });
    return `{${[...fields, ...(more > 0 ? [`… ${more} more`] : [])].join(", ")}}`;
  });
  return shapes.join(" | ");
}

/** The deepest shape that fits. */
function shapeWithin(value: unknown, maxChars: number): string {
  let shape = shapeOf([value], 1);
  for (let levels = 2; levels <= SHAPE.levels; levels++) {
    const deeper = shapeOf([value], levels);
    if (deeper.length > maxChars) break;
    shape = deeper;
  }
  return clip(shape, maxChars);
}

/** The shape of the text's `value` if it is JSON, then its first page. */
export function preview(text: string, value: unknown, maxChars: number): string {
  const head = value === undefined ? "" : `[JSON of the shape ${shapeWithin(value, Math.floor(maxChars / 3))}]\n`;
  return clip(head + page(text, 0, maxChars - head.length), maxChars);
}

/** The places from an offset on where the text holds `literal`, in any case, each with its offset and surroundings. */
export function search(text: string, literal: string, offset: number, maxChars: number): string {
  if (literal === "" || literal.length > CONTEXT_CHARS * 2) {
    throw new Fault("usage", `Search for 1 to ${CONTEXT_CHARS * 2} characters, not ${literal.length}.`);
  }
  const pattern = new RegExp(RegExp.escape(literal), "gi");
  pattern.lastIndex = checked(offset, text);
  const room = maxChars - FOOTER_CHARS;
  const context = Math.max(0, Math.min(CONTEXT_CHARS, Math.floor((room - literal.length) / 4)));
  let found = "";
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const start = boundary(text, Math.max(0, match.index - context));
    const end = boundary(text, Math.min(text.length, pattern.lastIndex + context));
    const entry = `[At ${match.index}] ${text.slice(start, end)}\n`;
    if (found && found.length + entry.length > room) {
      return clip(`${found}[There are more matches. Go on with offset ${match.index}.]`, maxChars);
    }
    found += entry;
    // Matches that the entry shows whole need no entry of their own.
    pattern.lastIndex = Math.max(pattern.lastIndex, end - literal.length + 1);
  }
  return clip(found ? `${found}[No more matches.]` : `[No match from offset ${offset} on.]`, maxChars);
}

/** A key or an index, a range of items, or every member. */
type Step = string | { from?: number; to?: number };

function stepsOf(path: string): Step[] {
  const step =
    /\.?(?:\[(-?\d*):(-?\d*)\]|(\[\*?\]|\*)|\[(-?\d+)\]|\[?("(?:[^"\\]|\\.)*")\]?|\['([^']*)'\]|([^.[\]"]+))/y;
  const steps: Step[] = [];
  const rest = path.trim().replace(/^\$(?=[.[]|$)|^\.$/, "");
  while (step.lastIndex < rest.length) {
    const [whole, from, to, every, index, quoted, single, key] = step.exec(rest) ?? [];
    const name = quoted ? parseJson(quoted) : (index ?? single ?? key);
    if (!whole || (quoted && name === undefined)) {
      throw new Fault("usage", `"${clip(path, 200)}" is not a path such as items[*].id, rows[0:10] or ["a.b"].c.`);
    }
    const bound = (digits?: string): number | undefined => (digits ? Number(digits) : undefined);
    steps.push(every || from !== undefined ? { from: bound(from), to: bound(to) } : `${name}`);
  }
  if (steps.length > 100) throw new Fault("usage", "A path can have at most 100 steps.");
  return steps;
}

function follow(value: unknown, steps: Step[], at = 0): unknown {
  const step = steps[at];
  if (step === undefined || value === undefined) return value;
  if (typeof step === "string") {
    return follow(
      Array.isArray(value) && /^-\d+$/.test(step) ? value.at(Number(step)) : own(value, step),
      steps,
      at + 1,
    );
  }
  const members = Array.isArray(value) ? value : isObject(value) ? Object.values(value) : undefined;
  const picked = members?.slice(step.from, step.to).map((member) => follow(member, steps, at + 1));
  // A member that lacks the field gives null, so that the lists of several paths line up.
  return picked?.length && picked.every((member) => member === undefined) ? undefined : picked;
}

/** Parses without rounding: ids are often integers that a double cannot hold. */
function parseExactly(text: string): unknown {
  const value = parseJson(text);
  if (value === undefined) throw new Fault("usage", "This text is not JSON. Page it or search it instead.");
  if (nestsTooDeep(value, LIMITS.schemaNesting))
    throw new Fault("limit", "This JSON nests too deeply. Page it or search it instead.");
  return value;
}

/**
 * The JSON at each path, such as `items[*].id`, a line for each, as an excerpt of any length. The offset counts in these
 * lines, not in the text.
 */
export function pick(text: string, paths: string[], offset: number): (maxChars: number) => string {
  if (paths.length === 0 || paths.length > 20) throw new Fault("usage", "Give 1 to 20 paths, such as items[*].id.");
  const value = parseExactly(text);
  const picked = paths.map((path): string | undefined => JSON.stringify(follow(value, stepsOf(path))));
  const lines = paths.map((path, index) => `${path}: ${picked[index] ?? "nothing is there"}`).join("\n");
  return (maxChars) => {
    const shape = picked.includes(undefined) && shapeWithin(value, Math.floor(maxChars / 3));
    const all = shape ? `${lines}\n[The JSON has the shape ${shape}]` : lines;
    return offset === 0 && all.length <= maxChars ? all : page(all, offset, maxChars);
  };
}
