import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { hostIsReadOnly } from "../config/paths.ts";
import { messageOf } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import { digest, mapStrings } from "../json.ts";
import { backoff } from "../time.ts";
import { type Copied, type Plan, planEntries } from "./entries.ts";
import { type Facades, SECRET_VARIABLE } from "./facades.ts";
import type { Host, HostEntries } from "./host.ts";

/** A write during the host's own reload would supersede that reload, which starts the service again, for ever. */
const AFTER_START_MS = 500;
const AFTER_EDIT_MS = 100;
/** The host takes up an edit of its file later than we do, so we look a second time. */
const SECOND_LOOK_MS = 2000;
const RETRY_MS = { first: 2000, longest: 10 * 60_000 };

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
  #failures = 0;

  constructor(hub: Hub, host: Host, facades: Facades) {
    this.#hub = hub;
    this.#host = host;
    this.#facades = facades;
    this.#note = `facade options ${hub.loader.paths.hostConfig}`;
    hub.onReload.add(() => {
      this.#syncIn(AFTER_EDIT_MS);
      this.#syncIn(SECOND_LOOK_MS);
    });
  }

  start(): void {
    this.#active = true;
    this.#syncIn(AFTER_START_MS);
  }

  stop(): void {
    this.#active = false;
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
  }

  #syncIn(ms: number): void {
    if (!this.#active) return;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      this.#queue = this.#queue.then(() => this.#sync()).catch(() => {});
    }, ms).unref();
    this.#timers.add(timer);
  }

  async #sync(): Promise<void> {
    if (!this.#active) return;
    const host = this.#host;
    const before = this.#copied();
    const planFor = (entries: HostEntries): Plan =>
      planEntries(this.#hub, entries, before, host.origin, this.#facades.secret);
    let plan = planFor(host.entries);
    const complaints = plan.blocked.map(
      (key) =>
        `OpenClaw has its own mcp.servers.${key}, which stays as it is, so agents do not get Clawspan's "${key}". ` +
        'Remove that entry, or give our server another "toolPrefix".',
    );
    let toPaste: string | undefined;
    try {
      if (plan.changes.size > 0) {
        if (hostIsReadOnly()) throw new Error("it is read-only");
        // The file may be ahead of the running config, so the plan is made again on the file's own entries.
        await host.editEntries((entries) => {
          plan = planFor(entries);
          for (const [key, entry] of plan.changes) {
            if (entry) entries[key] = entry;
            else delete entries[key];
          }
        });
      }
      this.#failures = 0;
      if (digest(plan.copied) !== digest(before)) this.#hub.store.saveNote(this.#note, plan.copied);
    } catch (error) {
      toPaste = this.#toPaste(plan);
      complaints.push(this.#instructions(plan, error, toPaste));
      if (!hostIsReadOnly()) this.#syncIn(backoff(RETRY_MS, ++this.#failures));
    }
    for (const complaint of complaints) if (!this.complaints.includes(complaint)) host.warn(complaint);
    this.complaints = toPaste ? [...complaints, toPaste] : complaints;
  }

  /** The entries to add or replace, with a variable in place of the secret. */
  #toPaste({ changes }: Plan): string | undefined {
    if (!changes.values().some(Boolean)) return undefined;
    const hide = (text: string): string => text.replace(this.#facades.secret, () => `\${${SECRET_VARIABLE}}`);
    return JSON.stringify(mapStrings(Object.fromEntries(changes), hide), null, 2);
  }

  #instructions({ changes }: Plan, error: unknown, toPaste: string | undefined): string {
    const { home, dotenv } = this.#hub.loader.paths;
    const removed = [...changes.keys()].filter((key) => !changes.get(key));
    const steps = [`OpenClaw's config could not be updated (${messageOf(error)}).`];
    if (removed.length > 0) steps.push(`Remove these from mcp.servers: ${removed.join(", ")}.`);
    if (!toPaste) return steps.join(" ");
    if (!process.env[SECRET_VARIABLE]) steps.push(`Add the line in ${this.#facades.secretFile} to ${dotenv}.`);
    steps.push('Paste the entries that "/clawspan servers" prints into mcp.servers, and restart the gateway.');
    // They cannot go in the log, where OpenClaw masks the value of every Authorization header.
    const file = join(home, "entries.json");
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
