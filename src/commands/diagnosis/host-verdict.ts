import type { GatewayTarget } from "../../config/server-config.ts";
import { Fault, messageOf } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { type GatewayRpc, withRpc } from "../../sources/gateway/gateway-rpc.ts";
import { didYouMean } from "../../suggest.ts";

/** An agent's latest sessions, among which one is picked if it has no main one. */
const SESSIONS_READ = 50;

/** A row of OpenClaw's `sessions.list`, as far as it bears on tools. */
export interface HostSession {
  key: string;
  agentId?: string;
  isMain?: boolean;
  isBackground?: boolean;
  modelProvider?: string;
  model?: string;
  toolOverrides?: { mcpServers?: Record<string, boolean>; mcpToolsDeny?: Record<string, string[]> };
}

interface Inventory {
  groups: { tools: { id: string; mcpServer?: string; mcpToolName?: string; deniedBySession?: boolean }[] }[];
  notices?: { id: string; message: string; servers?: string[] }[];
}

export interface PolicyQuery {
  /** OpenClaw's name for the tool. */
  id: string;
  /** For an MCP tool, the key of its entry in `mcp.servers`. */
  entry?: string;
  agent?: string;
  session?: string;
}

export interface HostVerdict {
  agent: string;
  /** Absent if the agent has none yet. */
  session?: HostSession;
  /** Absent while OpenClaw does not know: it works out a session's MCP tools only in a turn. */
  visible?: boolean;
  /** What OpenClaw says about this tool. */
  notices: string[];
  /** The names of all that the session has. */
  known: string[];
}

async function findSession(
  rpc: GatewayRpc,
  { agent: chosen, session: key }: PolicyQuery,
): Promise<[string, HostSession?]> {
  const { agents, defaultId, mainKey } = (await rpc("agents.list", {})) as {
    agents: { id: string }[];
    defaultId: string;
    mainKey: string;
  };
  const ids = agents.map(({ id }) => id);
  const owner = /^agent:([^:]+):/.exec(key ?? "")?.[1];
  const agent = (chosen ?? owner ?? defaultId).toLowerCase();
  if (!ids.includes(agent)) throw new Fault("usage", `OpenClaw has no agent "${agent}". It has: ${ids.join(", ")}.`);
  if (owner && owner.toLowerCase() !== agent) throw new Fault("usage", `Session "${key}" is not one of ${agent}'s.`);

  const fullKey = owner ? key : `agent:${agent}:${key ?? mainKey}`;
  const { session } = (await rpc("sessions.describe", { key: fullKey })) as { session?: HostSession | null };
  if (session) return [agent, session];
  const listed = await rpc("sessions.list", { agentId: agent, limit: SESSIONS_READ });
  const { sessions } = listed as { sessions: HostSession[] };
  if (key === undefined) return [agent, sessions.find(({ isBackground }) => !isBackground)];
  const keys = sessions.map((each) => each.key);
  throw new Fault("usage", `OpenClaw has no session "${fullKey}".${didYouMean(`${fullKey}`, keys)}`);
}

async function ask(rpc: GatewayRpc, question: PolicyQuery): Promise<HostVerdict> {
  const [agent, session] = await findSession(rpc, question);
  if (!session) return { agent, notices: [], known: [] };
  const { groups, notices = [] } = (await rpc("tools.effective", { sessionKey: session.key })) as Inventory;
  const id = question.id.toLowerCase();
  const tools = groups.flatMap((group) => group.tools).filter((tool) => !tool.deniedBySession);
  const known = tools.map((tool) => tool.id);
  const listed = known.some((name) => name.toLowerCase() === id);
  // A server that policy rules out altogether is not among those that OpenClaw has yet to list.
  const pending = notices.some(({ servers }) => question.entry !== undefined && servers?.includes(question.entry));
  const about = notices.filter((notice) => notice.id.toLowerCase().includes(id)).map(({ message }) => message);
  return { agent, session, visible: listed || (pending ? undefined : false), notices: about, known };
}

/** Whether a session has a tool, by OpenClaw's own account. Asking changes nothing there. */
export async function askHost(target: GatewayTarget, question: PolicyQuery): Promise<HostVerdict> {
  try {
    return await withRpc(target, "operator.read", AbortSignal.timeout(LIMITS.hostVerdictMs), (rpc) =>
      ask(rpc, question),
    );
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("unreachable", `The gateway at ${new URL(target.url).host} did not answer: ${messageOf(error)}.`);
  }
}
