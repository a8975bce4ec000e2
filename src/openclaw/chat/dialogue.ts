import { randomBytes } from "node:crypto";
import {
  callGatewayTool,
  claimPendingAgentQuestionAnswer,
  runAgentHarnessGatewayQuestion,
} from "openclaw/plugin-sdk/agent-harness-runtime";
import type { ReplyPayload } from "openclaw/plugin-sdk/reply-payload";
import type { Question } from "../../hub/session.ts";
import type { JsonObject } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { cleanText } from "../../repair/untrusted.ts";
import type { Host } from "../host.ts";
import type { Run } from "../turns/runs.ts";
import { fenced } from "./fence.ts";
import { elicit, type FormStep } from "./form.ts";
import { sendOnChannel } from "./outbound.ts";

const NOT_YOURS = "Only the person who was asked can answer this. ";

/** The host's prompt for a channel, with our text and its buttons. */
function reworded(payload: ReplyPayload, heading: string, { quote, advice, buttons }: FormStep): ReplyPayload {
  const choices = buttons?.map((label, at) => `${at + 1}. ${label}`).join("\n");
  const text = [heading, fenced([quote, choices].filter(Boolean).join("\n\n")), advice].filter(Boolean).join("\n");
  const controls = payload.presentation?.blocks.filter(({ type }) => type === "buttons");
  return { ...payload, text, presentation: controls && { blocks: [{ type: "text", text }, ...controls] } };
}

/** Shows one step of a question, and resolves to the reply. */
async function say(host: Host, run: Run, question: Question, given: FormStep): Promise<string | undefined> {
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
      ? {
          onBlockReply: async (reply) =>
            void (await sendOnChannel(host, route, reworded(reply, heading, step), signal)),
        }
      : {},
  });
  if (outcome.status !== "answered") return undefined;
  if (!(await pressedByAnother(run, questionId))) return outcome.answers.answers.answer?.[0];
  return say(host, run, question, { ...given, advice: `${NOT_YOURS}${given.advice.replace(NOT_YOURS, "")}` });
}

/** In a group, the host lets anyone who may talk to the agent press a button. */
async function pressedByAnother({ route, senderId }: Run, id: string): Promise<boolean> {
  if (!route) return false;
  const { question } = await callGatewayTool<{ question: { resolvedBy?: string } }>("question.get", {}, { id });
  return ![senderId, "plain-text", undefined].includes(question.resolvedBy);
}

/** Takes the person whose message started a run through one question, a message at a time. */
export function converse(host: Host, run: Run, question: Question): Promise<JsonObject> {
  return elicit(question.params, (step) => say(host, run, question, step));
}

/** Resolves to whether a step was waiting for this text. */
export function answerWith({ sessionKey }: Run, text: string): Promise<boolean> {
  return claimPendingAgentQuestionAnswer({ sessionKey, text });
}
