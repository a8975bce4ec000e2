import type { Confinement } from "../../config/confinement.ts";
import { lazy } from "../../lazy.ts";
import type { HostGate } from "./host-gate.ts";
import type { Launch, Sandbox } from "./sandbox/sandbox.ts";

const loadSandbox = lazy(() => import("./sandbox/sandbox.ts"));

/**
 * See `Sandbox.open`. A server's `confinement` can be spread and given other `read`, `write` and `network`, as for its
 * installation, or for a program whose folders cannot be told from its command.
 */
export async function confine(launch: Launch, confinement: Confinement, gate?: HostGate): Promise<Sandbox> {
  return (await loadSandbox()).Sandbox.open(launch, confinement, gate);
}
