import { digest } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { DECISIONS } from "../../protocol/inbox-item.ts";
import type { HostGate } from "../../sources/process/host-gate.ts";
import { type Grant, isGranted } from "../../store/grants.ts";
import type { Store } from "../../store/store.ts";
import type { Server } from "../catalog/server.ts";
import type { Servers } from "../catalog/servers.ts";
import { decisionForm } from "./approvals.ts";
import { newId } from "./call.ts";
import type { Inbox, StoredItem } from "./inbox.ts";

/** Whom "Allow always" is kept for. A process serves many callers, so it is for none of them. */
const HOLDER = "sandbox";
const ENDINGS = { yes: "The call that needed it can be made again.", no: "It is not asked again for a day." };

/** What an answer is about. It outlives an edit of the sandbox, but not one of what runs in it. */
function scopeOf({ name, config }: Server): { definition: string; topic: string } {
  const definition = digest({ ...config.target, sandbox: undefined });
  return { definition, topic: `hosts ${name} ${definition}` };
}

/**
 * Puts the hosts that a confined server wants in the inbox. Its connection is refused meanwhile: no client waits as long
 * as a person takes.
 */
export function hostGateFor(server: Server, store: Store, inbox: Inbox): HostGate {
  const { name, config } = server;
  const { definition, topic } = scopeOf(server);
  const grantOf = (host: string): Grant => ({ server: name, tool: host, holder: HOLDER, definition });
  const items = (): StoredItem[] => store.tryRead(() => inbox.latelyWithTopic(topic)) ?? [];
  const isOnce = ({ answered, answeredAt = 0 }: StoredItem): boolean =>
    answered?.words === DECISIONS.once && Date.now() < answeredAt + LIMITS.hostOnceMs;
  return {
    allows: (host) => isGranted(store, grantOf(host)) || items().some((item) => item.subject === host && isOnce(item)),
    ask(host) {
      if (config.secrets.redact(host) !== host) return "Its name holds a secret, so the owner was not asked.";
      const known = items();
      const last = known.findLast(({ subject }) => subject === host);
      if (last?.answered?.words === DECISIONS.deny) return "The owner has denied it.";
      const asked = (id: string): string =>
        `The owner has been asked (${id} in the inbox). Try again once they allow it.`;
      if (last?.status === "open") return asked(last.id);
      const hasRoom = known.filter(({ status }) => status === "open").length < LIMITS.waitingHosts;
      if (!hasRoom || !store.tryRead(() => inbox.hasRoomFor(topic)))
        return "The owner was not asked, since too many questions wait for them already.";
      const id = newId();
      const once = `"${DECISIONS.once}" holds for ${LIMITS.hostOnceMs / 60_000} minutes.`;
      const params = decisionForm(
        `Allow ${name} to reach ${host}?\nIt could send there all that it can read. ${once}`,
        DECISIONS,
      );
      store.writeSoon(topic, () => {
        const isNew = !inbox.withTopic(topic).some(({ subject }) => subject === host);
        const item = { id, server: name, subject: host, topic, params, grant: grantOf(host), endings: ENDINGS };
        if (isNew && inbox.hasRoomFor(topic)) inbox.post({ ...item, kind: "host" });
      });
      return asked(id);
    },
  };
}

/** Has a confined server that could not start tried again, once each time that the owner allows it a host. */
export function retryWhenAllowed(servers: Servers, store: Store, inbox: Inbox, retry: (server: Server) => void): void {
  /** By server, the answers that it has been tried with. */
  const taken = new Map<string, Set<string>>();
  inbox.changes.listen(() => {
    for (const server of servers.all.filter(({ config, health }) => config.confinement && health.error)) {
      const items = store.tryRead(() => inbox.latelyWithTopic(scopeOf(server).topic));
      if (!items) continue;
      const allowed = items.filter(({ answered }) => answered && answered.words !== DECISIONS.deny);
      if (allowed.some(({ id }) => !taken.get(server.name)?.has(id))) retry(server);
      taken.set(server.name, new Set(allowed.map(({ id }) => id)));
    }
  });
}
