import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../errors.ts";
import { type CallRecord, progressOf } from "../../hub/calls/record.ts";
import { LIMITS } from "../../limits.ts";
import { subjectOf } from "../../protocol/call-request.ts";
import { cleanText } from "../../repair/untrusted.ts";
import { clip } from "../../repair/values.ts";
import type { Store } from "../../store/store.ts";
import type { Host } from "../host.ts";
import type { Origin } from "../turns/origin.ts";
import { fenced } from "./fence.ts";

const NOTE = "progress cards";
/** Our part of a card starts here. What is above it is the agent's. */
const HEADING = "**Running MCP calls**";
/** A card holds 8,192 bytes. */
const CALLS_SHOWN = 5;
const NAME_CHARS = 80;
/** Writes in a row that may fail. A gateway that is starting takes no request yet. */
const TRIES = 10;

type Address = Pick<Origin, "sessionKey" | "agentId">;

interface Card {
  address: Address;
  /** By id. */
  calls: Map<string, CallRecord>;
  /** Our part, as the host has it. Absent if that is not known. */
  shown?: string;
}

function partFor(record: CallRecord): string {
  const { id, aim, progress: { progress, total } = {} } = record;
  const name = cleanText(clip(`${aim && subjectOf(aim.request).name} of ${aim?.server}`, NAME_CHARS));
  const hasBar = Number.isFinite(progress) && Number.isFinite(total);
  const bar = hasBar && `<progress aria-label="Call ${id}" value="${progress}" max="${total}"></progress>`;
  return [bar, fenced(`${name} (${id})\n${progressOf(record)}`)].filter(Boolean).join("\n\n");
}

function textOf({ calls }: Card): string {
  const parts = calls.values().take(CALLS_SHOWN).map(partFor).toArray();
  if (calls.size > CALLS_SHOWN) parts.push(`And ${calls.size - CALLS_SHOWN} more.`);
  return calls.size > 0 ? [HEADING, ...parts].join("\n\n") : "";
}

/** Shows how calls are getting on in web chat, on the one card that each session has and shares with its agent. */
export class ProgressCards {
  readonly #store: Store;
  readonly #host: Host;
  /** By session key. */
  readonly #cards = new Map<string, Card>();
  #closed = false;

  constructor(store: Store, host: Host) {
    this.#store = store;
    this.#host = host;
    // The host keeps a card across a restart.
    for (const address of (store.tryRead(() => store.note(NOTE)) ?? []) as Address[]) this.#open(address, undefined);
  }

  show(record: CallRecord): void {
    const { sessionKey, agentId, route, job } = record.origin as Origin;
    if (route || job) return;
    if (record.outcome) this.#cards.get(sessionKey)?.calls.delete(record.id);
    else (this.#cards.get(sessionKey) ?? this.#open({ sessionKey, agentId }, "")).calls.set(record.id, record);
  }

  close(): void {
    this.#closed = true;
  }

  #open(address: Address, shown: string | undefined): Card {
    const card = { address, calls: new Map(), shown };
    this.#cards.set(address.sessionKey, card);
    void this.#follow(card);
    return card;
  }

  /** It begins with a pause, so a short call is never shown. */
  async #follow(card: Card): Promise<void> {
    let failures = 0;
    do {
      await sleep(LIMITS.showProgressMs, undefined, { ref: false });
      if (this.#closed) return;
      try {
        await this.#write(card);
        failures = 0;
      } catch (error) {
        if (++failures === TRIES) this.#host.warn(`Web chat cannot show the progress of calls: ${messageOf(error)}`);
      }
    } while (failures < TRIES && (card.calls.size > 0 || card.shown !== ""));
    this.#cards.delete(card.address.sessionKey);
    if (!this.#closed) this.#save();
  }

  async #write(card: Card): Promise<void> {
    type Found = { card: { markdown?: string; steps?: unknown[] } | null };
    const ours = textOf(card);
    if (ours === card.shown) return;
    if (card.shown === "") this.#save();
    card.shown = undefined;
    const { markdown = "", steps } = (await this.#host.request<Found>("progressCard.get", card.address)).card ?? {};
    const theirs = markdown.split(HEADING)[0];
    const whole = [theirs?.trim(), ours].filter(Boolean).join("\n\n");
    await this.#host.request("progressCard.put", { ...card.address, markdown: whole, plan: steps });
    card.shown = ours;
  }

  #save(): void {
    const addresses = this.#cards.values().map(({ address }) => address);
    this.#store.saveNote(NOTE, addresses.toArray());
  }
}
