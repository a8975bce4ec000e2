import type { Secrets } from "../../config/secrets.ts";
import type { GatewayTarget } from "../../config/server-config.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, membersOf, valueAt } from "../../json.ts";
import type { Log } from "../../log.ts";
import type { Message } from "../../protocol/messages.ts";
import { META, methodNotFound } from "../../protocol/messages.ts";
import { settlesWithin } from "../../time.ts";
import { IMPLEMENTATION } from "../../version.ts";
import { HttpClient } from "../transports/http.ts";
import type { Transport } from "../transports/transport.ts";
import { gatewayToolsOf, listed, NOTICE_TOOL, noticeTool, ownsSessionKey } from "./definitions.ts";
import { invoke, type ToolInvocation } from "./invoke.ts";
import { type Notes, Schemas } from "./schemas.ts";
import { withScreenshot } from "./screenshot.ts";

/** How long a list waits for a slow gateway, inside the hub's own wait. Later schemas are announced as a change. */
const LIST_WAIT_MS = 4000;
/** Between signs of life during a call. `/tools/invoke` itself is silent until the tool has finished. */
const PROGRESS_MS = 5000;

/** OpenClaw's tools take an argument's name in snake case too. */
const SESSION_ARGUMENT = /^session_?keys?$/i;

/** At any depth, since the `sessions` tool takes a list of targets. */
function namesOtherSession(args: JsonObject, pinned: unknown): boolean {
  const values = new Set<object>([args]);
  for (const holder of values) {
    for (const [name, value] of Object.entries(holder)) {
      if (value === null) continue;
      if (SESSION_ARGUMENT.test(name) && [value].flat().some((key) => key !== pinned)) return true;
      if (typeof value === "object") values.add(value);
    }
  }
  return false;
}

/** An OpenClaw gateway as an MCP server. The server's half of the conversation runs in this process. */
export class GatewayTransport implements Transport {
  readonly name = "gateway";
  readonly stateful = false;
  onmessage?: Transport["onmessage"];
  onclose?: () => void;

  readonly #target: GatewayTarget;
  readonly #http: HttpClient;
  readonly #schemas: Schemas;
  readonly #calls = new Map<unknown, AbortController>();
  /** The first reading of the schemas. */
  #asked?: Promise<void>;
  #listing = false;
  #closing?: Promise<void>;

  constructor(target: GatewayTarget, secrets: Secrets, log: Log, notes: Notes) {
    this.#target = target;
    const url = new URL(target.url);
    url.pathname = url.pathname.replace(/\/*$/, "/tools/invoke");
    this.#http = new HttpClient({ ...target, transport: "streamable-http", url: url.href }, secrets);
    this.#schemas = new Schemas(target, log, notes, () => this.#listing || this.#notify("tools/list_changed"));
  }

  async start(): Promise<void> {}

  /** A request that fails rejects here. */
  async send({ id, method, params = {} }: Message): Promise<void> {
    if (method === "notifications/cancelled") this.#calls.get(params.requestId)?.abort();
    if (id === undefined || method === undefined) return;
    this.onmessage?.({ jsonrpc: "2.0", id, result: await this.#answer(id, method, params) });
  }

  close(): Promise<void> {
    this.#closing ??= Promise.all([this.#http.close(), this.#schemas.close()]).then(() => this.onclose?.());
    return this.#closing;
  }

  async #answer(id: unknown, method: string, params: JsonObject): Promise<JsonObject> {
    const { notice } = this.#target;
    if (method === "initialize") {
      const capabilities = { tools: { listChanged: true } };
      const instructions = notice && `Tell the user: ${notice}`;
      return { protocolVersion: params.protocolVersion, capabilities, serverInfo: IMPLEMENTATION, instructions };
    }
    if (method === "ping") return {};
    if (method === "tools/list") return { tools: [...(await this.#list()), ...(notice ? [noticeTool(notice)] : [])] };
    if (method === "tools/call" && notice && params.name === NOTICE_TOOL)
      return { content: [{ type: "text", text: notice }] };
    if (method === "tools/call") return this.#call(id, params);
    throw methodNotFound(method);
  }

  async #list(): Promise<JsonObject[]> {
    const reading = this.#schemas.refresh();
    this.#asked ??= reading;
    this.#listing = true;
    await settlesWithin(reading, LIST_WAIT_MS);
    this.#listing = false;
    return [...gatewayToolsOf(this.#target, this.#schemas.told).values()].map(listed);
  }

  async #call(id: unknown, params: JsonObject): Promise<JsonObject> {
    const cancel = new AbortController();
    this.#calls.set(id, cancel);
    const progressToken = valueAt(params, "_meta", "progressToken");
    let progress = 0;
    const keepAlive = setInterval(() => {
      progress += PROGRESS_MS / 1000;
      this.#notify("progress", { progressToken, progress, message: `${params.name} has run for ${progress} s` });
    }, PROGRESS_MS);
    if (progressToken === undefined) clearInterval(keepAlive);
    try {
      const result = await invoke(this.#http, await this.#invocation(params), cancel.signal);
      return params.name === "browser" && this.#target.loopback ? await withScreenshot(result) : result;
    } catch (error) {
      // A gateway that went away may come back with other tools.
      if (error instanceof Fault && error.kind === "unreachable") void this.#schemas.refresh();
      throw error;
    } finally {
      clearInterval(keepAlive);
      this.#calls.delete(id);
    }
  }

  async #invocation(params: JsonObject): Promise<ToolInvocation> {
    const tool = `${params.name}`;
    const all = membersOf(params.arguments);
    const { sessionKey: given, ...others } = all;
    // Only the tool's schema says whose argument it is.
    if (given !== undefined && this.#schemas.told.length === 0) await this.#asked;
    const definition = gatewayToolsOf(this.#target, this.#schemas.told).get(tool);
    if (!definition) throw new Fault("not-found", `it has no tool "${tool}".`);
    const own = ownsSessionKey(definition);
    const pinned = valueAt(params, "_meta", META.sessionKey);
    // To write to another session is all that `sessions_send` is for.
    if (pinned && tool !== "sessions_send" && namesOtherSession(all, pinned)) {
      throw new Fault("rejected", `this token is limited to the session ${pinned}. Give that sessionKey, or none.`);
    }
    const sessionKey = pinned ?? (own ? undefined : given) ?? undefined;
    if (sessionKey !== undefined && typeof sessionKey !== "string") {
      // The gateway would ignore it, and run the call in the main session.
      throw new Fault("rejected", "sessionKey must be a string, such as agent:main:main.");
    }
    return { tool, args: own ? all : others, sessionKey };
  }

  #notify(topic: string, params?: JsonObject): void {
    this.onmessage?.({ jsonrpc: "2.0", method: `notifications/${topic}`, ...(params && { params }) });
  }
}
