import { setTimeout as sleep } from "node:timers/promises";
import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import type { Message } from "../../protocol/messages.ts";
import { backoff, secondsToWait } from "../../time.ts";
import type { HttpClient, HttpResponse } from "./http.ts";
import { messagesIn, readText } from "./http-body.ts";

export interface Retry {
  http: HttpClient;
  /** What was sent, and the tool that it calls. Neither, for the opening of a stream. */
  message?: Message;
  tool?: Tool;
  send(): Promise<HttpResponse>;
  /** Whether anyone still waits for it. */
  isWanted(): boolean;
}

/** A 503 can also come from a proxy whose server broke down in mid-call, so it counts only for what changes nothing. */
export function isBusy({ statusCode, headers }: HttpResponse, message?: Message, tool?: Tool): boolean {
  if (statusCode !== 503) return statusCode === 429;
  // A host that scales to zero says so while the server starts.
  if (message?.method === "initialize") return true;
  return "retry-after" in headers && (message?.method !== "tools/call" || tool?.annotations?.readOnlyHint === true);
}

/** Sends a request again after the pauses that a busy server asks for, if they are short. Else it throws its refusal. */
export async function outwait(
  first: HttpResponse,
  { http, message, tool, send, isWanted }: Retry,
): Promise<HttpResponse> {
  let [reply, waited] = [first, 0];
  for (let refusals = 1; isBusy(reply, message, tool); refusals++) {
    const body = await readText(reply).catch(() => "");
    const retryAfter = reply.headers["retry-after"];
    const pause = Math.max(secondsToWait(retryAfter) * 1000, backoff(LIMITS.reconnectMs, refusals));
    // An answer to this very call, with no word of when to return, may be that of a tool that met a limit halfway.
    const mayHaveRun = retryAfter === undefined && tool && messagesIn(body).some(({ id }) => id === message?.id);
    waited += pause;
    const goesOn = !mayHaveRun && refusals <= LIMITS.busyRetries.times && waited <= LIMITS.busyRetries.ms;
    if (goesOn) await sleep(pause, undefined, { ref: false });
    if (!goesOn || !isWanted())
      throw new Fault(mayHaveRun ? "outcome-unknown" : "busy", http.refusal(reply, body).message);
    reply = await send();
  }
  return reply;
}
