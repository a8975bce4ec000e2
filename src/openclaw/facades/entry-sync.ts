import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { setCommand } from "../../advice.ts";
import type { Publish } from "../../commands/command.ts";
import { lookalikesIn } from "../../commands/diagnosis/lookalikes.ts";
import { hostIsReadOnly } from "../../config/paths.ts";
import { messageOf } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { digest, mapStrings } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { backoff } from "../../time.ts";
import type { Host, HostEntries } from "../host.ts";
import { type Copied, type EntryPlan, planEntries } from "./entries.ts";
import { type Facades, SECRET_VARIABLE } from "./facades.ts";

/** A write during the host's own reload would supersede that reload, which starts the service again, for ever. */
const AFTER_START_MS = 500;
const AFTER_EDIT_MS = 100;
/** The host takes up an edit of its file later than we do, so we look a second time. */
const SECOND_LOOK_MS = 2000;
const POLL_MS = 50;
const TRIES = 3;
const RETRY_MS = { first: 2000, longest: 10 * 60_000 };

const clash = (key: string): string =>
  `OpenClaw has its own mcp.servers.${key}, which stays as it is, so agents do not get Clawspan's "${key}". ` +
  `Remove that entry, or use ${setCommand({ toolPrefix: "…" }, key)}.`;

/** Keeps OpenClaw's `mcp.servers` in step with the hub, writing only when something differs. */
export class EntrySync {
  /** Why some servers have no entry. */
  complaints: string[] = [];
  readonly #hub: Hub;
  readonly #host: Host;
  readonly #facades: Facades;
  readonly #note: string;
  readonly #timers = new Set<NodeJS.Timeout>();
  #queue = Promise.resolve();
  #active = false;
  #startedAt = 0;
  #failures = 0;
  #retry?: NodeJS.Timeout;
  /** Why the last write failed, and what to do. */
  #failure?: string;

  constructor(hub: Hub, host: Host, facades: Facades) {
    this.#hub = hub;
    this.#host = host;
    this.#facades = facades;
    this.#note = `facade options ${hub.config.paths.hostConfig}`;
    hub.config.onChange.add(() => {
      this.#syncIn(AFTER_EDIT_MS);
      this.#syncIn(SECOND_LOOK_MS);
    });
  }

  start(): void {
    this.#active = true;
    this.#startedAt = performance.now();
    this.#syncIn(AFTER_START_MS);
  }

  stop(): void {
    this.#active = false;
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
  }

  #syncIn(ms: number): NodeJS.Timeout | undefined {
    if (!this.#active) return undefined;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      void this.#syncNext();
    }, ms).unref();
    this.#timers.add(timer);
    return timer;
  }

  #syncNext(): Promise<void> {
    this.#queue = this.#queue.then(() => this.#sync()).catch(() => {});
    return this.#queue;
  }

  /** Writes the entries now, and waits until the running gateway has those of `keys`. */
  async publish(keys: string[]): ReturnType<Publish> {
    const deadline = performance.now() + LIMITS.deliveryMs;
    const plan = (): EntryPlan => this.#planFor(this.#host.entries);
    const late = (): string[] => [...plan().changes.keys()].filter((key) => keys.includes(key));
    const reloads = this.#host.config.gateway?.reload?.mode !== "off";
    // A reload of the plugin puts a stop to writing, so each start gets its turn.
    for (let syncedFor = 0; performance.now() < deadline; await sleep(POLL_MS)) {
      if (!this.#active || performance.now() < this.#startedAt + AFTER_START_MS) continue;
      if (syncedFor !== this.#startedAt) {
        syncedFor = this.#startedAt;
        await this.#syncNext();
        // The host refuses a write that another has overtaken.
        for (let tries = 1; this.#failure && tries < TRIES; tries++) await this.#syncNext();
      }
      if (this.#failure || !reloads || late().length === 0) break;
    }
    const missing = late();
    const blocked = plan().blocked.filter((key) => keys.includes(key));
    const off = keys.filter((key) => !blocked.includes(key) && this.#host.entries[key]?.enabled === false);
    const refused = [
      ...blocked.map(clash),
      ...off.map((key) => `mcp.servers.${key} has "enabled: false". Take that out.`),
    ];
    const entries = keys.filter((key) => ![missing, blocked, off].flat().includes(key));
    const cause = reloads ? "Its log may say why" : 'gateway.reload.mode is "off"';
    const restart = `The gateway has not taken up the entries of ${missing.join(", ")}. ${cause}. Run "openclaw gateway restart".`;
    return { entries, refused, unwritten: missing.length > 0 ? (this.#failure ?? restart) : undefined };
  }

  #planFor(entries: HostEntries): EntryPlan {
    return planEntries(this.#hub, entries, this.#copied(), this.#host.origin, this.#facades.secret);
  }

  async #sync(): Promise<void> {
    if (!this.#active) return;
    const host = this.#host;
    let plan = this.#planFor(host.entries);
    const complaints = [...plan.blocked.map(clash), ...lookalikesIn(this.#hub.servers.all, host.entries)];
    let toPaste: string | undefined;
    try {
      if (plan.changes.size > 0) {
        if (hostIsReadOnly()) throw new Error("it is read-only");
        // The file may be ahead of the running config, so the plan is made again on the file's own entries.
        await host.editEntries((entries) => {
          plan = this.#planFor(entries);
          for (const [key, entry] of plan.changes) {
            if (entry) entries[key] = entry;
            else delete entries[key];
          }
        });
      }
      if (this.#failure) rmSync(this.#pasteFile, { force: true });
      this.#failures = 0;
      this.#failure = undefined;
      if (digest(plan.copied) !== digest(this.#copied())) this.#hub.store.saveNote(this.#note, plan.copied);
    } catch (error) {
      toPaste = this.#toPaste(plan);
      this.#failure = this.#instructions(plan, error, toPaste);
      complaints.push(this.#failure);
      clearTimeout(this.#retry);
      if (this.#retry) this.#timers.delete(this.#retry);
      if (!hostIsReadOnly()) this.#retry = this.#syncIn(backoff(RETRY_MS, ++this.#failures));
    }
    for (const complaint of complaints) if (!this.complaints.includes(complaint)) host.warn(complaint);
    this.complaints = toPaste ? [...complaints, toPaste] : complaints;
  }

  get #pasteFile(): string {
    return join(this.#hub.config.paths.home, "entries.json");
  }

  /** The entries to add or replace, with a variable in place of the secret. */
  #toPaste({ changes }: EntryPlan): string | undefined {
    if (!changes.values().some(Boolean)) return undefined;
    const hide = (text: string): string => text.replace(this.#facades.secret, () => `\${${SECRET_VARIABLE}}`);
    return JSON.stringify(mapStrings(Object.fromEntries(changes), hide), null, 2);
  }

  #instructions({ changes }: EntryPlan, error: unknown, toPaste: string | undefined): string {
    const { dotenv } = this.#hub.config.paths;
    const removed = [...changes.keys()].filter((key) => !changes.get(key));
    const steps = [`OpenClaw's config could not be updated (${messageOf(error)}).`];
    if (removed.length > 0) steps.push(`Remove these from mcp.servers: ${removed.join(", ")}.`);
    if (!toPaste) return steps.join(" ");
    if (!process.env[SECRET_VARIABLE]) steps.push(`Add the line in ${this.#facades.secretFile} to ${dotenv}.`);
    steps.push('Paste the entries that "/clawspan servers" prints into mcp.servers, and restart the gateway.');
    // They cannot go in the log, where OpenClaw masks the value of every Authorization header.
    const file = this.#pasteFile;
    try {
      writeFileSync(file, `${toPaste}\n`, { mode: 0o600 });
      steps.push(`They are also in ${file}.`);
    } catch (failure) {
      this.#hub.log.debug(messageOf(failure));
    }
    return steps.join(" ");
  }

  /** Without the store, every option on an entry counts as the user's, which is the safe reading. */
  #copied(): Copied {
    const { store } = this.#hub;
    return (store.tryRead(() => store.note(this.#note)) ?? {}) as Copied;
  }
}
