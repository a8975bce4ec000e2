import { randomUUID } from "node:crypto";
import * as z from "zod";
import { Fault, messageOf } from "../../errors.ts";
import type { Caller } from "../../hub/caller.ts";
import { isIn } from "../../hub/calls/record.ts";
import { agentOf } from "../../hub/catalog/agents.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import { Session } from "../../hub/session.ts";
import type { Notice, WatchRecord } from "../../hub/watches/record.ts";
import { type JsonObject, parseJson } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import type { CallRequest } from "../../protocol/call-request.ts";
import { Recent } from "../../recent.ts";
import { didYouMean } from "../../suggest.ts";
import { FACADE, facadeHolder, namesByRealName, serverOfTool, utilityName } from "../facades/tool-names.ts";
import type { Host } from "../host.ts";
import { refuseRounded } from "../results/numbers.ts";
import { isChatOff } from "./access.ts";
import type { Origin } from "./origin.ts";
import { quoted } from "./outcome-message.ts";
import { originOf, type Run } from "./runs.ts";
import { TICKET } from "./tickets.ts";
import type { Wakes } from "./wakes.ts";
import { listedWatch, noticeMessage, startedMessage } from "./watch-messages.ts";
import { type Bearing, bearingOn, hasAgent, isStillAllowed, type Watched } from "./watch-policy.ts";

/** Between looks at whether the host has another config. It tells a plugin nothing. */
const CONFIG_POLL_MS = 2000;

const JOBS_POLL_MS = 30_000;

const NOTE_CHARS = 2000;

type WatchOrigin = Origin & { watched: Watched; bearing: Bearing };

const START = z.object({
  server: z.string().optional(),
  resource: z.string().optional(),
  tool: z.string().optional(),
  arguments: z.record(z.string(), z.unknown()).optional(),
  everySeconds: z
    .number()
    .min(LIMITS.watchEveryMs.least / 1000)
    .optional(),
  note: z.string("Say what to do when it changes").max(NOTE_CHARS),
});

type Start = z.infer<typeof START>;

const keyOf = ({ sessionId }: Run, server: string, sender?: string): string =>
  JSON.stringify([sessionId, server, sender]);

/** Agents' watches: the tool that starts, lists and stops them, and the way back to their conversations. */
export class WatchTool {
  readonly #hub: Hub;
  readonly #host: Host;
  readonly #wakes: Wakes;
  /** By ticket. The tool can also be invoked from outside a turn, and must not then pass for the session's last one. */
  readonly #runs = new Recent<Run>();
  /** The facade sessions that conversations have made calls in. */
  readonly #sessions = new Recent<Session>();
  /** Set while a copy of the plugin has the hooks that keep a woken turn to its tools. */
  #timer?: NodeJS.Timeout;
  #jobTimer?: NodeJS.Timeout;

  constructor(hub: Hub, host: Host, wakes: Wakes) {
    this.#hub = hub;
    this.#host = host;
    this.#wakes = wakes;
  }

  start(): void {
    const { watches } = this.#hub;
    this.stop();
    if (!this.#host.seesTurns) return;
    let checked: unknown;
    this.#timer = setInterval(() => {
      if (checked !== this.#host.config) watches.check();
      checked = this.#host.config;
    }, CONFIG_POLL_MS).unref();
    this.#jobTimer = setInterval(() => this.#checkJobs().catch(() => {}), JOBS_POLL_MS).unref();
    watches.serve({ wake: (record, notice) => this.#wake(record, notice), allows: (record) => this.#allows(record) });
  }

  stop(): void {
    clearInterval(this.#timer);
    clearInterval(this.#jobTimer);
    this.#timer = undefined;
  }

  called(run: Run, server: string, session: Session): void {
    this.#sessions.set(keyOf(run, server, session.sender), session);
  }

  ticketed(params: JsonObject, run: Run): JsonObject {
    const id = randomUUID();
    this.#runs.set(id, run);
    return { ...params, [TICKET]: id };
  }

  async run({ [TICKET]: ticket, ...given }: JsonObject): Promise<string> {
    const run = this.#runs.take(`${ticket}`);
    if (!run) return "This run cannot be woken, so it cannot have watches.";
    // Some models fill in every parameter.
    const { stop, ...args } = Object.fromEntries(Object.entries(given).filter(([, value]) => !!value));
    const own = this.#hub.watches.all.filter(
      (record) => record.maker.holder === run.person.holder && isIn(run.conversation, record),
    );
    if (stop) {
      const found = own.find(({ id }) => id === `${stop}`.toLowerCase());
      if (!found)
        return "There is no such watch of this person's in this conversation. With no arguments, I list them.";
      await this.#hub.watches.stop(found.id);
      return `Watch ${found.id} is stopped.`;
    }
    if (!args.server && !args.tool && !args.resource)
      return own.map(listedWatch).join("\n") || "This person has no watch in this conversation.";
    const { data, error } = START.safeParse(args);
    if (error) return `No watch was started.\n${z.prettifyError(error)}`;
    return this.#begin(data, run).then(startedMessage, (fault) => `No watch was started: ${quoted(messageOf(fault))}`);
  }

  async #begin(args: Start, run: Run): Promise<WatchRecord> {
    const { resource, tool, everySeconds, note } = args;
    if (!resource === !tool) throw new Fault("usage", "Give either resource or tool.");
    const server = this.#serverFor(args, run);
    const began = originOf(run);
    if (!began || began.noticeOnly) throw new Fault("usage", "This conversation cannot be woken.");
    // A woken turn and a subagent have no tool that the turn behind them lacked.
    const has = (id: string): boolean => run.tools.includes(id) && began.tools.includes(id);
    const watched = tool ? toolOf(server, tool, run, has) : resourcesOf(server);
    const origin: WatchOrigin = { ...began, watched, bearing: bearingOn(watched, began, run.config) };
    if (!has(watched.id) || !isStillAllowed(this.#host, watched, origin, origin.bearing))
      throw new Fault("not-found", `You do not have ${watched.id}, so you cannot watch with it.`);
    refuseRounded(parseJson(JSON.stringify(args)));
    const request: CallRequest = resource
      ? { method: "resources/read", params: { uri: resource } }
      : { method: "tools/call", params: { name: watched.name, arguments: args.arguments } };
    const { sender, guest, holder, label } = run.person;
    const caller: Caller = {
      ...{ sender, guest, holder, label, agent: agentOf(run.agentId), conversation: run.conversation },
      ...{ session: this.#sessionFor(run, server), origin: () => ({ ...origin }) },
    };
    const everyMs = everySeconds && everySeconds * 1000;
    return this.#hub.watches.start({ server, request, naming: FACADE, caller }, { everyMs, note });
  }

  /** Of the turn's own servers, so that an error tells nothing of the others. */
  #serverFor({ server: given, tool = "" }: Start, run: Run): Server {
    const own = this.#hub.servers.all.filter(({ name }) => run.servers.includes(name));
    const found = given
      ? (own.find(({ name }) => name === given) ??
        own.find(({ rules }) => rules.prefix === given) ??
        serverOfTool(own, `${given}__`))
      : serverOfTool(own, tool);
    if (found) return found;
    const problem = given ? `You have no server ${given}` : "Name the server";
    throw new Fault("not-found", `${problem}. Those that can be watched: ${run.servers.join(", ") || "none"}.`);
  }

  /** Given one that has ended, the hub opens another for the same holder. */
  #sessionFor(run: Run, server: Server): Session {
    const sender = server.perSender ? run.person.sender : undefined;
    const known = this.#sessions.get(keyOf(run, server.name, sender));
    if (known) return known;
    const session = new Session(facadeHolder(sender));
    session.end();
    return session;
  }

  /** A cron job's watches go with it. A job that runs once is deleted by itself. */
  async #checkJobs(): Promise<void> {
    const { watches } = this.#hub;
    const jobOf = ({ origin }: WatchRecord): Origin["job"] => (origin as Origin).job;
    const own = watches.all.filter((record) => jobOf(record)?.runsOnce === false);
    const jobs = own.length > 0 && (await this.#host.service?.getCron?.()?.list({ includeDisabled: true }));
    if (!jobs) return;
    for (const record of own)
      if (!jobs.some(({ id }) => id === jobOf(record)?.id))
        await watches.abandon(record.id, "its cron job was removed");
  }

  #allows({ origin, aim, maker }: WatchRecord): boolean {
    const { watched, bearing } = origin as unknown as WatchOrigin;
    // The host's rules go by names that follow the server's prefix.
    const server = this.#hub.servers.find(aim.server);
    const now = server && isRenamed(server, watched) ? renamed(server, watched, aim, maker.sender) : watched;
    return isStillAllowed(this.#host, now, origin as Origin, bearing);
  }

  async #wake(record: WatchRecord, notice: Notice): Promise<void> {
    if (!this.#timer) throw new Error("the plugin's hooks are off");
    const { watches } = this.#hub;
    const { watched: _watched, bearing: _bearing, ...origin } = record.origin as unknown as WatchOrigin;
    if (!hasAgent(this.#host, origin)) return watches.abandon(record.id, "its agent is gone");
    if (isChatOff(this.#host.config, origin)) return watches.abandon(record.id, "its chat is turned off");
    const tools = this.#allows(record) ? origin.tools : [];
    await this.#wakes.wake({ ...origin, tools }, notice.id, async (woken) => noticeMessage(record, notice, woken));
  }
}

function resourcesOf(server: Server): Watched {
  return { entry: server.rules.prefix, id: utilityName(server, "resources_read"), name: "resources_read" };
}

const isRenamed = ({ rules }: Server, { entry, id }: Watched): boolean =>
  rules.prefix !== entry || !id.startsWith(rules.hostPrefix);

function renamed(server: Server, { name }: Watched, { tool }: WatchRecord["aim"], sender?: string): Watched {
  const entry = server.rules.prefix;
  return tool
    ? { entry, name, id: namesByRealName(server, sender).get(name) ?? server.rules.hostPrefix + name }
    : resourcesOf(server);
}

/** The same words whether it is missing or hidden. */
function toolOf(server: Server, given: string, { person }: Run, has: (id: string) => boolean): Watched {
  const entry = server.rules.prefix;
  const own = [...namesByRealName(server, person.sender)].filter(([, id]) => has(id));
  const [name, id] =
    own.find(([name]) => name === given) ??
    own.find(
      ([name, id]) => [given, server.rules.hostPrefix + given].includes(id) || given === `${server.name}__${name}`,
    ) ??
    [];
  if (name !== undefined && id !== undefined) return { entry, id, name };
  const hint = didYouMean(
    given,
    own.map(([name, id]) => (given.includes("__") ? id : name)),
  );
  throw new Fault("not-found", `You have no tool ${given} of ${server.name}.${hint}`);
}
