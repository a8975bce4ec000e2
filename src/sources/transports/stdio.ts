import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { spawn } from "cross-spawn";
import type { Confinement } from "../../config/confinement.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { LocalTarget } from "../../config/server-config.ts";
import { Fault } from "../../errors.ts";
import { decode, type JsonText } from "../../growing-bytes.ts";
import { parseJson } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { readLines } from "../../lines.ts";
import type { Log } from "../../log.ts";
import type { Message } from "../../protocol/messages.ts";
import { idAtEdges, parseMessages } from "../../protocol/parse.ts";
import { jsonFor } from "../../protocol/verbatim.ts";
import { settlesWithin } from "../../time.ts";
import { confine } from "../process/confine.ts";
import { type Container, guardContainer } from "../process/container.ts";
import { environmentFor } from "../process/environment.ts";
import type { HostGate } from "../process/host-gate.ts";
import { HAS_GROUPS, ProcessTree } from "../process/process-tree.ts";
import type { Launch, Sandbox } from "../process/sandbox/sandbox.ts";
import { cannotStart } from "../process/start-failure.ts";
import { type Transport, tooLarge } from "./transport.ts";

/** How long the last output of an exited child has to arrive, when a grandchild holds its pipes open. */
const LAST_OUTPUT_MS = 100;
const STDERR_LINE_BYTES = 64 * 1024;
/** More than a pipe takes at once. */
const JOINED_CHARS = 64 * 1024;
const FRAMED =
  "It puts a Content-Length header before its messages, where MCP has one to a line. Look for a newer version of it.";

/** A server as a child process. It ends together with everything that it started. */
export class StdioTransport implements Transport {
  readonly name = "stdio";
  readonly stateful = true;
  failure?: Fault;
  sandbox?: Sandbox;
  onmessage?: Transport["onmessage"];
  onlost?: Transport["onlost"];
  onclose?: () => void;

  readonly #target: LocalTarget;
  readonly #secrets: Secrets;
  readonly #log: Log;
  readonly #confinement?: Confinement;
  readonly #hosts?: HostGate;
  /** What its sandbox has blocked since the start. */
  #blocked?: ReturnType<Sandbox["watch"]>;
  #child?: ChildProcessWithoutNullStreams;
  #tree?: ProcessTree;
  #container?: Container;
  #closing?: Promise<void>;
  #advice?: string;
  #stderrTail = "";
  #unsent = "";

  constructor(target: LocalTarget, secrets: Secrets, log: Log, confinement?: Confinement, hosts?: HostGate) {
    this.#confinement = confinement;
    this.#hosts = hosts;
    this.#target = target;
    this.#secrets = secrets;
    this.#log = log;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  get lastWords(): string {
    const stderr = this.#stderrTail && `\nIts stderr ended with:${this.#stderrTail}`;
    // The frames of a stack trace name files that it has read.
    const blocked = this.#blocked?.(this.#stderrTail.replace(/^\s*at .*/gm, ""), this.#target.args) ?? [];
    return [stderr, ...blocked.map((note) => this.#secrets.redact(note)), ...(this.#advice ? [this.#advice] : [])].join(
      "\n",
    );
  }

  async start(): Promise<void> {
    const { command, args, cwd } = this.#target;
    const { env, advice } = environmentFor(this.#target.env);
    if (this.#confinement) await this.#confine({ command, args, cwd, env }, this.#confinement);
    else if (advice) {
      this.#advice = advice;
      this.#log.debug(advice);
    }
    const launch = this.sandbox?.launch ?? { command, args, cwd, env };
    try {
      this.#container = guardContainer(launch.command, launch.args, { cwd, env });
      const child = spawn(launch.command, this.#container?.args ?? launch.args, {
        cwd: launch.cwd,
        env: launch.env,
        detached: HAS_GROUPS,
        windowsHide: true,
      });
      this.#child = child;
      if (child.pid !== undefined) this.#tree = new ProcessTree(child, child.pid);
      await once(child, "spawn");
      this.#listen(child);
    } catch (error) {
      throw cannotStart(error, { command, cwd, env });
    }
  }

  send(message: Message): undefined {
    const stdin = this.#child?.stdin;
    if (!stdin?.writable) throw new Fault("session-lost", `its process has ended.${this.lastWords}`);
    if (stdin.writableLength > LIMITS.backlogBytes) {
      const backlog = `${LIMITS.backlogBytes >> 20} MiB of earlier calls, which is the limit`;
      throw new Fault("limit", `the call was not sent: it has yet to read more than ${backlog}.`);
    }
    const json = jsonFor(message);
    if (typeof json !== "string") {
      this.#flush();
      for (const piece of json) stdin.write(piece);
    }
    // The messages of one turn of the event loop go out in one write.
    if (!this.#unsent) setImmediate(() => this.#flush());
    this.#unsent += typeof json === "string" ? `${json}\n` : "\n";
    if (this.#unsent.length > JOINED_CHARS) this.#flush();
  }

  close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = this.#end();
      this.onclose?.();
    }
    return this.#closing;
  }

  async #confine(launch: Launch, confinement: Confinement): Promise<void> {
    this.sandbox = await confine(launch, confinement, this.#hosts);
    this.#blocked = this.sandbox.watch();
    if (!this.#closing) return;
    await this.sandbox.close();
    throw new Fault("unreachable", "it was stopped before it had started.");
  }

  #listen(child: ChildProcessWithoutNullStreams): void {
    // A broken pipe only means that the child is going; its exit is what gets reported.
    for (const emitter of [child, child.stdin, child.stdout, child.stderr]) emitter.on("error", () => {});
    readLines(
      child.stdout,
      (line) => {
        const messages = parseMessages(line);
        for (const message of messages.length > 0 ? messages : this.#salvage(decode(line).trim()))
          this.onmessage?.(message);
      },
      (head) => this.#dropAnswer(head, ""),
      LIMITS.messageBytes,
      (head, tail) => {
        if (this.#dropAnswer(head, tail)) return;
        // Some call's answer is gone, and there is no telling whose.
        if (/^\s*[[{].*"(result|error)"\s*:/.test(head)) this.#fail(tooLarge());
        else this.#log.warn(`${tooLarge().message} It was dropped.`);
      },
    );
    child.stdout.once("end", () => {
      const mute = (): void => this.#fail(new Fault("outcome-unknown", `it closed its output.${this.lastWords}`));
      // Its exit, which usually follows, says more.
      setTimeout(mute, LIMITS.closeStepMs).unref();
    });
    const keep = (coloured: JsonText): void => {
      const line = stripVTControlCharacters(decode(coloured));
      // Redacted before it is cut, so that no part of a secret is left behind.
      this.#stderrTail = `${this.#stderrTail}\n${this.#secrets.redact(line)}`.slice(-LIMITS.quotedChars);
      this.#log.debug(`stderr: ${line}`);
    };
    readLines(child.stderr, keep, () => keep("(a very long line)"), STDERR_LINE_BYTES);
    const drained = new Promise((resolve) => child.once("close", resolve));
    child.once("exit", async (code, signal) => {
      await settlesWithin(drained, LAST_OUTPUT_MS);
      const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
      this.#fail(new Fault("outcome-unknown", `its process ${how}.${this.lastWords}`));
    });
  }

  /** A message may follow text that was printed with no line break. An answer that does not parse fails its call now. */
  #salvage(line: string): Message[] {
    this.#log.debug(`stdout: ${line}`);
    if (/^Content-Length: *\d+\s*$/i.test(line)) this.#advice = FRAMED;
    // What a logger prints in front of a copy of a message ends in a space or a colon, and such a copy is no answer.
    const [, glued = line] = /^[^{]*[^{\s:](\{\s*"(?:jsonrpc|id|result)".*)$/s.exec(line) ?? [];
    if (parseJson(glued) !== undefined) return glued === line ? [] : parseMessages(glued);
    const id = idAtEdges(glued, glued);
    const quoted = this.#secrets.redact(glued).slice(0, LIMITS.quotedChars);
    if (id !== undefined) this.onlost?.(id, new Fault("outcome-unknown", `its answer is not valid JSON: ${quoted}`));
    return [];
  }

  /** Fails the one request that a line over the limit answers. False if its ends do not say which. */
  #dropAnswer(head: string, tail: string): boolean {
    const id = idAtEdges(head, tail);
    if (id !== undefined) this.onlost?.(id, tooLarge());
    return id !== undefined;
  }

  #fail(failure: Fault): void {
    if (!this.#closing) this.failure = failure;
    void this.close();
  }

  #flush(): void {
    if (this.#unsent) this.#child?.stdin.write(this.#unsent);
    this.#unsent = "";
  }

  async #end(): Promise<void> {
    this.#flush();
    await this.#tree?.end();
    await this.#container?.end();
    await this.sandbox?.close();
    for (const pipe of this.#child?.stdio ?? []) pipe?.destroy();
  }
}
