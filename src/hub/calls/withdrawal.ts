import type { LiveConfig } from "../../config/live-config.ts";
import type { Config } from "../../config/loader.ts";
import { Fault } from "../../errors.ts";
import type { Store } from "../../store/store.ts";
import { isTokenValid } from "../../store/tokens.ts";
import { mayCall, NOT_FOR_CALLER } from "../catalog/agents.ts";
import { BARE } from "../catalog/naming.ts";
import { approvalOf } from "../catalog/policy.ts";
import type { Servers } from "../catalog/servers.ts";
import type { CallRecord } from "./record.ts";

interface Parts {
  store: Store;
  servers: Servers;
  config: LiveConfig;
}

/** While a file does not parse, there is no telling which servers are gone. */
export function isRemoved({ entries, errors }: Config, server: string): boolean {
  const entry = entries.find(({ name }) => name === server);
  return errors.length === 0 && !entry?.config && !entry?.problem;
}

export const withdrawn = (why: string): Fault => new Fault("expired", `the call was withdrawn: ${why}.`);

/** Why a call's maker has lost its server altogether, which ends even a call that is running. */
export function whyRevoked(
  { store, servers }: Omit<Parts, "config">,
  { maker: { token, agent }, aim }: Pick<CallRecord, "maker" | "aim">,
): Fault | undefined {
  if (token.tokenId && !isTokenValid(store, token.tokenId))
    return withdrawn("its token has been revoked, or has expired");
  const server = aim && servers.find(aim.server);
  return server && !mayCall(server.config, token, agent) ? withdrawn(NOT_FOR_CALLER) : undefined;
}

/** Why a call that has waited may no longer run, if so. With `held`, also one that no longer needs to wait. */
export function whyWithdrawn(
  { store, servers, config }: Parts,
  { maker, aim, firstOutcome, collectable }: Pick<CallRecord, "maker" | "aim" | "firstOutcome" | "collectable">,
  held = false,
): Fault | undefined {
  const { scope } = maker.token;
  const revoked = whyRevoked({ store, servers }, { maker, aim });
  if (revoked || !aim) return revoked;
  const server = servers.find(aim.server);
  if (!server)
    return isRemoved(config.current, aim.server) ? withdrawn("its server is no longer in the config") : undefined;
  if (server.place !== aim.place) return withdrawn("its server's entry now runs or reaches something else");
  if (!aim.tool) return undefined;
  const verdict = approvalOf(server.config.approval, aim.tool);
  const isHidden =
    verdict === "deny" || server.catalog.offerFor({ sender: maker.sender, scope })?.hides(aim.tool.name, BARE);
  if (isHidden) return new Fault("not-found", `it has no tool "${aim.tool.name}".`);
  const isFree = held && collectable && !firstOutcome && verdict === "allow";
  return isFree ? withdrawn("it no longer needs approval, and can be made again") : undefined;
}
