import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { type CallRequest, subjectOf, withSubject } from "../../protocol/call-request.ts";
import { META } from "../../protocol/messages.ts";
import { isSliceSpent, pauseIfBusy } from "../../slices.ts";
import { didYouMean } from "../../suggest.ts";
import { settlesWithin } from "../../time.ts";
import { mayCall, NOT_FOR_CALLER } from "../catalog/agents.ts";
import { type Offer, repaired } from "../catalog/offer.ts";
import type { Connection } from "../pool/connection.ts";
import type { RoutedCall } from "./routed-call.ts";

/** A call as its server is to get it. */
export interface Target {
  request: CallRequest;
  tool?: Tool;
}

/** The same words whether it is missing or hidden, so that a caller learns nothing of what policy hides. */
export function notFound(offer: Offer | undefined, { request, naming }: RoutedCall): Fault {
  const { kind, name } = subjectOf(request);
  if (kind === "resource") return new Fault("not-found", "it has no such resource.");
  const list = kind === "tool" ? offer?.tools(naming) : offer?.prompts(naming);
  return new Fault("not-found", `it has no ${kind} "${name}".${didYouMean(name, list?.callable.keys() ?? [])}`);
}

/** Throws if policy hides what a call is for. */
export function checkAllowed(offer: Offer | undefined, call: RoutedCall): void {
  const { server, request, naming, caller } = call;
  if (!mayCall(server.config, caller.session.holder, caller.agent)) throw new Fault("denied", `${NOT_FOR_CALLER}.`);
  const { kind, name } = subjectOf(request);
  const hidden =
    kind === "resource"
      ? !server.catalog.showsResourcesTo(caller.session)
      : kind === "tool" && !offer?.tools(naming).callable.has(name) && offer?.hides(name, naming);
  if (hidden) throw notFound(offer, call);
}

/** What a call is for, or undefined if this offer lacks it. */
export function targetIn(offer: Offer | undefined, call: RoutedCall): Target | undefined {
  checkAllowed(offer, call);
  const { server, request, naming, caller } = call;
  const { kind, name } = subjectOf(request);
  if (kind === "resource") return { request };
  if (kind === "prompt") {
    const prompt = offer?.prompts(naming).callable.get(name);
    return prompt && { request: withSubject(request, prompt.name) };
  }
  const tool = offer?.tools(naming).callable.get(name);
  if (!tool) return undefined;
  if (call.settled) return { request, tool };
  const { params } = request;
  const { tool: shown, restore } = repaired(tool, naming);
  const args = restore(caller.argumentsFor?.(shown.inputSchema) ?? params.arguments ?? {});
  const pinned = caller.session.scope?.sessionKey;
  const pin = pinned && server.rules.gateway && { _meta: { ...params._meta, [META.sessionKey]: pinned } };
  return { request: { method: "tools/call", params: { ...params, ...pin, name: tool.name, arguments: args } }, tool };
}

/** Looks in the connection's own catalog, reading it again once before giving up: the tool may be a moment old. */
export function targetOn(connection: Connection, call: RoutedCall): Target | Promise<Target> {
  const known = connection.catalog && !isSliceSpent() ? targetIn(offerOn(connection, call), call) : undefined;
  return known ? (pauseIfBusy()?.then(() => known) ?? known) : awaitTarget(connection, call);
}

function offerOn(connection: Connection, { server, caller }: RoutedCall): Offer | undefined {
  const catalog = connection.catalog ?? server.catalog.of(connection.terms.sender);
  return catalog && server.catalog.offerOf(catalog, caller.session.scope);
}

async function awaitTarget(connection: Connection, call: RoutedCall): Promise<Target> {
  const offer = (): Offer | undefined => offerOn(connection, call);
  const fresh = !connection.catalog;
  if (fresh) await settlesWithin(connection.listed, LIMITS.freshCatalogWaitMs);
  const pause = pauseIfBusy();
  if (pause) await pause;
  let target = targetIn(offer(), call);
  if (!target) {
    await (fresh ? connection.listed.catch(() => connection.readCatalog()) : connection.readCatalog());
    target = targetIn(offer(), call);
  }
  if (!target) throw notFound(offer(), call);
  return pauseIfBusy()?.then(() => target) ?? target;
}
