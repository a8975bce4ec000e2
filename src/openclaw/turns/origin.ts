import type { Route } from "../host.ts";

/** Whom a turn's calls count as. */
export type Person = {
  /** As the hub names a sender. */
  sender?: string;
  guest: boolean;
  /** Whom an "Allow always" is for. */
  holder: string;
  /** Who this is, in words for the owner. */
  label: string;
  /** As the host's `toolsBySender` knows them. */
  account?: Account;
};

export type Account = {
  messageProvider: string;
  senderId: string;
  senderName?: string;
  senderUsername?: string;
  senderE164?: string;
};

/** All that it takes to wake a conversation, also after a restart. It is saved when a turn begins. */
export type Origin = {
  sessionKey: string;
  sessionId: string;
  agentId?: string;
  /** The same for each run of a cron job. */
  conversation: string;
  /** Where replies go. Web chat needs none, and a run that answers nobody has none. */
  route?: Route;
  person: Person;
  /** The tools that the turn had, as far as the host tells. */
  tools: string[];
  /** A digest of the host's rules for that person. */
  rules?: string;
  contextTokens?: number;
  /** Its harness is not known to keep a woken turn to its tools, so its chat gets a notice instead. */
  noticeOnly?: boolean;
  /** No turn can go on from a cron job's run, so a woken one has to be told its task. */
  job?: { id: string; name: string; prompt: string; runsOnce: boolean; rules: string };
};
