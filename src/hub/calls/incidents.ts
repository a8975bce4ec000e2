import { inFormFor } from "../../advice.ts";
import type { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { Store } from "../../store/store.ts";
import type { HealthListener } from "../catalog/health.ts";
import type { Server } from "../catalog/server.ts";
import type { ToolChanges } from "../catalog/tool-changes.ts";
import { newId } from "./call.ts";
import { type Inbox, type ItemDraft, isIncident } from "./inbox.ts";
import type { CallRecord } from "./record.ts";

export const SIGNED_IN = { first: "The sign-in is complete.", again: "It is signed in again." } as const;

/** Tells the owner, once each time, that a sign-in has lapsed or a server is down, and when that is over. */
export class Incidents {
  readonly #store: Store;
  readonly #inbox: Inbox;
  /** The topics in the inbox, so that a call that works need not look in the store. */
  #topics?: Set<string>;
  #raises = false;

  constructor(store: Store, inbox: Inbox) {
    this.#store = store;
    this.#inbox = inbox;
    inbox.changes.listen(() => {
      this.#topics = undefined;
    });
  }

  /** A hub that runs one command tells its own user what went wrong, and only ends incidents. */
  start(): void {
    this.#raises = true;
  }

  listenerFor(server: Server): HealthListener {
    return {
      lapsed: () => this.#needsSignIn(server, undefined, "Its sign-in has lapsed."),
      answered: () => {
        if (this.#topics?.size === 0) return;
        this.#end(incidentOf("outage", server), "It is back.");
        if (!server.perSender) this.#end(incidentOf("sign-in", server), SIGNED_IN.again);
      },
    };
  }

  /** A call by an agent or a client could not be sent. */
  callFailed(server: Server, { maker }: CallRecord, error: Fault): void {
    if (server.health.wantsSignIn(error)) {
      // A sender who has never signed in was told so by the call.
      const own = server.perSender && server.catalog.of(maker.sender) !== server.catalog.common;
      if (own || !server.perSender)
        this.#needsSignIn(server, own ? maker.sender : undefined, `${maker.label} needed it, and it is not signed in.`);
    } else if (server.health.error && !server.retired) {
      const message = `It is down, and ${maker.label} needed it.\n${inFormFor("chat", server.health.error)}`;
      this.#raise({ kind: "outage", server: server.name, topic: incidentOf("outage", server), params: { message } });
    }
  }

  isDown(server: Server): boolean {
    return this.#isOpen(incidentOf("outage", server));
  }

  /** With `tell`, the person is told even if no incident ends with it. */
  signedIn(server: Server, sender: string | undefined, tell: boolean): void {
    const topic = incidentOf("sign-in", server, sender);
    if (!this.#end(topic, SIGNED_IN.again) && tell) {
      const item = { kind: "sign-in", server: server.name, topic, sender, params: { message: "" } } as const;
      this.#store.writeSoon(topic, () =>
        this.#inbox.post({ ...item, id: newId(), status: "closed", ending: SIGNED_IN.first }),
      );
    }
  }

  /** Whoever signs out knows of it, so it counts as told. */
  signedOut(server: Server, sender: string | undefined): void {
    const topic = incidentOf("sign-in", server, sender);
    const answered = { words: "Signed out", place: "by a command" };
    this.#raise(
      {
        kind: "sign-in",
        server: server.name,
        topic,
        sender,
        params: { message: "" },
        status: "answered",
        answered,
        inPlace: true,
      },
      true,
    );
  }

  /** Some servers change a text with every reading, so the same tools are told of once a day, and a server only so often. */
  toolsChanged(server: string, changes: ToolChanges, ending: string): void {
    const [topic, fingerprint] = [`tools ${server}`, digest(changes)];
    this.#store.writeSoon(`${topic} ${fingerprint}`, () => {
      const told = this.#inbox.latelyWithTopic(topic);
      if (told.length >= LIMITS.toolChangeNotices || told.some((item) => item.fingerprint === fingerprint)) return;
      const notice = { kind: "tool-change", status: "closed", params: { message: "" } } as const;
      this.#inbox.post({ ...notice, id: newId(), server, topic, fingerprint, ending });
    });
  }

  /** A server has left the config. */
  removed(name: string): void {
    this.#store.writeSoon(`incidents ${name}`, () => {
      for (const item of this.#inbox.unclosed)
        if ((isIncident(item) || item.kind === "host") && item.server === name)
          this.#inbox.close(item.id, "It is no longer in the config.");
    });
  }

  #needsSignIn(server: Server, sender: string | undefined, what: string): void {
    const cure = `To sign in, send "/clawspan auth ${server.name}" in a direct chat.`;
    const message = `${what.replace(/^./, (letter) => letter.toUpperCase())} ${cure}`;
    this.#raise({
      kind: "sign-in",
      server: server.name,
      topic: incidentOf("sign-in", server, sender),
      sender,
      params: { message },
    });
  }

  #isOpen(topic: string): boolean {
    this.#topics ??= this.#store.tryRead(() => this.#inbox.topics) ?? new Set();
    return this.#topics.has(topic);
  }

  #raise(draft: Omit<ItemDraft, "id">, always = false): void {
    if (!(this.#raises || always) || this.#isOpen(draft.topic)) return;
    this.#topics?.add(draft.topic);
    this.#store.writeSoon(draft.topic, () => {
      if (this.#inbox.withTopic(draft.topic).length === 0) this.#inbox.post({ ...draft, id: newId() });
    });
  }

  #end(topic: string, ending: string): boolean {
    if (!this.#isOpen(topic)) return false;
    this.#topics?.delete(topic);
    this.#store.writeSoon(topic, () => {
      for (const { id } of this.#inbox.withTopic(topic)) this.#inbox.close(id, ending);
    });
    return true;
  }
}

function incidentOf(kind: string, { name }: Server, sender = ""): string {
  return `${kind} ${name} ${sender}`;
}
