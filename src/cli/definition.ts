import { InvalidArgumentError, Option } from "commander";

/** The options that every command takes. */
export interface Common {
  config?: string;
  json?: boolean;
}

/**
 * One shell command. Every definition loads on every run, so `run` imports its work only when it is called: a command
 * that goes through a running hub loads none of the hub.
 */
export interface Definition {
  /** The name and the arguments, as in `tools [server]`. */
  usage: string;
  summary: string;
  /** What follows `clawspan` in the example of `--help`. */
  example: string;
  options?: Option[];
  /** Options that it does not know are arguments, because they belong to a command line that it is given. */
  passesOptions?: boolean;
  /** Resolves to the exit code. */
  run(args: string[], options: Common): Promise<number>;
}

/** The options of a command that serves over HTTP, beside its port. */
export function listenerOptions(): Option[] {
  return [
    new Option("--host <address>", "the address to listen on").default("127.0.0.1"),
    new Option("--allow-host <name...>", "other names under which the server is reached"),
    new Option("--no-auth", "require no token (on loopback only)"),
  ];
}

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Expected a number from 0 to 65535.");
}
