import type { Output } from "../command.ts";
import { styled } from "../format.ts";

// What `why` finds, and how it is told.

export type Layer =
  | "config"
  | "disabled"
  | "server down"
  | "sign-in"
  | "no such tool"
  | "toolFilter"
  | "approval"
  | "agents"
  | "plugin"
  | "facade"
  | "gateway"
  | "session"
  | "profile"
  | "deny list"
  | "allow list"
  | "toolsBySender"
  | "sandbox"
  | "policy";

/** One thing that keeps a tool from an agent. */
export interface Reason {
  layer: Layer;
  /** What is in the way, and what to change. */
  problem: string;
  /** The line to change, as `file:line`. */
  place?: string;
}

export interface Explanation {
  /** The name that agents know it by. */
  tool: string;
  /** Null where this is not confirmed, and nothing speaks against the tool. */
  visible: boolean | null;
  /** False if this rests on OpenClaw's config, for want of its verdict. */
  confirmed: boolean;
  agent?: string;
  session?: string;
  /** In the order in which they stand between the server and the agent. A tool that is listed may still fail. */
  reasons: Reason[];
  notes: string[];
}

export const hidden = (tool: string, ...reasons: Reason[]): Explanation => ({
  tool,
  visible: false,
  confirmed: true,
  reasons,
  notes: [],
});

function headline({ tool, visible, confirmed, agent, session, reasons }: Explanation, ofAgents: boolean): string {
  const who = agent ? `Agent ${agent}${session ? `, in ${session},` : ""}` : ofAgents ? "Agents" : "MCP clients";
  if (reasons.some(({ layer }) => layer === "gateway")) return `✗ OpenClaw could not be asked about ${tool}.`;
  if (visible === null) return `? ${who} should see ${tool}${reasons.length > 0 ? ", but its calls fail" : ""}.`;
  if (!visible) return `✗ ${who} ${confirmed ? "cannot" : "should not"} see ${tool}.`;
  return reasons.length > 0 ? `✗ ${who} can see ${tool}, but its calls fail.` : `✓ ${who} can see ${tool}.`;
}

export function output(answer: Explanation, ofAgents = true): Output {
  const { visible, reasons, notes } = answer;
  const lines = reasons.flatMap(({ layer, problem, place }) => [
    ...`${layer}: ${problem}`.split("\n"),
    ...(place ? [`  ${place}`] : []),
  ]);
  const failed = visible === false || reasons.length > 0;
  return {
    data: { ...answer, layer: reasons[0]?.layer },
    text: [headline(answer, ofAgents), ...[...lines, ...notes].map((line) => `    ${line}`)].join("\n"),
    failed,
    paint: (line, index) => (index === 0 && visible !== null ? styled(failed ? "red" : "green", line) : line),
  };
}
