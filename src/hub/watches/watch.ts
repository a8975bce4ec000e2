import { messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import { backoff, FOREVER_MS } from "../../time.ts";
import { newId } from "../calls/call.ts";
import { type Outcome, outcomeOf } from "../calls/record.ts";
import { WAKE_RETRY_MS } from "../calls/retries.ts";
import type { Session } from "../session.ts";
import { Looker, type LookerParts } from "./looker.ts";
import type { Notice, WatchRecord } from "./record.ts";
import { differenceOf, type Snapshot, snapshotOf } from "./snapshot.ts";

export interface WatchParts extends LookerParts {
  log: Log;
  /** Why it may no longer look, if so. */
  whyForbidden(record: WatchRecord): string | undefined;
  wake(record: WatchRecord, notice: Notice): Promise<void>;
  /** Writes its record, or removes one that has nothing left to do. */
  save(record: WatchRecord): Promise<void>;
}

/** Changes that a server announces count as in a row while they come within this time of each other. */
const IN_A_ROW_MS = 60_000;
/** Failed looks in a row, and for how long, after which its conversation is told. */
const BLIND = { looks: 3, ms: 60 * 60_000 };

/**
 * One watch at work. A change is told once two looks in a row agree, so a burst is one notice. What was last told is
 * stored with that notice, so a change during a restart is told once, and one that is undone in time is not told at all.
 */
export class Watch {
  readonly record: WatchRecord;
  readonly #parts: WatchParts;
  readonly #looker: Looker;
  #timer?: NodeJS.Timeout;
  #dueAt = Infinity;
  #looking = false;
  /** A notice came while it was looking. */
  #stale = false;
  /** What it saw last, while that differs from what it told. */
  #unsettled?: Snapshot;
  #changes = { count: 0, at: 0 };
  #failures = { count: 0, since: 0, told: false };
  #telling = false;
  #retry?: NodeJS.Timeout;
  #closed = false;

  constructor(parts: WatchParts, record: WatchRecord, session?: Session) {
    this.record = record;
    this.#parts = parts;
    this.#looker = new Looker(parts, record, () => this.#onNotice(), session);
  }

  get everyMs(): number {
    return this.record.everyMs ?? (this.#looker.subscribed ? LIMITS.watchWaitMs.silence : LIMITS.watchEveryMs.usual);
  }

  /** Why its last look failed, if it did. */
  problem?: string;

  /** The first look of a new watch, which its agent waits for. */
  async lookFirst(): Promise<Outcome> {
    this.#looking = true;
    const outcome = await this.#looker.look().catch(outcomeOf);
    this.#looking = false;
    if (!("fault" in outcome)) this.record.baseline = snapshotOf(outcome);
    return outcome;
  }

  /** Looks in `ms`, and tells what it has yet to. */
  start(ms: number): void {
    const { lookedAt = -Infinity } = this.record;
    this.#lookIn(this.#stale ? LIMITS.watchWaitMs.notice : Math.max(ms, lookedAt + this.everyMs - Date.now()));
    void this.#tell();
  }

  approve(approved: string): void {
    Object.assign(this.record, { state: "active", approved });
    this.#save();
    this.start(0);
  }

  /** Its conversation is told why. What it had yet to tell is dropped with `forgets`. */
  end(why: string, forgets = false): void {
    if (this.record.state === "ended") return;
    if (forgets) this.record.notices.splice(this.#telling ? 1 : 0);
    this.#halt("ended", { words: `The watch has ended: ${why}.` });
  }

  /** Ends it if policy no longer allows it. */
  check(): boolean {
    const why = this.record.state === "ended" ? undefined : this.#parts.whyForbidden(this.record);
    if (why) this.end(why, true);
    return !why;
  }

  /** Leaves its record as it is. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
    clearTimeout(this.#retry);
    this.#looker.release();
  }

  get #isActive(): boolean {
    return !this.#closed && this.record.state === "active";
  }

  #onNotice(): void {
    if (this.#looking) this.#stale = true;
    else if (!this.#unsettled && this.#failures.count === 0) this.#lookIn(LIMITS.watchWaitMs.notice);
  }

  /** A look that is due sooner stands. */
  #lookIn(ms: number): void {
    if (!this.#isActive || performance.now() + ms >= this.#dueAt) return;
    clearTimeout(this.#timer);
    this.#dueAt = performance.now() + ms;
    this.#timer = setTimeout(() => this.#look(), Math.min(ms, FOREVER_MS)).unref();
  }

  async #look(): Promise<void> {
    this.#dueAt = Infinity;
    if (this.#looking || !this.check()) return;
    [this.#looking, this.#stale] = [true, false];
    if (this.record.approved) this.record.lookedAt = Date.now();
    const saved = this.record.approved ? this.#parts.save(this.record) : Promise.resolve();
    const outcome = await saved.then(() => (this.#isActive ? this.#looker.look() : Promise.reject())).catch(outcomeOf);
    this.#looking = false;
    if (!this.#isActive) return this.#looker.release();
    if ("fault" in outcome && outcome.fault.kind === "denied")
      return this.end(outcome.fault.message.replace(/\.$/, ""));
    const ms = "fault" in outcome ? this.#failed(outcome.fault.message) : this.#saw(snapshotOf(outcome));
    if (!this.record.subscribes && ms >= LIMITS.watchEveryMs.usual) this.#looker.rest();
    this.#lookIn(ms);
  }

  /** A crash or a lost session is no change. Returns when to look next. */
  #failed(problem: string): number {
    const failures = this.#failures;
    this.problem = problem;
    if (failures.count++ === 0) failures.since = Date.now();
    if (!failures.told && failures.count >= BLIND.looks && Date.now() - failures.since >= BLIND.ms) {
      failures.told = true;
      this.#add({ words: "The watch has not been able to look for over an hour. It keeps trying.", quoted: problem });
    }
    if (this.record.approved) return this.everyMs;
    const soonest = this.record.subscribes ? LIMITS.restartMs.first : this.#leastMs;
    return Math.min(this.everyMs, backoff({ first: soonest, longest: LIMITS.watchEveryMs.usual }, failures.count));
  }

  /** A tool that needed the owner's approval runs no more often than they were told. */
  get #leastMs(): number {
    return this.record.approved ? this.everyMs : LIMITS.watchEveryMs.least;
  }

  /** Returns when to look next. */
  #saw(seen: Snapshot): number {
    const { record } = this;
    const { baseline } = record;
    const previous = this.#unsettled ?? baseline;
    const usual = this.#stale ? LIMITS.watchWaitMs.notice : this.everyMs;
    this.problem = undefined;
    this.#failures = { count: 0, since: 0, told: false };
    if (!baseline || !previous) {
      record.baseline = seen;
      this.#save();
      return usual;
    }
    if (seen.digest !== previous.digest) return this.#changed(baseline, seen);
    if (!this.#unsettled && !this.#looker.subscribed) this.#changes.count = 0;
    // Changes that come while its conversation is being woken are told together afterwards.
    if (seen.digest !== baseline.digest && record.notices.length > 0) return this.#leastMs;
    this.#unsettled = undefined;
    if (seen.digest !== baseline.digest) this.#add(this.#change(baseline, seen, "What it watches has changed."));
    return usual;
  }

  #changed(baseline: Snapshot, seen: Snapshot): number {
    const isFirst = !this.#unsettled;
    const isInARow = !this.#looker.subscribed || performance.now() - this.#changes.at < IN_A_ROW_MS;
    this.#changes = { count: isInARow ? this.#changes.count + 1 : 1, at: performance.now() };
    this.#unsettled = seen;
    if (this.#changes.count >= LIMITS.watchChanges) {
      const words = `The watch is paused: what it watches has changed ${LIMITS.watchChanges} times in a row. To go on, start it again, on something steadier or less often.`;
      this.#halt("paused", this.#change(baseline, seen, words));
    } else if (this.record.approved) return this.#saw(seen);
    return isFirst ? LIMITS.watchWaitMs.change : this.#leastMs;
  }

  #change(baseline: Snapshot, seen: Snapshot, words: string): Omit<Notice, "id"> {
    Object.assign(this.record, { baseline: seen, changedAt: Date.now() });
    return { words, quoted: differenceOf(baseline, seen) };
  }

  #halt(state: "paused" | "ended", notice: Omit<Notice, "id">): void {
    this.record.state = state;
    clearTimeout(this.#timer);
    this.#looker.release();
    this.#add(notice);
  }

  #add(notice: Omit<Notice, "id">): void {
    this.record.notices.push({ ...notice, id: `${this.record.id}-${newId()}` });
    if (this.#telling) this.#save();
    else void this.#tell();
  }

  #save(): void {
    this.#parts.save(this.record).catch((error) => this.#parts.log.warn(messageOf(error)));
  }

  async #tell(failures = 0): Promise<void> {
    const { record } = this;
    const { save, wake, log } = this.#parts;
    if (this.#telling || record.notices.length === 0) return;
    clearTimeout(this.#retry);
    this.check();
    if (this.#telling) return;
    this.#telling = true;
    try {
      await save(record);
      for (let [notice] = record.notices; notice && !this.#closed; [notice] = record.notices) {
        await wake(record, notice);
        record.notices.shift();
        await save(record);
      }
    } catch (error) {
      if (this.#closed) return;
      log.warn(`Watch ${record.id} has not reached its conversation yet: ${messageOf(error)}`);
      this.#retry = setTimeout(() => this.#tell(failures + 1), backoff(WAKE_RETRY_MS, failures + 1)).unref();
    } finally {
      this.#telling = false;
    }
  }
}
