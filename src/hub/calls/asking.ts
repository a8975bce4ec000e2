import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { subjectOf } from "../../protocol/call-request.ts";
import { checkContent } from "../../protocol/forms.ts";
import { DECISIONS } from "../../protocol/inbox-item.ts";
import { type Elicitation, type ElicitResult, parseElicitResult } from "../../protocol/input-request.ts";
import { saveGrant } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";
import { Deadline } from "../../time.ts";
import type { Servers } from "../catalog/servers.ts";
import type { Call } from "./call.ts";
import type { Inbox, ItemDraft, StoredItem } from "./inbox.ts";
import type { Aim } from "./record.ts";

/** What a call has to ask, less what follows from the call itself. */
export interface Enquiry extends Pick<ItemDraft, "kind" | "grant" | "warning"> {
  params: Elicitation;
  /** A 2026 server's name for it. */
  key?: string;
  /** The caller's own person must not answer it. */
  ownerOnly?: boolean;
}

/** The answer to an item that nobody answered in time, or that was taken away. */
export const UNANSWERED: ElicitResult = { action: "cancel" };

/** Answers of a client that do not fit the form, after which it is given up. */
const TRIES = 3;

/** Puts what a call has to ask to a person: to its caller in place, or to the owner through the inbox. */
export class Asking {
  readonly #store: Store;
  readonly #inbox: Inbox;
  readonly #servers: Servers;
  /** By call, the items from before a restart, for when its server asks the same again. */
  readonly #earlier = new WeakMap<Call, StoredItem[]>();
  /** By task, the answers that it waits for. */
  readonly #open = new WeakMap<Call, Map<string, Promise<ElicitResult>>>();

  constructor(store: Store, inbox: Inbox, servers: Servers) {
    this.#store = store;
    this.#inbox = inbox;
    this.#servers = servers;
  }

  static isInPlace({ caller }: Call, { params, ownerOnly }: Pick<Enquiry, "params" | "ownerOnly">): boolean {
    return !ownerOnly && !!caller.ask && !!caller.can?.elicitation?.[params.mode === "url" ? "url" : "form"];
  }

  /** `signal` fires when the answer is no longer wanted. */
  async ask(call: Call, state: "held" | "asking", enquiry: Enquiry, signal: AbortSignal): Promise<ElicitResult> {
    if (!call.isTask) return this.#ask(call, state, enquiry, signal);
    // A task asks again when the stream of its question has dropped. One answer serves both.
    const open = this.#open.get(call) ?? new Map<string, Promise<ElicitResult>>();
    const same = digest([enquiry.key, enquiry.params.message, enquiry.params.requestedSchema]);
    const shared = open.has(same) ? await open.get(same) : UNANSWERED;
    if (shared !== UNANSWERED) return shared as ElicitResult;
    const answer = this.#ask(call, state, enquiry, signal).finally(() => open.delete(same));
    this.#open.set(call, open.set(same, answer));
    return answer;
  }

  async #ask(call: Call, state: "held" | "asking", enquiry: Enquiry, signal: AbortSignal): Promise<ElicitResult> {
    call.startWaiting(state);
    try {
      const earlier = this.#earlier.get(call) ?? [];
      const at = earlier.findIndex(({ fingerprint }) => fingerprint === fingerprintOf(enquiry));
      if (at !== -1) return earlier.splice(at, 1)[0]?.answer ?? UNANSWERED;
      const inPlace = Asking.isInPlace(call, enquiry) ? await this.#askInPlace(call, enquiry, signal) : undefined;
      if (inPlace) return inPlace;
      if (!call.caller.watchesInbox) call.makeCollectable();
      return await this.#awaitItem(call, await this.#post(call, enquiry, !!call.caller.watchesInbox), signal);
    } finally {
      call.stopWaiting();
    }
  }

  /** Waits for the items that a call had when its hub stopped. Resolves to their answers. */
  async resume(call: Call, state: "held" | "asking", warning?: string): Promise<ElicitResult[]> {
    const ids = call.record.waitsFor;
    call.startWaiting(state);
    try {
      const isThere = call.record.collectable && !ids.some((id) => this.#inbox.get(id)?.inPlace);
      if (warning || !isThere) await this.#moveToInbox(call, ids, warning);
      const answers = await Promise.all(ids.map((id) => this.#awaitItem(call, id, call.signal)));
      if (state === "asking")
        this.#earlier.set(
          call,
          ids.flatMap((id) => this.#inbox.get(id) ?? []),
        );
      return answers;
    } finally {
      call.stopWaiting();
    }
  }

  /** Tells the owner something about a call that waits. */
  warn(call: Call, warning: string): void {
    this.#store.writeSoon(`warning ${call.record.id}`, () => {
      for (const id of call.record.waitsFor)
        this.#inbox.change(id, ({ status }) => (status === "open" ? { warning } : undefined));
    });
  }

  /** Resolves to nothing if the question could not be put. */
  async #askInPlace(call: Call, enquiry: Enquiry, signal: AbortSignal): Promise<ElicitResult | undefined> {
    const { origin, guest } = call.caller;
    // A conversation outlasts a restart, so what it waits for is stored. It can be asked without that, too.
    const id = origin && !guest ? await this.#post(call, enquiry, true).catch(() => undefined) : undefined;
    if (origin && guest) await call.store().catch(() => {});
    if (!id) {
      const answer = await this.#askCaller(call, enquiry, signal);
      if (enquiry.grant && answer?.content?.decision === DECISIONS.always) saveGrant(this.#store, enquiry.grant);
      return answer;
    }
    const settled = new AbortController();
    const wanted = AbortSignal.any([signal, settled.signal]);
    const forward = async (answer: ElicitResult | undefined): Promise<unknown> => {
      if (wanted.aborted) return undefined;
      // Nobody has said no, so it goes on waiting.
      if (!answer || answer === UNANSWERED) return this.#moveToInbox(call, [id]).then(() => call.startPatience());
      return this.#inbox.answer(id, answer, "where it was asked");
    };
    this.#askCaller(call, enquiry, wanted)
      .then(forward)
      .catch(() => forward(undefined))
      .catch(() => {});
    return this.#awaitItem(call, id, signal, true).finally(() => settled.abort());
  }

  async #askCaller(call: Call, { params, key }: Enquiry, signal: AbortSignal): Promise<ElicitResult | undefined> {
    const patience = new AbortController();
    const deadline = new Deadline(LIMITS.questionMs, () => patience.abort());
    const common = { server: `${call.record.aim?.server}`, key, signal: AbortSignal.any([signal, patience.signal]) };
    try {
      for (let [tries, message] = [0, params.message]; tries < TRIES; tries++) {
        const given = await call.caller.ask?.({
          ...common,
          method: "elicitation/create",
          params: { ...params, message },
        });
        if (common.signal.aborted) break;
        const answer = given && parseElicitResult(given);
        if (answer?.action !== "accept" || params.mode === "url") return answer;
        const { content, problem } = checkContent(params, answer.content);
        if (!problem) return { ...answer, content };
        message = `${params.message}\n\nThat did not fit. ${problem}`;
      }
      return UNANSWERED;
    } catch (error) {
      if (common.signal.aborted) return UNANSWERED;
      throw error;
    } finally {
      deadline.clear();
    }
  }

  #post(call: Call, enquiry: Enquiry, inPlace: boolean): Promise<string> {
    const { kind, params, grant, warning } = enquiry;
    const { maker, items } = call.record;
    const { server, request } = call.record.aim as Aim;
    if (JSON.stringify([request.params, params]).length > LIMITS.heldBytes) {
      throw new Fault("limit", `it needs the owner, and over ${LIMITS.heldBytes >> 20} MiB cannot wait for them.`);
    }
    const args = this.#servers.find(server)?.config.secrets.redactResult(request.params.arguments);
    const about = {
      server,
      subject: subjectOf(request).name,
      arguments: args,
      caller: maker.label,
      topic: maker.holder,
    };
    const [before, pending] = [[...items], new Set(call.record.checkpoint ? call.record.waitsFor : [])];
    return call.addItem((id) => {
      this.#inbox.post({
        ...about,
        id,
        call: call.record.id,
        kind,
        params,
        grant,
        warning,
        inPlace,
        fingerprint: fingerprintOf(enquiry),
      });
      const ending =
        kind === "rerun" ? `The server stopped waiting. See ${id}.` : `The call needs another answer, to ${id}.`;
      const isOver = (each: string): boolean => kind === "rerun" || this.#inbox.get(each)?.status === "answered";
      for (const earlier of before) if (!pending.has(earlier) && isOver(earlier)) this.#inbox.close(earlier, ending);
    });
  }

  #moveToInbox(call: Call, ids: string[], warning?: string): Promise<void> {
    call.makeCollectable();
    return call.store(() => {
      for (const id of ids) {
        this.#inbox.change(id, (item) =>
          item.status === "open" ? { inPlace: false, warning: warning ?? item.warning } : undefined,
        );
      }
    });
  }

  async #awaitItem(
    call: Call,
    id: string,
    signal: AbortSignal,
    inPlace = call.caller.watchesInbox,
  ): Promise<ElicitResult> {
    if (!inPlace) call.startPatience();
    const answer = (await this.#inbox.settled(id, signal))?.answer;
    if (answer) await call.passOn(id);
    return answer ?? UNANSWERED;
  }
}

function fingerprintOf({ key, params }: Enquiry): string {
  return digest([key ?? params.message]);
}
