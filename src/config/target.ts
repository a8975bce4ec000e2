import { unescape as percentDecode } from "node:querystring";
import { withAncestry } from "./ancestry.ts";
import { findGateway } from "./gateway.ts";
import { withHome } from "./home-paths.ts";
import type { Remark } from "./options.ts";
import { expandHome } from "./paths.ts";
import type { Surroundings } from "./reading.ts";
import type { GatewayOptions, ServerOptions } from "./schema.ts";
import type { GatewayTarget, RemoteTarget, ServerConfig, SignInOptions } from "./server-config.ts";

// From an entry's options to what is run or reached.

function signInOptions({ auth, oauth }: ServerOptions): SignInOptions {
  const { identity, scope, redirectUrl, clientMetadataUrl } = oauth ?? {};
  const scopes = auth?.scopes ?? scope?.split(/\s+/);
  return { ...auth, scopes, redirectUrl, clientMetadataUrl, perSender: identity === "per-requester" };
}

function remoteTarget(options: ServerOptions, transport: RemoteTarget["transport"]): RemoteTarget | Remark {
  const url = URL.parse(options.url ?? "");
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    return { path: ["url"], message: "expected an http:// or https:// URL, or a command in its place" };
  }
  const headers: Record<string, string> = {};
  if (url.username || url.password) {
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString("base64")}`;
    url.username = url.password = "";
  }
  if (options.apiKey) headers.authorization = `Bearer ${options.apiKey}`;
  for (const [name, value] of Object.entries(options.headers)) headers[name.toLowerCase()] = value.trim();
  for (const [name, value] of Object.entries(headers)) {
    // Node would send it, and the server would answer with a baffling 401.
    if (value.includes("\u00a0"))
      return { path: ["headers", name], message: "holds a no-break space; retype the space" };
    try {
      const { validateHeaderName, validateHeaderValue } = process.getBuiltinModule("node:http");
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      return { path: ["headers", name], message: "holds a line break or another character that HTTP does not allow" };
    }
  }
  if (options.auth?.grant === "client_credentials" && !options.auth.clientId) {
    return { path: ["auth", "clientId"], message: 'the "client_credentials" grant needs one' };
  }
  if (options.oauth?.authProfileId) {
    const cure = 'remove this and run "clawspan auth", or leave the server in OpenClaw\'s mcp.servers';
    return { path: ["oauth", "authProfileId"], message: `Clawspan cannot use OpenClaw's auth profiles; ${cure}` };
  }
  const signIn = options.auth || options.oauth || !headers.authorization ? signInOptions(options) : undefined;
  // As in OpenClaw, OAuth wins over a fixed header, which would be everyone's account.
  if (signIn) delete headers.authorization;
  const files = [options.clientCert, options.clientKey, options.caCert];
  const [clientCert, clientKey, caCert] = files.map((path) => path && expandHome(path));
  return { transport, url: url.href, headers, sslVerify: options.sslVerify, clientCert, clientKey, caCert, signIn };
}

async function gatewayTarget(options: GatewayOptions, around: Surroundings): Promise<GatewayTarget | Remark> {
  const found = await findGateway(options, around);
  if ("message" in found) return found;
  const remote = remoteTarget({ ...options, ...found.address, auth: undefined, oauth: undefined }, "detect");
  return "message" in remote ? remote : { ...remote, ...found.target, signIn: undefined };
}

export async function targetOf(
  options: GatewayOptions,
  around: Surroundings,
): Promise<ServerConfig["target"] | Remark> {
  const { command, args, cwd } = options;
  const transport = options.transport ?? options.type ?? "http";
  if (options.oauth?.identity === "per-requester" && (command || transport === "openclaw")) {
    return {
      path: ["oauth", "identity"],
      message: "only a server that is signed in to has an account for each sender",
    };
  }
  if (transport === "openclaw") return gatewayTarget(options, around);
  const env = withAncestry(options, around.paths);
  // As in OpenClaw, a command wins over a URL.
  if (command) return { transport: "stdio", ...withHome({ command, args, env, cwd }) };
  if (transport === "stdio") return { path: ["command"], message: 'a "stdio" server needs a command' };
  if (!options.url) return { path: [], message: 'needs a "command" or a "url"' };
  return remoteTarget(options, transport === "http" ? "detect" : transport);
}
