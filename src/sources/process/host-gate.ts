/** The owner's say on the hosts that a server's `sandbox` does not list. A host has its port, unless that is 80 or 443. */
export interface HostGate {
  allows(host: string): boolean;
  /** Asks the owner, where that is due. Returns a sentence on how things stand. */
  ask(host: string): string;
}
