import { randomBytes } from "node:crypto";
import { callGatewayTool, runAgentHarnessGatewayQuestion } from "openclaw/plugin-sdk/agent-harness-runtime";
import type { ReplyPayload } from "openclaw/plugin-sdk/reply-payload";
import { messageOf } from "../errors.ts";
import type { Question } from "../hub/session.ts";
import { cleanText } from "../hub/untrusted.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { elicit, type Step } from "./form.ts";
import type { Host } from "./host.ts";
import { type Run, WEB_CHAT } from "./runs.ts";
import type { Ticket } from "./tickets.ts";

const NOT_YOURS = "Only the person who was asked can answer this. ";

/** A code block, in which a channel reads no links, formatting or directives such as MEDIA. */
function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** The host's prompt for a channel, with our text and its buttons. */
function reworded(payload: ReplyPayload, heading: string, { quote, advice, buttons }: Step): ReplyPayload {
  const choices = buttons?.map((label, at) => `${at + 1}. ${label}`).join("\n");
  const text = [heading, fenced([quote, choices].filter(Boolean).join("\n\n")), advice].filter(Boolean).join("\n");
  const controls = payload.presentation?.blocks.filter(({ type }) => type === "buttons");
  return { ...payload, text, presentation: controls && { blocks: [{ type: "text", text }, ...controls] } };
}

/** Puts servers' questions to the person whose message started a run. */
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
        return await inTurn(() => elicit(question.params, (step) => this.#say(run, question, step)));
      } catch (error) {
        if (question.signal.aborted) return { action: "cancel" };
        return void this.#host.warn(
          `${question.server}: its question could not be put in the chat: ${messageOf(error)}`,
        );
      } finally {
        this.#asking.delete(sessionKey);
      }
    };
    const answer = (this.#queues.get(sessionKey) ?? Promise.resolve()).then(dialogue, dialogue);
    this.#queues.set(sessionKey, answer);
    return answer.finally(() => this.#queues.get(sessionKey) === answer && this.#queues.delete(sessionKey));
  }

  /**
   * The reply to a message that must go no further. The host takes the next message in a session for the answer, from
   * anyone with the same permissions, and a group or the main session has several such people.
   */
  turnAway(message: { sessionKey?: string; channel?: string; senderId?: string; content: string }): string | undefined {
    const run = this.#asking.get(message.sessionKey ?? "");
    if (!run || message.channel === WEB_CHAT || message.content.startsWith("/")) return undefined;
    if (message.channel === run.channel && message.senderId === run.senderId) return undefined;
    return "I am waiting for someone else to answer a question. Please send that again in a little while.";
  }

  async #say(run: Run, question: Question, given: Step): Promise<string | undefined> {
    const { server, signal } = question;
    const step = { ...given, quote: cleanText(given.quote) };
    if (step.quote.length > LIMITS.chatQuestionChars)
      throw new Error(`it is longer than ${LIMITS.chatQuestionChars} characters`);
    const { sessionKey, agentId, runId, route } = run;
    const heading = `The MCP server "${server}" asks:`;
    const questionId = `ask_${randomBytes(16).toString("hex")}`;
    const outcome = await runAgentHarnessGatewayQuestion({
      ...{ questionId, sessionKey, agentId, runId, signal },
      timeoutMs: LIMITS.questionMs,
      questions: [
        {
          id: "answer",
          header: "MCP server",
          question: [heading, step.quote, step.advice].filter(Boolean).join("\n\n"),
          options: step.buttons?.map((label) => ({ label })),
          isOther: step.open ?? !step.buttons,
          ...(step.url && { url: step.url }),
        },
      ],
      // Web chat shows the host's own panel.
      delivery: route
        ? { onBlockReply: (reply) => this.#host.send(route, reworded(reply, heading, step), signal) }
        : {},
    });
    if (outcome.status !== "answered") return undefined;
    if (!(await this.#pressedByAnother(run, questionId))) return outcome.answers.answers.answer?.[0];
    return this.#say(run, question, { ...given, advice: `${NOT_YOURS}${given.advice.replace(NOT_YOURS, "")}` });
  }

  /** In a group, the host lets anyone who may talk to the agent press a button. */
  async #pressedByAnother({ route, senderId }: Run, id: string): Promise<boolean> {
    if (!route) return false;
    const { question } = await callGatewayTool<{ question: { resolvedBy?: string } }>("question.get", {}, { id });
    return ![senderId, "plain-text", undefined].includes(question.resolvedBy);
  }
}
