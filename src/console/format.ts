import { parseJsonExactly } from "../parse-json.ts";

export function megabytes(bytes: number | undefined): string {
  return bytes ? `${Math.round(bytes / 1e6).toLocaleString("en")} MB` : "–";
}

export function duration(ms: number): string {
  const rounded = (value: number): number => (value < 10 ? Number(value.toFixed(1)) : Math.round(value));
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const day = (at: number): string => DAY.format(at);

/** With the day, unless that is today. */
export function moment(at: number): string {
  return DAY.format(at) === DAY.format() ? TIME.format(at) : `${DAY.format(at)} ${TIME.format(at)}`;
}

const AGO = new Intl.RelativeTimeFormat("en");

export function age(at: number): string {
  const minutes = Math.floor((Date.now() - at) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return AGO.format(-minutes, "minute");
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? AGO.format(-hours, "hour") : AGO.format(-Math.floor(hours / 24), "day");
}

/** Characters that would hide or reorder text are shown as escapes. */
export function json(value: unknown): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(value, null, 2).replace(/\p{Cf}/gu, escaped);
}

/** Text as it is, unless it is JSON on one line. That is laid out, if nothing is lost by it. */
export function readable(text: string): string {
  const { value, isExact } = /^\s*[[{].*\s*$/.test(text) ? parseJsonExactly(text) : {};
  return isExact ? JSON.stringify(value, null, 2) : text;
}

/** What was called, without the prefix that its caller may have used. */
export function unprefixed({ server, subject }: { server: string; subject: string }): string {
  return subject.startsWith(`${server}__`) ? subject.slice(server.length + 2) : subject;
}

/** All that a command has to say. */
export function report({ text, notes }: { text: string; notes: string[] }): string {
  return [text, ...notes].join("\n");
}
