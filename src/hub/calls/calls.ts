import type { LiveConfig } from "../../config/live-config.ts";
import { Fault } from "../../errors.ts";
import { InFlight } from "../../in-flight.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import { Quota } from "../../quota.ts";
import type { Cipher } from "../../store/cipher.ts";
import type { Journal } from "../../store/journal.ts";
import type { RowOwner } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import { accountableFor, type Caller, type Model } from "../caller.ts";
import { BARE } from "../catalog/naming.ts";
import type { Servers } from "../catalog/servers.ts";
import type { Pool } from "../pool/pool.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import type { Site } from "../site.ts";
import { aimCall } from "./aim.ts";
import { Asking } from "./asking.ts";
import { Call, type CallContext, newId } from "./call.ts";
import { CallList, cancelledOnRequest } from "./call-list.ts";
import { CallPath, type PathParts } from "./call-path.ts";
import { type CallHead, CallStore } from "./call-store.ts";
import { recordInHistory } from "./history.ts";
import { IdenticalCalls } from "./identical.ts";
import type { Inbox } from "./inbox.ts";
import type { Incidents } from "./incidents.ts";
import { Outcomes, type Waker, type WhenIdle } from "./outcomes.ts";
import { type CallRecord, hasEnded, type Outcome, outcomeOf, summaryOf } from "./record.ts";
import type { CallResult, RoutedCall } from "./routed-call.ts";
import { targetIn } from "./target.ts";
import { unfinishedOutcome } from "./unfinished.ts";
import { isRemoved, whyRevoked, whyWithdrawn, withdrawn } from "./withdrawal.ts";

interface Parts {
  config: LiveConfig;
  store: Store;
  cipher: Cipher;
  owner: RowOwner;
  journal: Journal;
  log: Log;
  site: Site;
  servers: Servers;
  sessions: Sessions;
  pool: Pool;
  inbox: Inbox;
  incidents: Incidents;
}

/** What a face does for the calls of its conversations that outlast their turn, or the hub. */
export interface Conversations {
  wake: Waker;
  whenIdle?: WhenIdle;
  /** For a call that is taken up after a restart. */
  model?: Model;
  /** Whether the face's own policy still lets a held call's maker have its tool. */
  allows?(record: CallRecord): boolean;
  /** Hears each time that a call with an `origin` reports progress, and when such a call ends. */
  showProgress?(record: CallRecord): void;
}

/** Finds what a request is for. It may have the result itself. */
export type Router = () => RoutedCall | CallResult | Promise<RoutedCall | CallResult>;

/** The kind of a hub that runs one command. */
const FLEETING = "shell";

/** Every call of a hub: those that it begins, and those that it takes up from a hub that has gone. */
export class Calls {
  readonly list: CallList;
  readonly #parts: Parts;
  readonly #rows: CallStore;
  readonly #outcomes: Outcomes;
  readonly #identical: IdenticalCalls;
  readonly #context: CallContext;
  readonly #pathParts: PathParts;
  readonly #live = new InFlight<Call>();
  readonly #quota = new Quota(LIMITS.callsInFlight);
  #conversations?: Conversations;
  #sweeper?: NodeJS.Timeout;
  #closed = false;

  constructor(parts: Parts) {
    const { store, cipher, owner, inbox, servers, sessions, pool, log } = parts;
    const rows = new CallStore(store, cipher, owner);
    const outcomes = new Outcomes({ store, rows, inbox, log });
    this.#parts = parts;
    this.#rows = rows;
    this.#outcomes = outcomes;
    this.#context = {
      hubKind: FLEETING,
      patienceMs: 0,
      save: (call, alongside) => store.write(() => this.#save(call, alongside)),
      unfinished: (record) => unfinishedOutcome(record, parts.site.address?.url),
      showProgress: (record) => this.#conversations?.showProgress?.(record),
    };
    this.list = new CallList({ store, rows, inbox, outcomes, live: this.#live });
    this.#identical = new IdenticalCalls({ store, rows, inbox, outcomes, context: this.#context, live: this.#live });
    this.#pathParts = {
      ...{ paths: parts.config.paths, store, servers, sessions, pool },
      asking: new Asking(store, inbox, servers),
      stays: () => this.#context.hubKind !== FLEETING,
      isClosed: () => this.#closed,
      checkStillWanted: (record) => {
        const reason = this.#whyWithdrawn(record);
        if (reason) throw reason;
      },
      join: (call) => this.#identical.join(call, true),
    };
  }

  start(caller: Caller, router: Router): Call {
    const call = new Call(caller, this.#context);
    void this.#see(call, router);
    return call;
  }

  /** For a hub that stays up. From here on, calls can wait for the owner in it, and it takes up those that others left. */
  stay(hubKind: string): void {
    const { inbox, incidents } = this.#parts;
    Object.assign(this.#context, { hubKind, patienceMs: LIMITS.answerWaitMs });
    incidents.start();
    inbox.changes.listen(() => this.review());
    inbox.changes.watch();
    this.#sweeper = setInterval(() => this.#sweep(), LIMITS.sweepMs).unref();
    this.#sweep();
  }

  serve(conversations: Conversations | undefined): void {
    this.#conversations = conversations;
    this.#outcomes.wakeWith(conversations?.wake, conversations?.whenIdle);
  }

  /** Ends the calls that may no longer run, and wakes conversations. It takes up the calls of hubs that have gone. */
  review(): void {
    if (this.#closed) return;
    this.#parts.store.tryRead(() => {
      const own = new Map(
        this.#live
          .values()
          .filter(({ stored }) => stored)
          .map((call) => [call.record.id, call]),
      );
      for (const call of this.#live) {
        const { state } = call.record;
        const reason =
          state === "running"
            ? call.stored && whyRevoked(this.#parts, call.record)
            : this.#whyWithdrawn(call.record, state === "held");
        if (reason) call.cancel(reason);
      }
      const gone = new Map<string, boolean>();
      const isLeft = ({ owner }: CallHead): boolean =>
        gone.getOrInsertComputed(owner, () => this.#rows.owner.hasGone(owner));
      const left: CallHead[] = [];
      for (const head of this.#rows.due()) {
        if (head.cancelled) own.get(head.id)?.cancel(cancelledOnRequest());
        if (own.has(head.id)) continue;
        if (hasEnded(head.state)) this.#outcomes.wake(head.id);
        else if (isLeft(head)) left.push(head);
      }
      this.#adoptIf(left, (record, head) => !!head.cancelled || this.#isOurs(record));
    });
  }

  /** Has this hub see an answered call through, if its own has gone. False if no hub will for now. */
  adopt(id: string): boolean {
    const head = this.#rows.head(id);
    const reaches = ({ aim }: CallRecord): boolean => this.#parts.servers.find(`${aim?.server}`)?.place === aim?.place;
    return !head || !this.#rows.owner.hasGone(head.owner) || this.#adoptIf([head], reaches);
  }

  endSession(session: Session): void {
    for (const call of this.#live) if (call.attached && call.caller.session === session) call.leave();
  }

  /** Stored calls stay as they are, for the next hub. Nothing is sent from here on. */
  close(): void {
    this.#closed = true;
    clearInterval(this.#sweeper);
    this.#outcomes.wakeWith(undefined);
    this.#parts.inbox.changes.close();
  }

  /** Follows `close`, once every connection has ended: to cancel a call before that would end its task, too. */
  release(): void {
    for (const call of this.#live) call.cancel(new Fault("unreachable", "Clawspan is stopping."));
  }

  async #see(call: Call, router: Router): Promise<void> {
    const { journal, config, incidents } = this.#parts;
    const startedAt = performance.now();
    const accountable = accountableFor(call.caller);
    let route: RoutedCall | undefined;
    let path: CallPath | undefined;
    let outcome: Outcome | undefined;
    const hasRoom = this.#quota.hasRoomFor(accountable);
    const release = this.#quota.take(accountable);
    const key = this.#live.add(call);
    try {
      const found = router();
      const routed = found instanceof Promise ? await found : found;
      if ("result" in routed) outcome = routed;
      else {
        route = routed;
        if (this.#closed) throw route.server.health.faultFor(new Fault("unreachable", "Clawspan is stopping."));
        if (!hasRoom) throw route.server.health.faultFor(tooMany(this.#quota.heldBy(accountable) - 1));
        if (!call.resumed && !call.caller.look && this.#identical.mayExist(call.record.maker.holder, route.server.name))
          outcome = await this.#join(call, route);
        path = outcome ? undefined : new CallPath(this.#pathParts, call, route);
        outcome ??= (await path?.run()) as Outcome;
      }
    } catch (error) {
      outcome = outcomeOf(error);
    }
    release();
    this.#identical.ended(call);
    call.end(outcome, path?.replaceable ?? !call.record.sentAt);
    if (call.stored || call.record.approved) this.#keepOutcome(call, () => this.#live.take(key));
    else this.#live.take(key);
    if (!route || !path || this.#closed) return;
    if (!call.caller.look)
      recordInHistory(
        journal,
        path.server,
        route.request,
        call.record,
        performance.now() - startedAt,
        config.current.recordPayloads,
      );
    const fault = "fault" in outcome && path.replaceable && outcome.fault;
    if (fault && ["unreachable", "unauthorized", "limit"].includes(fault.kind) && !call.caller.isCommand) {
      incidents.callFailed(path.server, call.record, new Fault(fault.kind, fault.message));
    }
  }

  /** It goes by the stored catalog, so that an outcome can be collected with no server running. */
  async #join(call: Call, route: RoutedCall): Promise<Outcome | undefined> {
    const { server } = route;
    const target = targetIn(server.catalog.offerFor(route.caller.session), route);
    if (!target) return undefined;
    try {
      await aimCall(call, server, target);
    } catch {
      // The call's path tells of a file that cannot be had.
      return undefined;
    }
    // A hub that runs one command looks at what it finds only now.
    if (!this.#pathParts.stays()) this.review();
    return this.#identical.join(call, false);
  }

  #save(call: Call, alongside?: () => void): void {
    if (this.#closed) throw new Fault("unreachable", "Clawspan is stopping.");
    if (!call.record.outcome || call.record.task) this.#rows.write(call.record);
    alongside?.();
    this.#parts.inbox.changes.announce();
  }

  #keepOutcome(call: Call, forget: () => void): void {
    const { store, inbox } = this.#parts;
    const work = (): void => {
      const { id, items, approved, origin, replaceable, task, aim } = call.record;
      // Another try may find its files changed, and is then a new call.
      const unspent = approved && !aim?.files ? " It is still allowed once, and runs if its caller tries again." : "";
      // Its caller is there to hear it, or would learn nothing that another try will not tell.
      const needless = !approved && !task && (call.attached || (replaceable && !origin));
      if (needless) this.#rows.remove(id);
      else this.#rows.write({ ...call.record, id: id || newId(), told: call.attached ? "yes" : undefined });
      if (task) this.#rows.removeOldTasks();
      for (const item of items) inbox.close(item, summaryOf(call.record) + unspent);
      inbox.changes.announce();
    };
    // What ends because the hub does is the next hub's to tell. A true result is kept all the same.
    if (this.#closed && "fault" in (call.record.outcome as Outcome)) forget();
    else store.writeSoon(`outcome ${call.record.id || newId()}`, work, forget);
  }

  #whyWithdrawn(record: CallRecord, held = false): Fault | undefined {
    const isDenied = record.state === "held" && record.origin && this.#conversations?.allows?.(record) === false;
    return isDenied
      ? withdrawn("policy no longer lets its caller have this tool")
      : whyWithdrawn(this.#parts, record, held);
  }

  /** Another kind of hub may have other variables, and cannot wake a conversation. */
  #isOurs(record: CallRecord): boolean {
    const { servers, config } = this.#parts;
    const { hubKind, origin, aim, state, checkpoint } = record;
    const stays = this.#pathParts.stays();
    if (!stays) {
      const lost = state !== "held" && !checkpoint;
      if (lost) return hubKind === FLEETING;
      // With other variables, an entry seems to have been repointed.
      const isAlike = hubKind === FLEETING || (!origin && servers.find(`${aim?.server}`)?.place === aim?.place);
      return isRemoved(config.current, `${aim?.server}`) || (isAlike && !!whyWithdrawn(this.#parts, record, true));
    }
    if (origin) return this.#outcomes.wakes;
    return hubKind === this.#context.hubKind || servers.find(`${aim?.server}`)?.place === aim?.place;
  }

  /** For calls whose hub has gone. False if it has taken up none. */
  #adoptIf(heads: CallHead[], isWanted: (record: CallRecord, head: CallHead) => boolean): boolean {
    const { servers, config } = this.#parts;
    // An entry that has a slip in it may be mended.
    const awaitsMending = ({ aim }: CallRecord): boolean =>
      !!aim && !servers.find(aim.server) && !isRemoved(config.current, aim.server);
    const wanted = heads.flatMap((head) => {
      const record = this.#rows.read(head.id);
      return record && isWanted(record, head) && !awaitsMending(record) ? { head, record } : [];
    });
    if (wanted.length === 0) return false;
    const taken = this.#rows.takeOver(wanted.map(({ head }) => head));
    for (const { head, record } of wanted) if (taken.has(head.id)) this.#resume(record, head);
    return taken.size > 0;
  }

  #resume(record: CallRecord, head: CallHead): void {
    const { sessions, servers } = this.#parts;
    const { aim, maker } = record;
    const session = sessions.open(maker.token);
    const call = new Call(
      { ...maker, session, model: record.origin && this.#conversations?.model },
      this.#context,
      record,
    );
    if (head.cancelled) call.cancel(cancelledOnRequest());
    const router: Router = () => {
      if (!aim) throw new Fault("unreachable", "Clawspan stopped before the call was sent.");
      this.#pathParts.checkStillWanted(record);
      return {
        server: servers.get(aim.server),
        request: aim.request,
        naming: BARE,
        settled: true,
        caller: call.caller,
      };
    };
    void this.#see(call, router).finally(() => sessions.end(session));
  }

  #sweep(): void {
    const { store, inbox } = this.#parts;
    const due = store.tryRead(() => Math.min(inbox.nextExpiry, this.#rows.nextExpiry) < Date.now());
    if (due) {
      store.writeSoon("expired", () => {
        this.#rows.removeExpired();
        inbox.removeExpired();
      });
    }
    inbox.changes.announce();
  }
}

function tooMany(count: number): Fault {
  return new Fault("limit", `the call was not sent: this caller has ${count} in flight already, which is its share.`);
}
