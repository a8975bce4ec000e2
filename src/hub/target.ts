import type { Tool } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { isObject, type JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { META } from "../protocol.ts";
import { pauseIfBusy } from "../slices.ts";
import { didYouMean } from "../suggest.ts";
import { settlesWithin } from "../time.ts";
import type { Call } from "./call.ts";
import type { Connection } from "./connection.ts";
import { type Offer, repaired } from "./offer.ts";

/** A call as its server is to get it. */
export interface Target {
  params: JsonObject;
  tool?: Tool;
}

/** The tool or prompt that a request names. A request about a resource names none. */
export function nameIn(method: string, params: JsonObject): string | undefined {
  const holder = method === "completion/complete" ? params.ref : method.startsWith("resources/") ? undefined : params;
  return isObject(holder) && holder.type !== "ref/resource" ? `${holder.name}` : undefined;
}

/** The same words whether it is missing or hidden, so that a caller learns nothing of what policy hides. */
function notFound(offer: Offer | undefined, { method, params, naming }: Call): Fault {
  const name = nameIn(method, params);
  if (name === undefined) return new Fault("not-found", "it has no such resource.");
  const [kind, directory] =
    method === "tools/call" ? ["tool", offer?.tools(naming)] : ["prompt", offer?.prompts(naming)];
  return new Fault("not-found", `it has no ${kind} "${name}".${didYouMean(name, directory?.callable.keys() ?? [])}`);
}

/** Throws if policy hides what a call is for. */
export function checkAllowed(offer: Offer | undefined, call: Call): void {
  const { server, method, params, naming, caller } = call;
  const name = nameIn(method, params);
  const hidden =
    name === undefined
      ? !server.showsResourcesTo(caller.session)
      : method === "tools/call" && !offer?.tools(naming).callable.has(name) && offer?.hides(name, naming);
  if (hidden) throw notFound(offer, call);
}

/** What a call is for, or undefined if this offer lacks it. */
function targetIn(offer: Offer | undefined, call: Call): Target | undefined {
  checkAllowed(offer, call);
  const { server, method, params, naming, caller } = call;
  const name = nameIn(method, params);
  if (name === undefined) return { params };
  if (method !== "tools/call") {
    const prompt = offer?.prompts(naming).callable.get(name);
    const renamed = { name: prompt?.name };
    return (
      prompt && { params: { ...params, ...(isObject(params.ref) ? { ref: { ...params.ref, ...renamed } } : renamed) } }
    );
  }
  const tool = offer?.tools(naming).callable.get(name);
  if (!tool) return undefined;
  const { tool: shown, restore } = repaired(tool, naming);
  const args = restore(caller.argumentsFor?.(shown.inputSchema) ?? (params.arguments as JsonObject | undefined) ?? {});
  const pinned = caller.session.scope?.sessionKey;
  const pin = pinned && server.isGateway && { _meta: { ...(params._meta as object), [META.sessionKey]: pinned } };
  return { params: { ...params, ...pin, name: tool.name, arguments: args }, tool };
}

/** Looks in the connection's own catalog, reading it again once before giving up: the tool may be a moment old. */
export async function targetOn(connection: Connection, call: Call): Promise<Target> {
  const offer = (): Offer | undefined => {
    const catalog = connection.catalog ?? call.server.catalogOf(connection.terms.sender);
    return catalog && call.server.offerOf(catalog, call.caller.session.scope);
  };
  const fresh = !connection.catalog;
  if (fresh) await settlesWithin(connection.listed, LIMITS.freshCatalogWaitMs);
  await pauseIfBusy();
  let target = targetIn(offer(), call);
  if (!target) {
    await (fresh ? connection.listed.catch(() => connection.readCatalog()) : connection.readCatalog());
    target = targetIn(offer(), call);
  }
  if (!target) throw notFound(offer(), call);
  await pauseIfBusy();
  return target;
}
