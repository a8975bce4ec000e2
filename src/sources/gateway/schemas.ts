import { type CustomTool, DEFAULT_TOOLS } from "../../config/gateway-tools.ts";
import type { GatewayTarget } from "../../config/server-config.ts";
import { codeOf, Fault, messageOf } from "../../errors.ts";
import { digest, valueAt } from "../../json.ts";
import { lazy } from "../../lazy.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import { didYouMean } from "../../suggest.ts";
import { backoff, timeoutSignal } from "../../time.ts";

const loadAttach = lazy(() => import("./attach.ts"));

/** Small values that are kept between runs. */
export interface Notes {
  note(key: string): unknown;
  tryRead<T>(work: () => T): T | undefined;
  saveNote(key: string, body: unknown): void;
}

/**
 * What a gateway last said of its tools. It is stored by the gateway's address, apart from the catalog, so that it
 * outlives a new token or another choice of tools, and so that nothing built in ever takes its place.
 */
export class Schemas {
  told: CustomTool[] = [];
  readonly #target: GatewayTarget;
  readonly #log: Log;
  readonly #notes: Notes;
  readonly #onChange: () => void;
  readonly #closed = new AbortController();
  #reading?: Promise<void>;
  #retry?: NodeJS.Timeout;
  #failures = 0;

  constructor(target: GatewayTarget, log: Log, notes: Notes, onChange: () => void) {
    this.#target = target;
    this.#log = log;
    this.#notes = notes;
    this.#onChange = onChange;
    this.told = (notes.tryRead(() => notes.note(this.#noteKey)) as CustomTool[] | undefined) ?? [];
  }

  /** Asks the gateway, and goes on asking for as long as it is down. Resolves after the first attempt. */
  async refresh(): Promise<void> {
    if (!this.#target.loopback || this.#closed.signal.aborted) return;
    clearTimeout(this.#retry);
    this.#reading ??= this.#read().finally(() => {
      this.#reading = undefined;
    });
    await this.#reading;
  }

  async close(): Promise<void> {
    this.#closed.abort();
    clearTimeout(this.#retry);
    await this.#reading;
  }

  async #read(): Promise<void> {
    try {
      const { readTools } = await loadAttach();
      this.#learn(
        await readTools(this.#target, AbortSignal.any([this.#closed.signal, timeoutSignal(LIMITS.gatewaySchemasMs)])),
      );
      this.#failures = 0;
    } catch (error) {
      if (this.#closed.signal.aborted) return;
      const down = codeOf(error) === "ECONNREFUSED";
      const reason = down ? "is not running" : `did not tell its tools' schemas (${messageOf(error)})`;
      const level = ++this.#failures === 1 ? "warn" : "debug";
      this.#log[level](`the gateway at ${new URL(this.#target.url).origin} ${reason}. The last known ones are listed.`);
      // A refusal stands, and to repeat a wrong token would get every client on this machine locked out.
      if (error instanceof Fault || (valueAt(error, "gatewayCode") && valueAt(error, "retryable") !== true)) return;
      this.#retry = setTimeout(() => this.refresh(), backoff(LIMITS.reconnectMs, this.#failures)).unref();
    }
  }

  #learn(told: CustomTool[]): void {
    const names = told.map((tool) => tool.name);
    for (const name of this.#target.tools) {
      if (names.includes(name) || DEFAULT_TOOLS.includes(name)) continue;
      this.#log.warn(`the gateway does not list a tool "${name}", so it has no schema.${didYouMean(name, names)}`);
    }
    if (digest(told) === digest(this.told)) return;
    this.told = told;
    this.#notes.saveNote(this.#noteKey, told);
    this.#onChange();
  }

  get #noteKey(): string {
    return `gateway tools ${new URL(this.#target.url).origin}`;
  }
}
