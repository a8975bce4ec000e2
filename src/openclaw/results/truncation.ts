import { isObject, type JsonObject, membersOf } from "../../json.ts";
import { roomAfter } from "../../repair/values.ts";
import type { Run } from "../turns/runs.ts";

// Where OpenClaw cuts a tool's result. Its own functions for this are not part of the plugin SDK.

/** Under Tool Search, a result is cut at this length as indented JSON, whatever the model. */
const TOOL_SEARCH_CHARS = 20_000;
/** Room for the host's notice about untrusted content, and for Tool Search's account of the tool. */
const WRAPPER_CHARS = 2000;
/** For a harness that does not tell its model's context size. */
const USUAL_CONTEXT_TOKENS = 32_000;

const COMMON_CJK = /[\u3000-\u319f\u4e00-\u9fa5\uac00-\ud7af\uff01-\uff60\u00b7]/g;
const RARE_CJK = /[\u1100-\u11ff\u2e80-\u2fff\u31a0-\u4dff\u9fa6-\ua4ff\uf900-\ufaff\uff61-\uffe6\ud82c\ud840-\ud88c]/g;

/** The host counts East Asian characters several times over, since they cost more tokens. */
function weight(text: string): number {
  return text.length + 3 * (text.match(COMMON_CJK)?.length ?? 0) + 14 * (text.match(RARE_CJK)?.length ?? 0);
}

/** What decides how much of a result a model gets. */
export type Reader = Pick<Run, "sessionId" | "reads" | "contextTokens">;

/** The most characters of plain text that a run's model gets of one result. */
export function roomIn({ contextTokens = USUAL_CONTEXT_TOKENS, reads }: Reader): number {
  const tier = contextTokens >= 200_000 ? 64_000 : contextTokens >= 100_000 ? 32_000 : 16_000;
  const cut = Math.min(tier, contextTokens / 2, reads === "through Tool Search" ? TOOL_SEARCH_CHARS : tier);
  return Math.floor(Math.max(cut / 2, cut - WRAPPER_CHARS));
}

/** The text of a content block, if that is how a model gets it. */
export function textIn(block: unknown): string | undefined {
  const { type, text, resource } = membersOf(block);
  const found = type === "text" ? text : type === "resource" ? membersOf(resource).text : undefined;
  return typeof found === "string" ? found : undefined;
}

/** Whether the host passes these texts, and the structured content that it puts before them, to the model whole. */
export function passesWhole(run: Reader, texts: string[], structured?: JsonObject | unknown): boolean {
  const room = roomIn(run);
  // A large result is turned away before it is written out.
  if (texts.length > room || texts.some((text) => text.length > room)) return false;
  if (isObject(structured) && roomAfter(structured, room) < 0) return false;
  const json = isObject(structured) ? JSON.stringify(structured, null, 2) : undefined;
  const shown = json === undefined ? texts : [json, ...texts.filter((text) => text !== json)];
  const result = { content: shown.map((text) => ({ type: "text", text })), details: { structured } };
  const whole = run.reads === "through Tool Search" ? JSON.stringify({ result }, null, 2) : shown.join("\n");
  return whole.length <= room && weight(whole) <= room;
}
