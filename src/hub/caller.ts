import type { Progress } from "@modelcontextprotocol/client";
import type { JsonObject } from "../json-values.ts";
import type { Audience } from "../repair/tool.ts";
import type { LocalFile } from "../store/local-file.ts";
import type { Ask, Session } from "./session.ts";

export const SESSION_ENDED = Symbol("session ended");

/** What a caller can be asked, in the words of MCP's client capabilities. */
export interface Abilities {
  elicitation?: { form?: object; url?: object };
  sampling?: object;
  roots?: object;
}

/** Who is making one call, and where to send what the server says meanwhile. */
export interface Caller {
  session: Session;
  /** Where a face cannot tell these, the call stays within its session. */
  sender?: string;
  agent?: string;
  /** A person who is not the owner. They answer a server's questions, but approvals go to the owner. */
  guest?: boolean;
  /** Whom an "Allow always" is for, where that is not the sender or the agent. */
  holder?: string;
  /** A person who runs a command, and reads its errors themselves. */
  isCommand?: boolean;
  /** Who this is, in words for the owner. */
  label?: string;
  /** Tells apart the conversations of one sender, where they outlast their sessions. */
  conversation?: string;
  /**
   * What the face needs to wake that conversation later. Absent for a caller who has to come back for an outcome. With
   * `noticeOnly` it has to as well, but the face can say in its chat that the call has ended.
   */
  origin?(): JsonObject;
  /** A tool call that takes long goes on without it. */
  goesToBackground?: boolean;
  /**
   * The hub itself is looking for a change, on this caller's behalf. Nobody is asked, and nothing is recorded. A tool that
   * is not free to be polled needs its definition to have been `approved`.
   */
  look?: { approved?: string };
  /** Its reason is `SESSION_ENDED` if the caller has only left, and has not taken the call back. */
  signal?: AbortSignal;
  can?: Abilities;
  ask?: Ask;
  /** It speaks 2026. */
  modern?: boolean;
  /** In the place of `ask`: it looks for its questions in the call's `questions`. */
  polls?: boolean;
  /** In the place of `ask`: it is the owner, with the inbox in view. */
  watchesInbox?: boolean;
  /** A model that the face lends to servers, for a caller that does not sample by itself. */
  model?: Model;
  /** For a caller that has only words, and needs the tool's schema to tell a number from text. */
  argumentsFor?(inputSchema: unknown): JsonObject;
  /** The file that a `clawspan-file:` argument names. It throws a `Fault` for one that this caller may not have. */
  findFile?(name: string): Promise<LocalFile>;
  /** Set where a result goes on to a model or a strict client, and is repaired for them. */
  audience?: Audience;
  logLevel?: string;
  onLog?(params: JsonObject): void;
  onProgress?(progress: Progress): void;
  onTask?(statusMessage: string | undefined): void;
}

/** Both take the parameters of `sampling/createMessage`. */
export interface Model {
  /** Throws an `RpcError` that names what the model cannot do. It runs before anyone is asked. */
  check(params: JsonObject): void;
  complete(params: JsonObject, signal: AbortSignal): Promise<JsonObject>;
}

/** Whose share of the hub's limits a call uses. */
export function accountableFor({
  sender,
  agent,
  session,
}: Pick<Caller, "sender" | "agent"> & { session: Pick<Session, "holder"> }): string {
  return sender ?? agent ?? session.holder.token;
}

/** Whose grants a call goes by. */
export function holderOf({ holder, sender, agent, session }: Caller): string {
  return holder ?? sender ?? agent ?? `session ${session.id}`;
}
