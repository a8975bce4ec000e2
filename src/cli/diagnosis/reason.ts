export type Layer =
  | "config"
  | "disabled"
  | "server down"
  | "sign-in"
  | "no such tool"
  | "toolFilter"
  | "approval"
  | "plugin"
  | "facade"
  | "gateway"
  | "session"
  | "profile"
  | "deny list"
  | "allow list"
  | "sandbox"
  | "policy";

/** One thing that keeps a tool from an agent. */
export interface Reason {
  layer: Layer;
  /** What is in the way, and what to change. */
  problem: string;
  /** The line to change, as `file:line`. */
  place?: string;
}
