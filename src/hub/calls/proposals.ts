import { Fault, messageOf } from "../../errors.ts";
import { digest, type JsonObject } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Log } from "../../log.ts";
import { type InboxItem, PROPOSAL } from "../../protocol/inbox-item.ts";
import type { RowOwner } from "../../store/owner.ts";
import type { Store } from "../../store/store.ts";
import { accountableFor, type Caller } from "../caller.ts";
import { decisionForm } from "./approvals.ts";
import { newId } from "./call.ts";
import type { Inbox, StoredItem } from "./inbox.ts";
import { Retries } from "./retries.ts";

interface Parts {
  store: Store;
  inbox: Inbox;
  owner: RowOwner;
  log: Log;
}

export interface ProposalDraft extends Pick<InboxItem, "server" | "warning" | "missingKeys"> {
  /** All that the owner says yes to. */
  message: string;
  plan: JsonObject;
}

export interface ProposalOutcome extends Pick<InboxItem, "missingKeys"> {
  /** For the owner. */
  ending: string;
  /** For the conversation that proposed it. */
  summary: string;
}

/** Carries out a plan. It may be given one twice, if the hub died in between. */
export type ProposalWorker = (plan: JsonObject, stop: AbortSignal) => Promise<ProposalOutcome>;

/** Resolves once a conversation has heard. It may be given one item twice, if the hub died in between. */
export type ProposalTeller = (item: InboxItem, origin: JsonObject, summary: string) => Promise<void>;

const NOT_ADDED = "Nothing was added.";

/** The servers that wait for the owner's yes. One hub on their config carries each out, and their proposers are told. */
export class Proposals {
  readonly #parts: Parts;
  /** What the topics of this config's proposals begin with. */
  readonly #topicStart: string;
  readonly #running = new Map<string, Promise<void>>();
  readonly #telling = new Retries();
  readonly #closing = new AbortController();
  #worker?: ProposalWorker;
  #teller?: ProposalTeller;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#topicStart = `proposals ${parts.owner.config} `;
  }

  workWith(worker: ProposalWorker): void {
    this.#worker = worker;
  }

  tellWith(teller: ProposalTeller | undefined): void {
    this.#teller = teller;
    this.#parts.inbox.changes.announce();
  }

  /** For a hub that stays up. It takes up what was answered elsewhere, or left by a hub that has gone. */
  stay(): void {
    const { store, inbox } = this.#parts;
    inbox.changes.listen(() => store.tryRead(() => this.#review()));
  }

  /** Resolves to its item. That is an earlier one, if the same waits from the same caller. */
  post({ message, plan, ...about }: ProposalDraft, caller: Caller): Promise<StoredItem> {
    const { inbox } = this.#parts;
    const topic = `${this.#topicStart}${caller.isCommand ? "command" : "agent"} ${accountableFor(caller)}`;
    const fingerprint = digest([message, plan, caller.conversation]);
    return inbox.write(() => {
      const waiting = inbox.withTopic(topic).filter((item) => !inbox.hasExpired(item));
      const earlier = waiting.find((item) => item.fingerprint === fingerprint);
      if (earlier) return earlier;
      if (!caller.isCommand && waiting.length >= LIMITS.waitingProposals)
        throw new Fault("limit", `${waiting.length} of this caller's proposals wait for the owner already.`);
      const id = newId();
      inbox.post({
        ...about,
        id,
        kind: "proposal",
        topic,
        fingerprint,
        caller: caller.isCommand ? undefined : (caller.label ?? "an agent"),
        inPlace: caller.isCommand,
        params: decisionForm(message, PROPOSAL),
        endings: { no: NOT_ADDED },
        proposal: { plan, origin: caller.origin?.() },
      });
      return inbox.get(id) as StoredItem;
    });
  }

  /** Has this hub carry out a proposal that has got its yes, unless another does. False if it is for another config. */
  adopt(item: StoredItem): boolean {
    if (!item.topic.startsWith(this.#topicStart)) return false;
    const { id } = item;
    const worker = this.#worker;
    if (!worker || this.#running.has(id) || this.#closing.signal.aborted || !this.#isFree(item)) return true;
    const running = this.#carryOut(id, worker)
      .catch((error) => this.#parts.log.warn(`The proposal ${id} has to wait: ${messageOf(error)}`))
      .finally(() => this.#running.delete(id));
    this.#running.set(id, running);
    return true;
  }

  runsHere(id: string): boolean {
    return this.#running.has(id);
  }

  /** What is cut short stays answered, for the next hub. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#running.values());
  }

  #isFree({ status, proposal }: StoredItem): boolean {
    const { owner } = this.#parts;
    return status === "answered" && (!proposal?.owner || owner.is(proposal.owner) || owner.hasGone(proposal.owner));
  }

  #review(): void {
    const { store, inbox } = this.#parts;
    if (this.#closing.signal.aborted) return;
    for (const item of inbox.withTopicStart(this.#topicStart)) {
      if (item.status === "closed") this.#tell(item);
      else if (item.status === "answered") this.adopt(item);
      else if (inbox.hasExpired(item))
        store.writeSoon(`proposal ${item.id}`, () => inbox.close(item.id, `Nobody answered in time. ${NOT_ADDED}`));
    }
  }

  async #carryOut(id: string, worker: ProposalWorker): Promise<void> {
    const { inbox, owner } = this.#parts;
    const { signal } = this.#closing;
    const plan = await inbox.write(() => {
      const item = inbox.get(id);
      if (!item || !this.#isFree(item)) return undefined;
      if (Date.now() > (item.answeredAt ?? 0) + LIMITS.inboxMs)
        return void inbox.close(id, `No hub was there to do it in time. ${NOT_ADDED}`);
      inbox.change(id, ({ proposal }) => ({ proposal: { ...proposal, owner: owner.claim() } }));
      return item.proposal?.plan;
    });
    if (!plan) return;
    const { ending, summary, missingKeys } = await worker(plan, signal).catch(
      (error): ProposalOutcome => ({ ending: `${NOT_ADDED} ${messageOf(error)}`, summary: "It could not be added." }),
    );
    if (signal.aborted) return;
    await inbox.write(() => {
      inbox.change(id, ({ proposal }) => ({ missingKeys, proposal: { ...proposal, summary } }));
      inbox.close(id, ending);
    });
  }

  #tell(item: StoredItem): void {
    const { inbox, log } = this.#parts;
    const { id, answered, proposal: { origin, summary } = {} } = item;
    const teller = this.#teller;
    if (!origin || !teller) return;
    const unadded = answered?.words === PROPOSAL.deny ? `The owner said no. ${NOT_ADDED}` : `${item.ending}`;
    const tell = async (): Promise<void> => {
      await teller(item, origin, summary ?? unadded);
      await inbox.write(() => inbox.change(id, () => ({ proposal: {} })));
    };
    this.#telling.attempt(id, tell).catch((error) => {
      log.warn(`The outcome of the proposal ${id} has not reached its conversation yet: ${messageOf(error)}`);
    });
  }
}
