import type { OpenClawConfig, OpenClawPluginToolContext } from "openclaw/plugin-sdk/plugin-entry";
import { isSubagentSessionKey } from "openclaw/plugin-sdk/routing";
import { digest } from "../../json.ts";
import { Recent } from "../../recent.ts";
import type { Host, Route } from "../host.ts";
import { rulesFor } from "./access.ts";
import { CALLS_TOOL, RESULT_TOOL, SERVERS_TOOL } from "./agent-tools.ts";
import { type CronJob, CronJobs } from "./cron-jobs.ts";
import { HostTools } from "./host-tools.ts";
import type { Origin, Person } from "./origin.ts";
import { conversationOf, cronJob, People, WEB_CHAT } from "./people.ts";
import type { Provenance } from "./wake-marks.ts";

/** One turn of an agent. */
export interface Run {
  runId?: string;
  sessionId: string;
  sessionKey: string;
  agentId?: string;
  channel?: string;
  senderId?: string;
  person: Person;
  conversation: string;
  /** The turn that spawned it. */
  parent?: Run;
  origin?: Origin;
  /** It runs in the host's own runtime, which is the one that we know to keep a woken turn to its tools. */
  isEmbedded?: boolean;
  isClaudeCli: boolean;
  /** Whether a person's message started it, and they can be written to: on `route`, or else in web chat. */
  attended: boolean;
  route?: Route;
  /** The servers that the host's policy lets it use. */
  servers: string[];
  /** The host's names for what it has of those, and the config that decided so. */
  tools: string[];
  config: OpenClawConfig;
  /** How it reaches an MCP tool. */
  calls: "directly" | "through Tool Search" | "in scripts";
  /** Whether it has the host's `read`. */
  mayRead: boolean;
  /** How a result reaches its model, if the model can read a stored one. A script takes results whole. */
  reads?: "directly" | "through Tool Search";
  hasCallsTool: boolean;
  contextTokens?: number;
}

/** What the host tells a prompt hook that runs after its tool policy. */
export interface PromptContext {
  runId?: string;
  sessionId?: string;
  sessionKey?: string;
  agentId?: string;
  channel?: string;
  accountId?: string;
  chatId?: string;
  senderId?: string;
  trigger?: string;
  modelProviderId?: string;
  modelId?: string;
  inputProvenance?: Provenance;
  trace?: unknown;
  toolAuthority?: { allows(tool: string): boolean };
}

/** What a turn has of the hub's. */
interface Offered {
  servers: string[];
  tools: string[];
}

type Introduction = Pick<OpenClawPluginToolContext, "requesterSenderId" | "senderIsOwner" | "deliveryContext">;

export function isByPerson({ trigger, inputProvenance, sessionKey }: PromptContext): boolean {
  const kind = inputProvenance?.kind ?? "external_user";
  return trigger === "user" && kind === "external_user" && !isSubagentSessionKey(sessionKey);
}

function callingOf(allows: (tool: string) => boolean): Run["calls"] {
  if (allows("wait") || allows("tool_search_code")) return "in scripts";
  return allows("tool_call") ? "through Tool Search" : "directly";
}

/**
 * Each session's current run. No one callback of the host tells all of it: an MCP tool's hook lacks the
 * sender, the prompt hook lacks the owner flag and the route, and an allow list skips a tool's factory.
 */
export class Runs {
  readonly people = new People();
  readonly cronJobs: CronJobs;
  readonly hostTools: HostTools;
  readonly #host: Host;
  readonly #introductions = new Recent<Introduction>();
  readonly #scopes = new Recent<string[]>();
  readonly #current = new Recent<Run>();
  readonly #bySessionKey = new Recent<Run>();
  /** By the session key of a subagent that has yet to begin. */
  readonly #parents = new Recent<Run>();

  constructor(host: Host) {
    this.#host = host;
    this.cronJobs = new CronJobs(host);
    this.hostTools = new HostTools(host);
  }

  meet({ sessionId, requesterSenderId, senderIsOwner, deliveryContext }: OpenClawPluginToolContext): void {
    if (sessionId) this.#introductions.set(sessionId, { requesterSenderId, senderIsOwner, deliveryContext });
  }

  /** A harness has our tools made again in mid-turn. What that told must not pass to the session's next writer. */
  ended(sessionId = ""): void {
    this.#introductions.delete(sessionId);
  }

  /** In web chat, the owner is a client with the admin scope. */
  sentWith(runId: string | undefined, scopes: string[] | undefined): void {
    if (runId && scopes) this.#scopes.set(runId, scopes);
  }

  /** A subagent counts as whoever's turn spawned it. */
  spawned(childSessionKey: string, parentSessionKey = ""): void {
    const parent = this.#bySessionKey.get(parentSessionKey);
    if (parent) this.#parents.set(childSessionKey, parent);
  }

  /** The run is known at once. When this settles, so is the way to wake its conversation. */
  async begin(context: PromptContext, prompt: string, mcp: Offered, woken?: Origin, inHarness = false): Promise<void> {
    const { runId, sessionId, sessionKey, agentId, channel, senderId, inputProvenance } = context;
    if (!sessionId || !sessionKey) return;
    const allows = (tool: string): boolean => context.toolAuthority?.allows(tool) === true;
    const met = this.#introductions.take(sessionId);
    const known = met?.requesterSenderId === senderId ? met : undefined;
    const scopes = this.#scopes.get(runId ?? "");
    const guest = !(known?.senderIsOwner ?? scopes?.includes("operator.admin") ?? this.#host.isOwner(context));
    // `openclaw agent` and the HTTP APIs count as this channel too, but have no chat and no panel to answer in.
    const inWebChat = channel === WEB_CHAT && (scopes !== undefined || context.chatId === sessionKey);
    const byPerson = isByPerson(context);
    const onChannel = !!channel && channel !== WEB_CHAT;
    const route = onChannel ? this.#routeOf(context, known) : undefined;
    const parent = this.#parents.take(sessionKey) ?? this.#parentOf(runId, sessionKey);
    const calls = callingOf(allows);
    const run: Run = {
      ...{ runId, sessionId, sessionKey, agentId, channel, senderId, route, parent, ...mcp, config: this.#host.config },
      person: woken?.person ?? parent?.person ?? this.people.behind({ ...context, sessionKey }, guest),
      conversation: woken?.conversation ?? conversationOf(sessionKey),
      attended: byPerson && (inWebChat || (!!senderId && route !== undefined)),
      calls,
      isClaudeCli: context.modelProviderId === "claude-cli",
      mayRead: allows("read"),
      reads: allows(RESULT_TOOL) && calls !== "in scripts" ? calls : undefined,
      hasCallsTool: allows(CALLS_TOOL),
      origin: woken && { ...woken, sessionId },
    };
    this.#current.set(sessionId, run);
    this.#bySessionKey.set(sessionKey, run);
    if (woken || (mcp.servers.length === 0 && !allows(SERVERS_TOOL))) return;
    const job = await this.#findJob(run, prompt, inputProvenance?.sourceTool === "cron");
    // Only a woken turn needs the list, and the host drops all that a prompt hook says if it is slow to come.
    const candidates = inHarness ? [] : await this.hostTools.of(agentId);
    // A reply that cannot find its way back would be lost.
    if (!candidates || job === "unknown" || (byPerson && onChannel && senderId && !route)) return;
    // In Code Mode, `exec` is also the name of the tool that runs scripts, so it says nothing of the shell.
    const own = candidates.filter((tool) => allows(tool) && !(tool === "exec" && allows("wait")));
    const tools = [...own, ...mcp.tools];
    const { person, conversation } = run;
    const rules = rulesFor(this.#host, agentId, person);
    const began = { sessionKey, sessionId, agentId, conversation, route, person, tools, rules };
    if (job) {
      const task = {
        id: job.id,
        name: job.name,
        prompt: job.payload.message ?? job.payload.text ?? "",
        runsOnce: job.schedule.kind === "at",
        rules: digest([job.payload.toolsAllow]),
      };
      run.origin = { ...began, route: this.cronJobs.routeOf(job, route), job: task };
    } else run.origin = parent ? inherited(parent, tools) : began;
  }

  /** With a `runId`, only if the session's run is that one. */
  of({ sessionId = "", runId }: { sessionId?: string; runId?: string }): Run | undefined {
    const run = this.#current.get(sessionId);
    return runId === undefined || run?.runId === runId ? run : undefined;
  }

  /** The host begins a run afresh when it tries another model. */
  #parentOf(runId: string | undefined, sessionKey: string): Run | undefined {
    const before = this.#bySessionKey.get(sessionKey);
    return before?.runId === runId ? before?.parent : undefined;
  }

  /** Makes a cron job's run that job's. A run whose job cannot be told shares its grants with no other. */
  async #findJob(run: Run, prompt: string, byCron: boolean): Promise<CronJob | "unknown" | undefined> {
    const id = this.cronJobs.idOf(run.runId);
    if (!id && !byCron) return undefined;
    run.person = id ? cronJob(id) : cronJob(`${run.runId}`, "unknown");
    const job = await this.cronJobs.find(id, prompt);
    if (job) run.person = cronJob(job.id, job.name);
    run.conversation = run.person.holder;
    return job ?? (id ? "unknown" : undefined);
  }

  /** A session's stored route is that of its latest message, which in a shared session may be someone else's. */
  #routeOf({ agentId, sessionKey = "", channel, chatId }: PromptContext, known?: Introduction): Route | undefined {
    const given = known?.deliveryContext;
    const { to, ...route } = given ?? this.#host.lastRoute(agentId, sessionKey) ?? {};
    if (!channel || !to || route.channel !== channel) return undefined;
    return given || `:${to}`.toLowerCase().endsWith(`:${chatId}`.toLowerCase()) ? { ...route, channel, to } : undefined;
  }
}

/** A subagent has ended by the time of a wake, so its parent is woken, with the tools that both had. */
function inherited(parent: Run, tools: string[]): Origin | undefined {
  const origin = originOf(parent);
  const had = new Set(tools);
  return origin && { ...origin, tools: origin.tools.filter((tool) => had.has(tool)) };
}

/** Nothing if there is no way back to the run's conversation. */
export function originOf({ origin, isEmbedded, contextTokens }: Run): Origin | undefined {
  return origin && { ...origin, contextTokens, ...(!isEmbedded && { noticeOnly: true }) };
}
