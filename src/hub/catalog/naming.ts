import type { Audience } from "../../repair/tool.ts";
import { exposedNames } from "./names.ts";

/** How a face shows servers' tools to its clients. */
export interface Naming {
  audience: Audience;
  /** For each of a server's real names, the one that a model ends up with. Absent if they are the same. */
  names?(prefix: string, realNames: string[]): Map<string, string>;
  /**
   * The client makes those names itself from the real ones, and applies its own policy to them. So it is shown what a
   * deny rule hides, in order to number colliding names as its rules expect, and no tool that calls other tools.
   */
  clientRenames?: boolean;
}

/** `server__tool`. */
export const PREFIXED: Naming = { audience: "any", names: exposedNames };
/** Real names, for an endpoint with one server. */
export const BARE: Naming = { audience: "any" };
