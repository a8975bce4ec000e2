import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { firstLine, printable } from "../commands/format.ts";
import type { Terminal } from "../commands/terminal.ts";
import { expandHome } from "../config/paths.ts";
import type { JsonObject } from "../json-values.ts";

/** A step that is over sooner would only flicker. */
const PROGRESS_DELAY_MS = 500;
const FRAME_MS = 100;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const OPENERS: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };

/** The shell of this process. */
export class OwnTerminal implements Terminal {
  #status = "";
  #spinner?: NodeJS.Timeout;
  #drawn = false;
  #input?: { lines: AsyncIterator<string>; close(): void };
  /** Questions take turns, and nothing is drawn over one. */
  #turn: Promise<unknown> = Promise.resolve();
  #questions = 0;

  print(text: string): void {
    this.#rest();
    process.stdout.write(`${printable(text)}\n`);
  }

  remark(text: string): void {
    this.#rest();
    process.stderr.write(`${printable(text)}\n`);
  }

  progress(text: string): void {
    if (!process.stderr.isTTY || this.#questions > 0) return;
    this.#status = firstLine(printable(text), (process.stderr.columns || 80) - 4);
    let frame = -PROGRESS_DELAY_MS / FRAME_MS;
    this.#spinner ??= setInterval(() => {
      if (++frame < 0) return;
      this.#drawn = true;
      process.stderr.write(`\r\u001b[K${FRAMES[frame % FRAMES.length]} ${this.#status}`);
    }, FRAME_MS).unref();
  }

  /** The address is always printed too, so a machine with no browser loses nothing. */
  browse(url: string): void {
    const [command = "xdg-open", ...args] = process.env.BROWSER
      ? [process.env.BROWSER]
      : (OPENERS[process.platform] ?? []);
    const { spawn } = process.getBuiltinModule("node:child_process");
    spawn(command, [...args, url], { stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  }

  async save({ name, base64 }: { name: string; base64: string }): Promise<string> {
    const file = join(mkdtempSync(join(tmpdir(), "clawspan-")), name);
    writeFileSync(file, base64, "base64");
    return file;
  }

  async resolvePaths(paths: string[]): Promise<string[]> {
    return paths.map((path) => resolve(expandHome(path)));
  }

  async readLine(): Promise<string | undefined> {
    if (!this.#input) {
      // As a terminal, it takes a pasted line of any length.
      const reader = process
        .getBuiltinModule("node:readline")
        .createInterface({ input: process.stdin, output: process.stderr, terminal: canPrompt() });
      reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
      this.#input = { lines: reader[Symbol.asyncIterator](), close: () => reader.close() };
    }
    return (await this.#input.lines.next()).value;
  }

  async readSecret(name: string, signal: AbortSignal): Promise<string | undefined> {
    return (await import("./secret-input.ts")).readSecret(name, signal);
  }

  ask({ server, params }: { server: string; params: JsonObject }, signal: AbortSignal): Promise<JsonObject> {
    this.#rest();
    this.#questions++;
    const answer = this.#turn
      .then(async () => (await import("./prompts.ts")).prompt(server, params, this, signal))
      .finally(() => this.#questions--);
    this.#turn = answer.catch(() => {});
    return answer;
  }

  close(): void {
    this.#rest();
    this.#input?.close();
    // An open pipe would keep the process alive.
    if (this.#input) process.stdin.unref?.();
  }

  #rest(): void {
    clearInterval(this.#spinner);
    if (this.#drawn) process.stderr.write("\r\u001b[K");
    this.#spinner = undefined;
    this.#drawn = false;
  }
}

/** Prompts go to stderr, so that stdout holds the outcome alone. */
export function canPrompt(): boolean {
  return Boolean(process.stderr.isTTY && process.stdin.isTTY);
}
