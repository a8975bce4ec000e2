import { setTimeout as sleep } from "node:timers/promises";
import { Secrets } from "../config/secrets.ts";
import { Fault } from "../errors.ts";
import { valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { HttpClient } from "../sources/transports/http.ts";
import { readText } from "../sources/transports/http-body.ts";
import { backoff, secondsToWait, timeoutSignal } from "../time.ts";
import { type Listing, readListing } from "./server-json.ts";

/** The most that the official registry gives. */
const PAGE_SIZE = 100;
const CURSOR_CHARS = 2000;

export interface Page {
  items: unknown[];
  cursor?: string;
  /** When the registry made it, by its own clock. */
  madeAt: number;
}

interface Reply {
  status: number;
  json?: unknown;
  madeAt: number;
  retryAfterMs: number;
}

/** A registry's read API, v0.1. */
export class RegistryApi implements AsyncDisposable {
  readonly #base: string;
  readonly #http: HttpClient;
  readonly #signal: AbortSignal;

  constructor(base: string, signal: AbortSignal) {
    this.#base = `${base}/v0.1/servers`;
    this.#http = new HttpClient({ transport: "detect", url: base, headers: {}, sslVerify: true }, new Secrets());
    this.#signal = signal;
  }

  /** Each server's latest version. With `since`, only what has changed, and also what was deleted. */
  async page(since: number | undefined, cursor: string | undefined): Promise<Page> {
    const query = new URLSearchParams({ version: "latest", limit: `${PAGE_SIZE}` });
    if (since !== undefined) query.set("updated_since", new Date(since).toISOString());
    if (cursor) query.set("cursor", cursor);
    const { status, json, madeAt } = await this.#get(`?${query}`);
    if (status !== 200) throw new Fault("rejected", `it answered HTTP ${status}.`);
    const [items, next] = [valueAt(json, "servers"), valueAt(json, "metadata", "nextCursor") ?? ""];
    if (!Array.isArray(items) || typeof next !== "string" || next.length > CURSOR_CHARS)
      throw new Fault("unreachable", "its answer is not a list of servers.");
    return { items, cursor: next || undefined, madeAt };
  }

  /** Nothing if the registry has no such server or version. */
  async listing(name: string, version: string): Promise<Listing | undefined> {
    const { status, json } = await this.#get(`/${encodeURIComponent(name)}/versions/${encodeURIComponent(version)}`);
    if (status === 404) return undefined;
    if (status !== 200) throw new Fault("rejected", `it answered HTTP ${status}.`);
    const listing = readListing(json);
    if (listing?.name !== name) throw new Fault("unreachable", "its answer is not that server's entry.");
    return listing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#http.close();
  }

  /** Tries again if the registry is busy, and asks for no long wait. */
  async #get(path: string): Promise<Reply> {
    for (let failures = 1; ; failures++) {
      const reply = await this.#send(new URL(this.#base + path));
      if (reply.status !== 429 && reply.status < 500) return reply;
      const pause = Math.max(reply.retryAfterMs, backoff(LIMITS.registryRetryMs, failures));
      if (failures > LIMITS.registry.retries || pause > LIMITS.registryRetryMs.longest)
        throw new Fault("busy", `it answered HTTP ${reply.status}.`);
      await sleep(pause, undefined, { signal: this.#signal });
    }
  }

  async #send(url: URL): Promise<Reply> {
    const timeout = timeoutSignal(LIMITS.registryWaitMs.request);
    const signal = AbortSignal.any([this.#signal, timeout]);
    try {
      const headers = { accept: "application/json", "accept-encoding": "gzip" };
      const reply = await this.#http.request({ method: "GET", url, headers, signal });
      const text = await readText(reply, LIMITS.registryBytes.page);
      const { date, age, "retry-after": retryAfter } = reply.headers;
      return {
        status: reply.statusCode,
        json: reply.statusCode === 200 ? JSON.parse(text) : undefined,
        madeAt: (Date.parse(`${date}`) || Date.now()) - (Number(age) || 0) * 1000,
        retryAfterMs: secondsToWait(retryAfter) * 1000,
      };
    } catch (error) {
      if (timeout.aborted) throw new Fault("unreachable", "it did not answer in time.");
      throw error instanceof SyntaxError ? new Fault("unreachable", "its answer is not JSON.") : error;
    }
  }
}
