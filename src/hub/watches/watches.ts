import type { Tool } from "@modelcontextprotocol/client";
import type { LiveConfig } from "../../config/live-config.ts";
import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import { subjectOf } from "../../protocol/call-request.ts";
import { WATCH } from "../../protocol/inbox-item.ts";
import { CODE } from "../../protocol/messages.ts";
import type { Cipher } from "../../store/cipher.ts";
import type { RowOwner } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import { accountableFor } from "../caller.ts";
import { agrees, asShown, decisionForm, grantFor, isFreeToPoll } from "../calls/approvals.ts";
import { newId } from "../calls/call.ts";
import type { Inbox, ItemDraft } from "../calls/inbox.ts";
import { makerOf, resultOf } from "../calls/record.ts";
import type { RoutedCall } from "../calls/routed-call.ts";
import { notFound, targetIn } from "../calls/target.ts";
import { whyWithdrawn } from "../calls/withdrawal.ts";
import type { Server } from "../catalog/server.ts";
import type { Discovery } from "../pool/discovery.ts";
import type { LookerParts } from "./looker.ts";
import type { WatchFace, WatchRecord } from "./record.ts";
import { Watch, type WatchParts } from "./watch.ts";
import { WatchStore } from "./watch-store.ts";

interface Parts extends Omit<LookerParts, "shared"> {
  config: LiveConfig;
  store: Store;
  cipher: Cipher;
  owner: RowOwner;
  log: Log;
  inbox: Inbox;
  discovery: Discovery;
}

/** The pause between the first looks of watches that are taken up together. */
const STAGGER_MS = 5;

const accountOf = ({ maker }: WatchRecord): string => accountableFor({ ...maker, session: { holder: maker.token } });

/** The same for watches of one conversation on one thing. */
const keyOf = ({ maker, aim }: WatchRecord): string =>
  digest([
    maker.holder,
    maker.sender,
    maker.conversation,
    aim.server,
    subjectOf(aim.request),
    aim.request.params.arguments,
  ]);

/** Every watch of a config. Only a hub whose face can wake conversations looks. Any hub can list and stop them. */
export class Watches {
  readonly #parts: Parts;
  readonly #rows: WatchStore;
  readonly #watchParts: WatchParts;
  readonly #own = new Map<string, Watch>();
  /** Those that are making their first look. */
  readonly #starting = new Set<WatchRecord>();
  #face?: WatchFace;
  /** The version of the store at which `#own` matched the rows, and the other hubs that had rows then. */
  #matched?: { version: string; others: string[] };

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#rows = new WatchStore(parts.store, parts.cipher, parts.owner);
    this.#watchParts = {
      ...parts,
      shared: new Map(),
      whyForbidden: (record) => this.#whyForbidden(record),
      wake: (record, notice) => this.#face?.wake(record, notice) ?? Promise.reject(new Error("Nothing can wake it.")),
      save: (record) => parts.store.write(() => this.#save(record)),
    };
    parts.inbox.changes.listen(() => this.#review());
  }

  /** Oldest first, each with why its last look failed, where this hub knows. */
  get all(): (WatchRecord & { problem?: string })[] {
    return this.#rows.heads().flatMap(({ id }) => {
      const own = this.#own.get(id);
      const record = own ? { ...own.record, problem: own.problem } : this.#rows.read(id);
      return record && record.state !== "ended" ? record : [];
    });
  }

  serve(face: WatchFace): void {
    this.#face = face;
    this.#review();
  }

  /**
   * `call` is the request that each look makes: `resources/read`, or `tools/call`. Resolves after the first look, unless
   * the owner has to approve. It takes the place of the conversation's earlier watch on the same thing, and tells what
   * that one had yet to. The record that it resolves to has what the first look saw.
   */
  async start(call: RoutedCall, { everyMs, note }: Pick<WatchRecord, "everyMs" | "note">): Promise<WatchRecord> {
    const { store, inbox } = this.#parts;
    const record = await this.#recordFor(call, everyMs, note);
    const [key, account] = [keyOf(record), accountOf(record)];
    const mine = [...this.#own.values().map((each) => each.record), ...this.#starting].filter(
      (each) => accountOf(each) === account && each.state !== "ended",
    );
    if (mine.filter((each) => keyOf(each) !== key).length >= LIMITS.watches)
      throw new Fault(
        "limit",
        `There are ${LIMITS.watches} watches of this sender already, which is the limit. Stop one first.`,
      );
    const watch = new Watch(this.#watchParts, record, call.caller.session);
    let seen: WatchRecord["baseline"];
    this.#starting.add(record);
    try {
      const first = record.state === "active" && (await watch.lookFirst());
      // To wait for something to appear is a fair use.
      if (first && !("error" in first && first.error.code === CODE.resourceNotFound)) resultOf(first);
      seen = record.baseline;
      await store.write(() => {
        for (const { record: old } of this.#own.values()) {
          if (accountOf(old) !== account || keyOf(old) !== key || old.state === "ended") continue;
          record.notices = [...old.notices];
          if (old.state === "active") record.baseline = old.baseline ?? seen;
          this.#remove(old.id);
        }
        this.#rows.add(record);
        if (record.state === "held") inbox.post(itemFor(record, call.server));
        this.#own.set(record.id, watch);
      });
    } catch (error) {
      watch.close();
      this.#own.delete(record.id);
      throw error;
    } finally {
      this.#starting.delete(record);
    }
    watch.start(record.baseline?.digest === seen?.digest ? watch.everyMs : LIMITS.watchWaitMs.change);
    return { ...record, baseline: seen };
  }

  /** Its conversation is not woken: whoever stops it knows. */
  stop(id: string): Promise<void> {
    return this.#parts.store.write(() => this.#remove(id));
  }

  /** For a watch whose conversation can no longer be woken. The owner is told in its place. */
  abandon(id: string, why: string): Promise<void> {
    const { store, inbox } = this.#parts;
    return store.write(() => {
      const record = this.#rows.read(id);
      this.#remove(id);
      if (record) inbox.post(endItemFor(record, why));
    });
  }

  /** Ends those that policy no longer allows. */
  check(): void {
    for (const watch of this.#own.values()) watch.check();
  }

  close(): void {
    this.#face = this.#matched = undefined;
    for (const watch of this.#own.values()) watch.close();
    this.#own.clear();
  }

  async #recordFor(call: RoutedCall, everyMs: number | undefined, note: string): Promise<WatchRecord> {
    const { store, discovery } = this.#parts;
    const { server, caller } = call;
    const origin = this.#face && caller.origin?.();
    if (!origin) throw new Fault("usage", "This conversation cannot be woken, so it cannot have a watch.");
    const { least } = LIMITS.watchEveryMs;
    if (everyMs !== undefined && !(everyMs >= least && everyMs <= LIMITS.watchMs))
      throw new Fault(
        "usage",
        `A watch looks at most every ${least / 1000} seconds, and at least once before it expires.`,
      );
    await discovery.settleFor(caller.sender, [server]);
    const offer = server.catalog.offerFor(caller.session);
    const target = Promise.try(() => targetIn(offer, call) ?? Promise.reject(notFound(offer, call)));
    const { request, tool } = await target.catch((error) => Promise.reject(server.health.faultFor(error)));
    const [maker, createdAt] = [makerOf(caller), Date.now()];
    return {
      ...{ id: newId(), createdAt, expiresAt: createdAt + LIMITS.watchMs, maker, origin, everyMs, note, notices: [] },
      state: !tool || isFreeToPoll(store, server, maker, tool) ? "active" : "held",
      aim: { server: server.name, place: server.place, request, tool },
      subscribes: !tool && server.catalog.of(caller.sender)?.capabilities.resources?.subscribe === true,
    };
  }

  /** Follows the store: watches that were stopped, answered or left by another hub, and those that have expired. */
  #review(): void {
    if (!this.#face) return;
    this.#parts.store.tryRead(() => {
      this.#matchRows();
      const now = Date.now();
      for (const watch of this.#own.values()) {
        if (now > watch.record.expiresAt) watch.end(`it has expired, after ${LIMITS.watchMs / 86_400_000} days`);
        else if (watch.record.state === "held") this.#takeAnswer(watch);
      }
    });
  }

  /** It reads the rows only if one was removed here, another process has written, or another hub has gone. */
  #matchRows(): void {
    const { store, owner } = this.#parts;
    const version = store.version();
    if (this.#matched?.version === version && !this.#matched.others.some((each) => owner.hasGone(each))) return;
    this.#matched = undefined;
    for (const each of this.#rows.others()) if (owner.hasGone(each)) this.#rows.takeOver(each);
    const ids = new Set(this.#rows.heads().flatMap((head) => (owner.is(head.owner) ? head.id : [])));
    for (const [id, watch] of this.#own) {
      if (ids.delete(id)) continue;
      watch.close();
      this.#own.delete(id);
    }
    const records = [...ids].flatMap((id) => this.#rows.read(id) ?? []);
    for (const [at, record] of records.entries()) {
      const watch = new Watch(this.#watchParts, record);
      this.#own.set(record.id, watch);
      watch.start(at * STAGGER_MS);
    }
    // A row that does not open may do so once its key is back.
    if (records.length === ids.size) this.#matched = { version, others: this.#rows.others() };
  }

  #takeAnswer(watch: Watch): void {
    const { inbox, servers } = this.#parts;
    const { id, aim, maker } = watch.record;
    const item = inbox.get(id);
    const server = servers.find(aim.server);
    if ((item?.status === "open" && !inbox.hasExpired(item)) || !watch.check() || !server) return;
    if (item?.answer && agrees(item.answer)) watch.approve(grantFor(server, maker, aim.tool).definition);
    else watch.end(item?.answer ? "the owner did not allow it" : "the owner did not answer in time");
  }

  #whyForbidden(record: WatchRecord): string | undefined {
    const { maker, aim, approved, state } = record;
    // A new key or address is no reason to stop, unless the owner's approval was for the old one.
    const place = approved || state === "held" ? aim.place : (this.#parts.servers.find(aim.server)?.place ?? "");
    const fault = whyWithdrawn(this.#parts, { maker, aim: { ...aim, place } });
    if (fault && fault.kind !== "not-found") return fault.message.replace(/^[^:]*: |\.$/g, "");
    return fault || this.#face?.allows(record) === false ? "policy no longer allows what it watches" : undefined;
  }

  /** It needs a transaction. */
  #save(record: WatchRecord): void {
    const { id, state, notices } = record;
    if (!this.#own.has(id)) return;
    if (state !== "held")
      this.#parts.inbox.close(id, state === "ended" ? `${notices.at(-1)?.words}` : "The watch has begun.");
    if (state === "ended" && notices.length === 0) this.#remove(id);
    else this.#rows.update(record);
  }

  /** It needs a transaction. */
  #remove(id: string): void {
    this.#rows.remove(id);
    this.#matched = undefined;
    this.#parts.inbox.close(id, "The watch was stopped.");
    this.#parts.inbox.changes.announce();
  }
}

function itemFor({ id, aim, maker, everyMs = LIMITS.watchEveryMs.usual }: WatchRecord, server: Server): ItemDraft {
  const { name } = aim.tool as Tool;
  const args = server.config.secrets.redactResult(aim.request.params.arguments);
  const days = LIMITS.watchMs / 86_400_000;
  const message = `Allow the tool ${asShown(name)} to run every ${everyMs / 1000} seconds for ${days} days, with these arguments?\n${asShown(args)}`;
  const about = { server: server.name, subject: name, arguments: args, caller: maker.label, topic: maker.holder };
  return { ...about, id, kind: "watch", params: decisionForm(message, WATCH) };
}

function endItemFor({ id, aim, maker }: WatchRecord, why: string): ItemDraft {
  const about = { server: aim.server, subject: subjectOf(aim.request).name, caller: maker.label, topic: `watch ${id}` };
  const ending = `It has ended, since ${why}.`;
  return { ...about, id: newId(), kind: "watch-end", status: "closed", params: { message: "" }, ending };
}
