import { messageOf } from "../../errors.ts";
import type { Question } from "../../hub/session.ts";
import type { JsonObject } from "../../json.ts";
import { lazy } from "../../lazy.ts";
import type { Host } from "../host.ts";
import { WEB_CHAT } from "../turns/people.ts";
import type { Run } from "../turns/runs.ts";
import type { Ticket } from "../turns/tickets.ts";

const loadDialogue = lazy(() => import("./dialogue.ts"));

type Message = { sessionKey?: string; channel?: string; senderId?: string; content: string };

const isFrom = (run: Run, { channel, senderId }: Message): boolean =>
  channel === run.channel && senderId === run.senderId;

/** Keeps the questions of a session in turn, and other people's messages from passing for answers. */
export class Questions {
  readonly #host: Host;
  /** By session key, the end of its queue: the host takes one question at a time in a session. */
  readonly #queues = new Map<string, Promise<unknown>>();
  /** By session key, the run that is waiting for a reply. */
  readonly #asking = new Map<string, Run>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** Resolves to nothing if the question could not be put. */
  async ask(run: Run, inTurn: Ticket["inTurn"], question: Question): Promise<JsonObject | undefined> {
    const { sessionKey } = run;
    const dialogue = async (): Promise<JsonObject | undefined> => {
      if (question.signal.aborted) return { action: "cancel" };
      this.#asking.set(sessionKey, run);
      try {
        const { converse } = await loadDialogue();
        return await inTurn(() => converse(this.#host, run, question));
      } catch (error) {
        if (question.signal.aborted) return { action: "cancel" };
        return void this.#host.warn(
          `${question.server}: its question could not be put in the chat: ${messageOf(error)}. ` +
            "After a plugin has been installed, enabled or reloaded, this can need a restart of the gateway.",
        );
      } finally {
        this.#asking.delete(sessionKey);
      }
    };
    const answer = (this.#queues.get(sessionKey) ?? Promise.resolve()).then(dialogue, dialogue);
    this.#queues.set(sessionKey, answer);
    return answer.finally(() => this.#queues.get(sessionKey) === answer && this.#queues.delete(sessionKey));
  }

  /** Whether a message was the answer of the person who was asked. Under claude-cli, the host takes no typed reply by itself. */
  async takeReply(message: Message): Promise<boolean> {
    const run = this.#asking.get(message.sessionKey ?? "");
    if (!run?.isClaudeCli || !run.route || !isFrom(run, message) || message.content.startsWith("/")) return false;
    return (await loadDialogue()).answerWith(run, message.content);
  }

  /**
   * The reply to a message that must go no further. The host takes the next message in a session for the answer, from
   * anyone with the same permissions, and a group or the main session has several such people.
   */
  turnAway(message: Message): string | undefined {
    const run = this.#asking.get(message.sessionKey ?? "");
    if (!run || message.channel === WEB_CHAT || message.content.startsWith("/")) return undefined;
    if (isFrom(run, message)) return undefined;
    return "I am waiting for someone else to answer a question. Please send that again in a little while.";
  }
}
