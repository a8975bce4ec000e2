import { Fault } from "../errors.ts";

/** An option of a command. */
export interface CommandOption {
  flags: string;
  description: string;
  /** Throws a `RangeError` that says what it expected, or a `Fault` where the text must not be quoted. */
  parse?(text: string, earlier: never): unknown;
  default?: unknown;
  conflicts?: string;
}

export function option(flags: string, description: string, more?: Partial<CommandOption>): CommandOption {
  return { flags, description, ...more };
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new RangeError("Expected a number from 0 to 65535.");
}

export function parseCount(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new RangeError("Expected a number from 1 up.");
}

export function parseList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",")];
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** An option that is given once for each `name<separator>value`. */
export function pairs(flags: string, description: string, separator: string): CommandOption {
  const parse = (text: string, earlier?: Record<string, string>): Record<string, string> => {
    const at = text.indexOf(separator);
    if (at < 1) throw new Fault("usage", `Expected ${flags}.`);
    return { ...earlier, [text.slice(0, at).trim()]: text.slice(at + 1).trim() };
  };
  return { flags, description, parse };
}

export const yes = (what: string): CommandOption => option("--yes", `${what} without asking`);
export const FORCE = option("--force", "replace another server of the same name");
export const SHARE = option("--share <server...>", "let all conversations share these adopted servers");
export const AS_SENDER = option("--as <sender>", "whose account, where each sender has their own, as in telegram:1234");
/** Of a command that serves over HTTP, beside its port. */
export const LISTENING = [
  option("--host <address>", "the address to listen on", { default: "127.0.0.1" }),
  option("--allow-host <name...>", "other names under which the server is reached"),
  option("--no-auth", "require no token (on loopback only)"),
];
