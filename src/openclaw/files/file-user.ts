import type { Route } from "../host.ts";
import type { Origin } from "../turns/origin.ts";
import { WEB_CHAT } from "../turns/people.ts";
import type { Run } from "../turns/runs.ts";

/** A turn, as far as files go. */
export interface FileUser {
  agentId?: string;
  sessionKey: string;
  /** A subagent's files are those of the conversation that it works for. */
  conversation: string;
  holder: string;
  guest: boolean;
  /** The chat that it began in, whose attachments its person has seen. */
  chat?: string;
  /** Whether policy lets it have the host's `read`. */
  mayRead: boolean;
}

export const chatOf = ({ channel, to }: Partial<Route>): string =>
  channel === WEB_CHAT ? `chat ${channel}` : `chat ${channel} ${to}`;

export function fileUserOf(run: Run): FileUser {
  const { agentId, sessionKey, conversation, person, route, channel, parent, mayRead } = run;
  const chat = route || channel === WEB_CHAT ? chatOf(route ?? { channel }) : undefined;
  const own = { conversation, holder: person.holder, guest: person.guest, chat };
  return { ...(parent ? fileUserOf(parent) : own), agentId, sessionKey, mayRead };
}

/** For a turn that is about to be woken. */
export function fileUserAt({ agentId, sessionKey, conversation, person: { holder, guest } }: Origin): FileUser {
  return { agentId, sessionKey, conversation, holder, guest, mayRead: false };
}
