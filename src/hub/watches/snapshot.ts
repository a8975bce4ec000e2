import { hash } from "node:crypto";
import { structuredPatch } from "diff";
import { jsonIn } from "../../json.ts";
import { type JsonObject, listOf, membersOf } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { clip } from "../../repair/values.ts";

/** What a watch saw at one look. */
export interface Snapshot {
  /** Of all of it. */
  digest: string;
  /** Its start. */
  text: string;
}

/** A longer line is compared piece by piece, so that what differs in it is shown. */
const LINE_CHARS = 300;
/** After this long, a comparison is given up: it shares the gateway's thread. */
const COMPARE_MS = 20;
/** So few lines take no time to speak of, and are compared however busy the machine is. */
const FEW_LINES = 200;

function textOf(block: unknown): string {
  const { resource, _meta, annotations: _annotations, ...own } = membersOf(block);
  const { text, blob, data, ...about } = { ...own, ...membersOf(resource) } as JsonObject;
  if (typeof text === "string") return text;
  const bytes = blob ?? data;
  return JSON.stringify({ ...about, sha256: typeof bytes === "string" ? hash("sha256", bytes) : undefined });
}

/** An error that the server gives counts as content: that a file has gone is a change. */
export function snapshotOf(answer: { result: JsonObject } | { error: { message: string } }): Snapshot {
  const result = "result" in answer ? answer.result : { content: [{ text: answer.error.message }], isError: true };
  const blocks = listOf(result.contents ?? result.content).map(textOf);
  const body =
    result.structuredContent === undefined || blocks.length > 0
      ? blocks.join("\n")
      : JSON.stringify(result.structuredContent);
  const whole = result.isError ? `An error: ${body}` : body;
  // Structured content may say more than the text beside it.
  const digest = hash("sha256", whole + (JSON.stringify(result.structuredContent) ?? ""));
  return { digest, text: whole.slice(0, LIMITS.watchChars.kept).toWellFormed() };
}

function linesOf(text: string): string[] {
  const value = jsonIn(text);
  const lines = (value === undefined ? text : JSON.stringify(value, null, 1)).split("\n");
  return lines.flatMap((line) =>
    line.length > LINE_CHARS ? (line.match(/.{1,200}?(?:[.,;>] ?|$)|.{200}/gs) ?? []) : line,
  );
}

/** Both without the lines that they start and end with alike, but for one on each side. */
function middlesOf(old: string[], now: string[]): [string[], string[]] {
  const shorter = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === now[head]) head++;
  while (head + tail < shorter && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middle = (lines: string[]): string[] => lines.slice(Math.max(0, head - 1), lines.length - tail + 1);
  return [middle(old), middle(now)];
}

/** The lines that have gone, after `-`, and those that have come, after `+`. */
export function differenceOf(before: Snapshot, after: Snapshot): string {
  const [old, now] = middlesOf(linesOf(before.text), linesOf(after.text));
  const options = { context: 1, timeout: old.length + now.length > FEW_LINES ? COMPARE_MS : Infinity };
  const hunks = structuredPatch("", "", `${old.join("\n")}\n`, `${now.join("\n")}\n`, "", "", options)?.hunks;
  const told = hunks?.length
    ? hunks.map(({ lines }) => lines.join("\n")).join("\n…\n")
    : `(${hunks ? "What differs lies outside the text that is compared" : "Too much differs to list"}. It now begins:)\n${after.text}`;
  return clip(told, LIMITS.watchChars.told);
}
