// How the hooks know a woken turn. They may run before the hub is there, so this needs nothing of it.

export interface Provenance {
  kind: string;
  sourceTool?: string;
}

export const WAKE_PROVENANCE = { kind: "internal_system", sourceTool: "clawspan" };

export const isWake = (provenance?: Provenance): boolean =>
  provenance?.kind === WAKE_PROVENANCE.kind && provenance.sourceTool === WAKE_PROVENANCE.sourceTool;

/** The turn with which the host goes on from one that a restart cut short. It has no sender and no limits. */
export const isRecovery = (provenance?: Provenance): boolean =>
  provenance?.kind === "internal_system" && provenance.sourceTool === "main_session_restart_recovery";
