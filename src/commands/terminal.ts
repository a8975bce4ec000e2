import type { JsonObject } from "../json-values.ts";

/**
 * What a command can do at the shell that started it, whichever process it runs in. Each method takes one JSON value,
 * and a signal that withdraws the request, so that the control channel carries them all alike.
 */
export interface Terminal {
  /** A line on stdout, ahead of the outcome. */
  print(text: string): void;
  /** A line on stderr. */
  remark(text: string): void;
  /** What the command is waiting for. It shows only at a terminal, and only if the wait lasts. */
  progress(text: string): void;
  browse(url: string): void;
  /** Resolves to the path of a new file. */
  save(file: { name: string; base64: string }): Promise<string>;
  /** Makes paths absolute, by the shell's own folder and home. */
  resolvePaths(paths: string[]): Promise<string[]>;
  /** The next line of stdin. Nothing at its end. */
  readLine(_: null, signal: AbortSignal): Promise<string | undefined>;
  /** The value of a secret, from a masked prompt, or else all of stdin. Nothing if the person gives up. */
  readSecret(name: string, signal: AbortSignal): Promise<string | undefined>;
  /** Takes the parameters of `elicitation/create`, and resolves to its result. */
  ask(question: { server: string; params: JsonObject }, signal: AbortSignal): Promise<JsonObject>;
}
