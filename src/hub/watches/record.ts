import type { JsonObject } from "../../json-values.ts";
import type { Aim, Maker } from "../calls/record.ts";
import type { Snapshot } from "./snapshot.ts";

/** What a watch has to tell its conversation. */
export interface Notice {
  /** The same each time that it is tried. */
  id: string;
  /** Ours. */
  words: string;
  /** The server's: what differs, or an error. */
  quoted?: string;
}

/** All of a watch that is stored. */
export interface WatchRecord {
  id: string;
  /** `held` waits for the owner's approval. An `ended` one is kept until its conversation has been told. */
  state: "held" | "active" | "paused" | "ended";
  createdAt: number;
  expiresAt: number;
  maker: Maker;
  origin: JsonObject;
  /** The request that each look makes. */
  aim: Aim;
  /** As its agent gave it. */
  everyMs?: number;
  /** Whether its server tells of changes. */
  subscribes: boolean;
  /** What its agent wants to be reminded of. */
  note: string;
  /** A digest of the place and the definition that the owner has allowed to be polled. */
  approved?: string;
  /** When that tool was last sent. A restart must not have it run sooner than they were told. */
  lookedAt?: number;
  /** What its conversation was last told. */
  baseline?: Snapshot;
  changedAt?: number;
  /** Those that it has yet to tell, oldest first. */
  notices: Notice[];
}

/** What a face does for the watches of its conversations. */
export interface WatchFace {
  /** Resolves once the conversation has had it. It may be given one notice twice, if the hub died in between. */
  wake(record: WatchRecord, notice: Notice): Promise<void>;
  /** Whether the face's own policy still lets that person have what is watched. */
  allows(record: WatchRecord): boolean;
}
