/** The owner's say on the hosts that a server's `sandbox` does not list. A host has its port, unless that is 80 or 443. */
export interface HostGate {
  allows(host: string): boolean;
  /** Asks the owner, where that is due. Returns a sentence on how things stand. */
  ask(host: string): string;
}

/** The sandbox's notes on connections in a failure's text. Each says how the owner can allow one. */
export const connectionNotesIn = (failure: string): string[] =>
  failure.match(/^The sandbox (blocked its connection to|lets it connect only) .*/gm) ?? [];
