import { agentOf } from "../../hub/catalog/agents.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Expected } from "../../hub/pool/early-start.ts";
import type { Session } from "../../hub/session.ts";
import { membersOf } from "../../json-values.ts";
import { Recent } from "../../recent.ts";
import { toolNames } from "../facades/tool-names.ts";
import { Habits } from "./habits.ts";
import type { Run } from "./runs.ts";

const SEARCHES = new Set(["tool_search", "tool_describe", "tool_search_code"]);

/** A new command under an old name is another server. */
const idOf = ({ name, place }: Server): string => `${name} ${place.slice(0, 8)}`;

interface Conversation {
  runId?: string;
  noteUse(server: string): void;
  /** By server name, the MCP session in which it last called. */
  sessions: Map<string, Session>;
}

/** Reads the signs that a turn is about to call a server, and has that started early. */
export class Signs {
  readonly #hub: Pick<Hub, "servers" | "earlyStart">;
  readonly #habits: Habits;
  readonly #conversations = new Recent<Conversation>();

  constructor(hub: Pick<Hub, "servers" | "earlyStart" | "store">) {
    this.#hub = hub;
    this.#habits = new Habits(hub.store);
  }

  /** A conversation's first turn has habits of its own, and so have cron jobs and heartbeats. */
  turnBegan(run: Run, trigger: string | undefined): void {
    const known = this.#conversations.get(run.sessionId);
    // The host may build the prompt of one turn several times.
    if (run.servers.length === 0 || (run.runId && known?.runId === run.runId)) return;
    const kind = `${run.agentId} ${trigger} ${known ? "later" : "first"}`;
    const usual = this.#habits.usual(kind);
    const { sessions = new Map() } = known ?? {};
    this.#conversations.set(run.sessionId, { runId: run.runId, noteUse: this.#habits.begin(kind), sessions });
    for (const server of this.#serversOf(run))
      if (usual.includes(idOf(server))) this.#hub.earlyStart.expect(server, this.#callerAt(server, run));
  }

  toolAnswered(run: Run, toolName: string, content: unknown[]): void {
    if (!SEARCHES.has(toolName)) return;
    const allowed = new Set(run.tools);
    const servers = new Map(
      this.#serversOf(run).flatMap((server) =>
        toolNames(server, run.person.sender).map((name) => [name, server] as const),
      ),
    );
    const words = content.flatMap((block) => `${membersOf(block).text}`.match(/[\w-]+/g) ?? []);
    const found = words.flatMap((word) => (allowed.has(word) && servers.get(word)) || []);
    this.#hub.earlyStart.found(found, (server) => this.#callerAt(server, run));
  }

  called(run: Run, name: string, session: Session): void {
    const [conversation, server] = [this.#conversations.get(run.sessionId), this.#hub.servers.find(name)];
    conversation?.sessions.set(name, session);
    if (server) conversation?.noteUse(idOf(server));
  }

  /** Those that its policy leaves it. */
  #serversOf(run: Run): Server[] {
    return run.servers.flatMap((name) => this.#hub.servers.find(name) ?? []);
  }

  #callerAt({ name }: Server, { sessionId, agentId, person }: Run): Expected {
    return {
      session: this.#conversations.get(sessionId)?.sessions.get(name),
      sender: person.sender,
      agent: agentOf(agentId),
    };
  }
}
