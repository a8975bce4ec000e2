import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { digest } from "../../json.ts";
import { definitionDigestOf } from "../../protocol/catalog.ts";
import { sizeText } from "../../protocol/file-reference.ts";
import { DECISIONS, RERUN, WATCH } from "../../protocol/inbox-item.ts";
import type { Elicitation, ElicitResult } from "../../protocol/input-request.ts";
import { type Grant, isGranted } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";
import { approvalOf } from "../catalog/policy.ts";
import type { Server } from "../catalog/server.ts";
import type { Enquiry } from "./asking.ts";
import type { CallRecord, Maker } from "./record.ts";

/** The name under which "Allow always" is kept for a server's use of the model. */
const SAMPLING = "(sampling)";

export function decisionForm(message: string, decisions: Record<string, string>): Elicitation {
  const decision = { type: "string", title: "Decision", enum: Object.values(decisions) };
  return {
    mode: "form",
    message,
    requestedSchema: { type: "object", properties: { decision }, required: ["decision"] },
  };
}

export function agrees({ action, content }: ElicitResult): boolean {
  const decisions: unknown[] = [DECISIONS.once, DECISIONS.always, RERUN.once, WATCH.once];
  return action === "accept" && decisions.includes(content?.decision);
}

/** Characters that would hide or reorder text are shown as escapes, so that a person approves what is really sent. */
export function asShown(value: unknown): string {
  const escaped = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return JSON.stringify(value, null, 1).replace(/\p{Cf}/gu, escaped);
}

/** What an approval is of: this definition, at what the server's entry runs or reaches. Without a tool, sampling. */
export function grantFor({ name, config }: Server, { holder, label }: Maker, tool?: Tool): Grant {
  const definition = digest([config.target, tool ? definitionDigestOf(tool) : ""]);
  return { server: name, tool: tool?.name ?? SAMPLING, holder, label, definition };
}

/** A grant to an agent covers each of its runs that has no sender. */
export function isGrantedTo(store: Store, grant: Grant, { sender, agent }: Maker): boolean {
  return isGranted(store, grant) || (!sender && !!agent && isGranted(store, { ...grant, holder: agent }));
}

export function needsApproval(
  store: Store,
  server: Server,
  { maker, approved }: Pick<CallRecord, "maker" | "approved">,
  tool: Tool,
): boolean {
  if (approvalOf(server.config.approval, tool) !== "ask") return false;
  const grant = grantFor(server, maker, tool);
  return approved !== grant.definition && !isGrantedTo(store, grant, maker);
}

export function approvalEnquiry(server: Server, { maker, aim }: CallRecord, tool: Tool, args: unknown): Enquiry {
  const shown = asShown(server.config.secrets.redactResult(args));
  const files = aim?.files?.map(({ name, size }) => `It gets the file ${asShown(name)}, of ${sizeText(size)}.`) ?? [];
  const question = [`Allow the tool ${asShown(tool.name)} to run with these arguments?`, shown, ...files];
  const params = decisionForm(question.join("\n"), DECISIONS);
  return { kind: "approval", params, grant: grantFor(server, maker, tool), ownerOnly: maker.guest };
}

/** A tool may be polled freely only if it is marked read-only, and each call to it needs no approval. */
export function isFreeToPoll(store: Store, server: Server, maker: Maker, tool: Tool): boolean {
  return tool.annotations?.readOnlyHint === true && !needsApproval(store, server, { maker }, tool);
}

export function checkMayBePolled(
  store: Store,
  server: Server,
  maker: Maker,
  tool: Tool,
  { approved }: { approved?: string },
): void {
  if (approved === grantFor(server, maker, tool).definition || isFreeToPoll(store, server, maker, tool)) return;
  throw new Fault("denied", `"${tool.name}" or its settings have changed, so a watch on it now needs the owner's yes.`);
}
