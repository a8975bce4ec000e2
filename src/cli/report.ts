import type { Output } from "../commands/command.ts";
import { printable } from "../commands/format.ts";
import { Fault, messageOf } from "../errors.ts";
import { RpcError } from "../protocol/messages.ts";

/** A command's outcome, ready to print. */
export interface Report {
  stdout: string;
  stderr: string;
  exitCode: number;
}

const lines = (texts: string[]): string => texts.map((text) => (text ? `${printable(text)}\n` : "")).join("");

export function reportOf({ data, text, notes = [], failed, paint }: Output, json: boolean, colour = false): Report {
  const painted = (): string =>
    colour && paint ? `${printable(text).split("\n").map(paint).join("\n")}\n` : lines([text]);
  const stdout = json ? `${JSON.stringify(data, null, 2)}\n` : painted();
  return { stdout, stderr: lines(notes), exitCode: failed ? 1 : 0 };
}

export function reportOfError(error: unknown, json: boolean): Report {
  const detail = error instanceof RpcError && error.data !== undefined ? ` ${JSON.stringify(error.data)}` : "";
  const message =
    error instanceof RpcError
      ? `The server answered with error ${error.code}: ${error.message}${detail}`
      : messageOf(error);
  return {
    stdout: json ? `${JSON.stringify({ isError: true, content: [{ type: "text", text: message }] }, null, 2)}\n` : "",
    stderr: lines([message]),
    exitCode: error instanceof Fault && error.kind === "usage" ? 2 : 1,
  };
}

export function print({ stdout, stderr, exitCode }: Report): number {
  // A reader that has seen enough, such as `head`, is no error.
  process.stdout.on("error", () => {}).write(stdout);
  if (stderr) process.stderr.write(stderr);
  return exitCode;
}
