import { randomUUID } from "node:crypto";
import { Fault } from "../../errors.ts";
import { type JsonObject, parseJson, valueAt } from "../../json.ts";
import type { HttpClient, HttpResponse } from "../transports/http.ts";
import { readText } from "../transports/http-body.ts";
import { toResult } from "./results.ts";

export interface ToolInvocation {
  tool: string;
  args: JsonObject;
  /** The session that the call runs in. */
  sessionKey?: string;
}

const CHECK_URL = "Check that the URL is that of an OpenClaw gateway, with no path after the port.";
const POLICY = "tools.profile, tools.allow, tools.deny and gateway.tools.deny in openclaw.json";

function whyUnavailable(tool: string): string {
  const allow = `gateway: { tools: { allow: [${JSON.stringify(tool)}] } }`;
  if (tool === "sessions_send") {
    return `It is off over HTTP by default. Add ${allow} to openclaw.json.`;
  }
  if (tool === "pdf") {
    return `OpenClaw offers it over HTTP only with the Clawspan plugin: run "clawspan setup" on the gateway's machine. If the plugin is there, check ${POLICY}.`;
  }
  return (
    `Check its name, that its plugin is enabled, and ${POLICY}. ` +
    `A tool that is off over HTTP by default needs ${allow}.`
  );
}

/** What to do about each status of `/tools/invoke`. */
function adviceFor(tool: string, { statusCode, headers }: HttpResponse, error: unknown): string | undefined {
  const wait = /^\d+$/.test(`${headers["retry-after"]}`) ? `${headers["retry-after"]} s` : "a minute";
  const advice: Record<number, string> = {
    400: "Correct the arguments, or the sessionKey.",
    401: 'Set OPENCLAW_GATEWAY_TOKEN, or the entry\'s "apiKey", to the token or password under gateway.auth in openclaw.json.',
    403: valueAt(error, "requiresApproval")
      ? "The call needs an operator's approval in OpenClaw, and did not get it."
      : "The gateway's policy or one of its plugins blocks this call. Only its operator can change that.",
    404: valueAt(error, "type") === "not_found" ? whyUnavailable(tool) : CHECK_URL,
    405: CHECK_URL,
    408: "The request reached the gateway too slowly, and did not run. Try again.",
    413: "The arguments are over the gateway's limit of 2 MB. Pass a URL or a path in place of the content.",
    429: `Too many wrong tokens have been tried. Check the token, and wait ${wait}.`,
    500: 'The cause is only in the gateway\'s log: run "openclaw logs" there, and look for "tools-invoke".',
    503: "The gateway is starting or stopping. Try again shortly.",
  };
  return advice[statusCode];
}

/** Runs a tool through the gateway's policy, and resolves to an MCP result. */
export async function invoke(http: HttpClient, call: ToolInvocation, signal: AbortSignal): Promise<JsonObject> {
  // Without a key, the gateway gives two calls of the same millisecond one id.
  const body = JSON.stringify({ ...call, idempotencyKey: randomUUID() });
  const headers = { "content-type": "application/json" };
  const reply = await http.request({ method: "POST", headers, body, signal }).catch((error) => {
    if (!(error instanceof Fault) || error.kind !== "unreachable") throw error;
    throw new Fault("unreachable", `${error.message} See whether the gateway is up: "openclaw gateway status".`);
  });
  const text = await readText(reply);
  const answer = parseJson(text);
  const { statusCode } = reply;
  if (statusCode === 200 && valueAt(answer, "ok") === true) return toResult(valueAt(answer, "result"));

  const error = valueAt(answer, "error");
  const message = valueAt(error, "message");
  const advice = statusCode === 200 ? CHECK_URL : adviceFor(call.tool, reply, error);
  // Any other status is a proxy's.
  if (advice === undefined) throw http.refusal(reply, text);
  const said = `the gateway answered ${call.tool} with HTTP ${statusCode}${message ? ` (${message})` : ""}.`;
  throw new Fault(statusCode === 401 ? "unauthorized" : "rejected", `${said} ${advice}`);
}
