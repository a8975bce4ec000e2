import type { Confinement } from "./confinement.ts";
import type { CustomTool } from "./gateway-tools.ts";
import type { SandboxOptions, ServerOptions } from "./schema.ts";
import type { Secrets } from "./secrets.ts";

// An entry once it has been read: what to run or reach, and how.

export interface LocalTarget {
  transport: "stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd?: string;
  /** With absolute paths. */
  sandbox?: SandboxOptions;
}

/** Both spellings of the OAuth options, as one. */
export type SignInOptions = NonNullable<ServerOptions["auth"]> &
  Pick<NonNullable<ServerOptions["oauth"]>, "redirectUrl" | "clientMetadataUrl"> & { perSender: boolean };

export interface RemoteTarget extends Pick<ServerOptions, "sslVerify" | "clientCert" | "clientKey" | "caCert"> {
  transport: "detect" | "streamable-http" | "sse";
  url: string;
  /** With lower-case names, `apiKey` and the URL's user and password folded in. */
  headers: Record<string, string>;
  /** Absent where a fixed Authorization header stands in for signing in. */
  signIn?: SignInOptions;
}

export interface GatewayTarget extends Omit<RemoteTarget, "transport"> {
  transport: "gateway";
  /** The gateway tells its tools' schemas only to its own machine. */
  loopback: boolean;
  tools: string[];
  custom: CustomTool[];
  /** Why some of the config is not in force, for the person behind a client. */
  notice?: string;
}

export const PASSED_ON = [
  "backgroundAfterMs",
  "idleTimeoutMs",
  "protocol",
  "sharing",
  "toolFilter",
  "agents",
  "approval",
  "sampling",
  "supportsParallelToolCalls",
  "codex",
] as const;

export type PassedOn = Pick<ServerOptions, (typeof PASSED_ON)[number]>;

export interface ServerConfig extends PassedOn {
  name: string;
  /** What to run or reach. A change here ends the server's connections. */
  target: LocalTarget | RemoteTarget | GatewayTarget;
  connectTimeoutMs: number;
  /** How long a tool call may be silent. */
  toolTimeoutMs: number;
  /** How long any other request may be. */
  requestTimeoutMs: number;
  /** Absolute paths. */
  roots?: string[];
  /** What its `sandbox` comes to on this machine. */
  confinement?: Confinement;
  secrets: Secrets;
}

/** Whether each sender has an account of their own. */
export function isPerSender({ target }: ServerConfig): boolean {
  return "signIn" in target && target.signIn?.perSender === true;
}
