/** A server as chat, the console and the terminal show it. The console's page uses this too. */
export interface ServerStatus {
  name: string;
  /** `idle` is the healthy state of a server that nobody is using. */
  state: "connected" | "starting" | "idle" | "needs sign-in" | "failed" | "invalid" | "disabled";
  /** What was chosen, once the server has been reached. */
  transport?: string;
  protocolVersion?: string;
  /** Of the package that Clawspan has installed for it. */
  version?: string;
  tools?: number;
  connections: number;
  error?: string;
}
