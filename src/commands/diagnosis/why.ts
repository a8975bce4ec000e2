import type { Tool } from "@modelcontextprotocol/client";
import { quote } from "shlex";
import { setCommand } from "../../advice.ts";
import type { Entry, Place } from "../../config/entry.ts";
import type { HostSection } from "../../config/host-file.ts";
import { isDenied } from "../../config/host-names.ts";
import type { ServerConfig } from "../../config/server-config.ts";
import { Fault, messageOf } from "../../errors.ts";
import { isForAgent } from "../../hub/catalog/agents.ts";
import { approvalOf, passesFilter, restricts } from "../../hub/catalog/policy.ts";
import type { Hub } from "../../hub/hub.ts";
import { type JsonObject, valueAt } from "../../json.ts";
import { SEPARATOR } from "../../protocol/tool-names.ts";
import { didYouMean } from "../../suggest.ts";
import type { Command, Context, Output, Sender } from "../command.ts";
import { lineOf } from "./config-line.ts";
import { tryServer } from "./connection-test.ts";
import { type Explanation, hidden, output, type Reason } from "./explanation.ts";
import { findBreaks, hostOf } from "./host-entries.ts";
import { HostRules, NO_SENDER } from "./host-rules.ts";
import { askHost, type HostVerdict, type PolicyQuery } from "./host-verdict.ts";
import { findOwner, findTool } from "./subject.ts";

function filtered(filter: ServerConfig["toolFilter"], name: string, place: Place): Reason[] {
  if (passesFilter(filter, name)) return [];
  const rule = filter?.exclude?.find((pattern) => restricts(pattern, name));
  const list = rule === undefined ? "include" : "exclude";
  const cure = setCommand(
    rule === undefined ? { "toolFilter.include+": name } : { "toolFilter.exclude-": rule },
    place.path.at(-1),
  );
  const what =
    rule === undefined ? `does not have it. To add it, use ${cure}` : `has "${rule}". To take it out, use ${cure}`;
  const problem = `${place.path.join(".")}.toolFilter.${list} ${what}.`;
  return [{ layer: "toolFilter", problem, place: lineOf(place, "toolFilter", list) }];
}

function turnedOff(place: Place): Reason {
  const problem = `${place.path.join(".")} is turned off. To turn it on, use ${setCommand({ enabled: true }, place.path.at(-1))}.`;
  return { layer: "disabled", problem, place: lineOf(place, "enabled") };
}

/** What the hub itself does with a tool, from a real attempt to reach its server. */
async function askHub(hub: Hub, entry: Entry, name: string): Promise<[Explanation, Tool?]> {
  const { config, problem, place } = entry;
  if (problem) return [hidden(name, { layer: "config", problem, place: lineOf(place) })];
  if (!config) return [hidden(name, turnedOff(place))];
  const server = hub.servers.get(entry.name);
  const { failure } = await tryServer(hub, server);
  const reasons: Reason[] = [];
  if (failure) {
    const layer = failure.step === "sign-in" ? "sign-in" : "server down";
    reasons.push({ layer, problem: failure.problem, place: layer === "sign-in" ? undefined : lineOf(place) });
  }
  const { tool, id, known } = findTool(server, name);
  if (!tool && failure) return [hidden(name, ...reasons)];
  if (!tool) {
    const hint = didYouMean(name, known) || ` "clawspan tools ${quote(entry.name)}" lists what it has.`;
    return [hidden(name, { layer: "no such tool", problem: `Server "${entry.name}" has no such tool.${hint}` })];
  }
  const hiding = filtered(config.toolFilter, tool.name, place);
  const approval = approvalOf(config.approval, tool);
  if (approval === "deny") {
    const problem = `${place.path.join(".")}.approval denies it. Use ${setCommand({ [`approval.${tool.name}`]: "ask" }, entry.name)}, or allow.`;
    hiding.push({ layer: "approval", problem, place: lineOf(place, "approval") });
  }
  const notes = approval === "ask" ? ["Each call waits for approval."] : [];
  return [{ tool: id, visible: hiding.length === 0, confirmed: true, reasons: [...reasons, ...hiding], notes }, tool];
}

/** What keeps one of our servers from reaching OpenClaw at all. */
async function unwired(hub: Hub, host: HostSection, key: string): Promise<Reason[]> {
  const file = `${hub.config.paths.hostConfig}`;
  if (!host.pluginIsOn) {
    const place = lineOf({ file, path: ["plugins", "entries", "clawspan"] });
    return [{ layer: "plugin", problem: 'The plugin is not on in OpenClaw. Run "clawspan setup".', place }];
  }
  const place = lineOf({ file, path: ["mcp", "servers", key] });
  return (await findBreaks(hub, host))
    .filter(({ entry }) => entry === key)
    .map(({ kind, problem }) => ({ layer: kind === "disabled" ? kind : "facade", problem, place }));
}

/** What the entry in `mcp.servers` and the session's own switches say. Both go by the server's own names. */
function switchedOff(host: HostSection, file: string, key: string, name: string, { session }: HostVerdict): Reason[] {
  const place = { file, path: ["mcp", "servers", key] };
  const entry = (valueAt(host.config, ...place.path) ?? {}) as JsonObject;
  const { mcpServers, mcpToolsDeny } = session?.toolOverrides ?? {};
  const reasons = filtered(entry.toolFilter as ServerConfig["toolFilter"], name, place);
  if (entry.enabled === false) reasons.unshift(turnedOff(place));
  if (mcpServers?.[key] === false || mcpToolsDeny?.[key]?.includes(name)) {
    const problem = "It is switched off for this session alone. Switch it on there in OpenClaw's Control UI.";
    reasons.push({ layer: "session", problem });
  }
  return reasons;
}

/** Why a server's `agents` keeps it from an agent, or with none, from MCP clients. */
function forOthers({ name, config, place }: Entry, agent?: string): Reason[] {
  if (!config || isForAgent(config, agent)) return [];
  const change = agent ? setCommand({ "agents+": agent }, name) : setCommand({ agents: "" }, name);
  const problem = `${place.path.join(".")}.agents gives the server only to ${config.agents?.join(", ")}. To change that, use ${change}.`;
  return [{ layer: "agents", problem, place: lineOf(place, "agents") }];
}

/** OpenClaw's verdict, with the lines of its config that explain it. */
async function askOpenClaw(
  { hub, reach }: Context,
  host: HostSection,
  question: PolicyQuery,
  realName: string,
  ours: Entry | undefined,
): Promise<Explanation> {
  const { id, entry } = question;
  const verdict = await askHost(await hub.config.loader.localGateway(), question);
  const { agent, session, visible, notices, known } = verdict;
  const answer = { tool: id, confirmed: visible !== undefined, agent, session: session?.key, notes: notices };
  const file = `${hub.config.paths.hostConfig}`;
  const rulesFor = (sender: Sender): HostRules => new HostRules(host.config, question, { ...verdict, sender }, file);
  const rules = rulesFor(reach?.sender ?? NO_SENDER);
  const senders = rules.againstOthers.map(
    ({ problem, place }) => `Some senders may not have it: ${problem} (${place})`,
  );
  const reasons = [...(entry ? switchedOff(host, file, entry, realName, verdict) : []), ...rules.against];
  // OpenClaw's verdict leaves out both our hook and the sender.
  const excluded = ours ? forOthers(ours, agent) : [];
  if (excluded.length > 0) return { ...answer, visible: false, confirmed: true, reasons: [...excluded, ...reasons] };
  if (visible && reasons.some(({ layer }) => layer === "toolsBySender"))
    return { ...answer, visible: false, confirmed: false, reasons, notes: senders };
  if (visible === false && reasons.length === 0 && rulesFor(NO_SENDER).against.length > 0)
    return { ...answer, visible: null, confirmed: false, reasons, notes: senders };
  if (visible && !rules.isSandboxed) return { ...answer, visible, reasons: [], notes: [...notices, ...senders] };
  if (visible) {
    const { sandbox } = rules;
    const check = `openclaw sandbox explain --session ${quote(`${session?.key}`)}`;
    const note = `OpenClaw's verdict leaves the sandbox out, so that part is read from its config. See: ${check}`;
    return {
      ...answer,
      visible: sandbox.length > 0 ? false : null,
      confirmed: false,
      reasons: sandbox,
      notes: [note, ...senders],
    };
  }

  if (visible === undefined) {
    const cause = session ? "the session has had no turn under the present config" : `${agent} has no session`;
    const note = `OpenClaw has no verdict yet, because ${cause}. Send it any message, and ask again.`;
    return { ...answer, visible: reasons.length > 0 ? false : null, reasons, notes: [note, ...senders] };
  }
  if (reasons.length === 0) {
    const { inForce } = rules;
    const where = inForce.length > 0 ? ` In force are: ${inForce.join(", ")}.` : "";
    const problem = `OpenClaw does not list it, and no line of its config names it.${didYouMean(id, known)}${where}`;
    reasons.push({ layer: "policy", problem });
  }
  return { ...answer, visible, reasons };
}

/** With `--config` there is no OpenClaw to ask, and the hub applies that file's `tools.deny` itself. */
function forClients(hub: Hub, ours: Entry, answer: Explanation, name: string): Output {
  const rule = hub.config.current.deny.find((each) => isDenied([each], [answer.tool, name]));
  const hiding = forOthers(ours);
  if (rule !== undefined) {
    const place = lineOf({ file: hub.config.paths.config, path: ["tools", "deny"] });
    hiding.push({ layer: "deny list", problem: `tools.deny has "${rule}". Take it out.`, place });
  }
  if (hiding.length === 0) return output(answer, false);
  return output({ ...answer, visible: false, reasons: [...answer.reasons, ...hiding] }, false);
}

export const why: Command = async (context, [name = ""], options) => {
  const { hub, terminal } = context;
  const { agent, session } = options as Pick<PolicyQuery, "agent" | "session">;
  if (hub.config.current.errors.length > 0) throw new Fault("usage", hub.config.current.errors.join("\n"));
  const host = hostOf(hub);
  if (!host && (agent ?? session) !== undefined) {
    throw new Fault("usage", "Agents do not get the servers of a file given with --config. Leave that option out.");
  }
  terminal?.progress(`Following ${name}…`);
  const { ours, key } = await findOwner(hub, host, name);
  const [own, tool] = ours ? await askHub(hub, ours, name) : [];
  if (ours && own && !host) return forClients(hub, ours, own, name);
  if (own && !own.visible) return output(own);
  if (!host) throw new Fault("not-found", `There is no tool "${name}".`);

  const [id, before] = [own?.tool ?? name, own?.reasons ?? []];
  const breaks = ours && key ? await unwired(hub, host, key) : [];
  const excluded = ours && agent ? forOthers(ours, agent) : [];
  if (breaks.length > 0) return output(hidden(id, ...before, ...excluded, ...breaks));
  const realName = tool?.name ?? name.slice(name.indexOf(SEPARATOR) + SEPARATOR.length);
  try {
    const theirs = await askOpenClaw(context, host, { id, entry: key, agent, session }, realName, ours);
    const notes = [...(own?.notes ?? []), ...theirs.notes];
    return output({ ...theirs, reasons: [...before, ...theirs.reasons], notes });
  } catch (error) {
    if (!(error instanceof Fault) || error.kind !== "unreachable") throw error;
    const problem = `${messageOf(error)} "openclaw gateway status" says whether it runs.`;
    return output({ ...hidden(id, ...before, { layer: "gateway", problem }), visible: null, confirmed: false });
  }
};
