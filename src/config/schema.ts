import * as z from "zod";
import { LEGACY_VERSIONS, MODERN_VERSION } from "../protocol/messages.ts";
import { FOREVER_MS } from "../time.ts";

// Each schema runs a few times in a process, too few to repay compiling it.
z.config({ jitless: true });

export const text = z.string().trim().min(1);
const scalar = z.union([z.string(), z.number(), z.boolean()], "expected a string").transform(String);
const milliseconds = z
  .number()
  .nonnegative()
  .transform((ms) => Math.min(Math.ceil(ms), FOREVER_MS));
const timeout = z.number().positive().pipe(milliseconds);
const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" });
/** The parameters of an authorization request that its safety rests on, or that have an option of their own. */
const OWN_PARAMS = /^(client_id|redirect_uri|response_type|state|code_challenge(_method)?|dpop_jkt|scope|resource)$/;
const transport = z
  .string()
  .toLowerCase()
  .pipe(z.enum(["http", "streamable-http", "sse", "stdio", "openclaw"]));

const HOST = /^((\*\.)?[\w-]+(\.[\w-]+)+|[\w-]+|\[[\da-f:]+\])(:[1-9]\d{0,4})?$/i;
const host = text
  .regex(HOST, 'expected a host, such as "api.example.com", "*.example.com" or "localhost:5432"')
  .refine(
    (entry) => !/^(localhost|127\.[\d.]+|\[::1\])$/i.test(entry),
    "this machine needs a port, as in localhost:5432",
  );
const agentId = text.regex(/^[a-z0-9][\w-]{0,63}$/i, "expected an agent id");
const sandboxSchema = z.strictObject(
  { read: z.array(text).default([]), write: z.array(text).default([]), network: z.array(host).default([]) },
  'expected true, or an object with "read", "write" and "network"',
);

export type SandboxOptions = z.output<typeof sandboxSchema>;

/** One server. It takes an entry of `openclaw-mcp-bridge` or of OpenClaw's `mcp.servers` as it stands. */
export const serverSchema = z.strictObject({
  enabled: z.boolean().default(true),
  transport: transport.optional(),
  type: transport.optional(),
  protocol: z.enum([MODERN_VERSION, ...LEGACY_VERSIONS]).optional(),

  command: text.optional(),
  args: z.array(scalar).default([]),
  env: z.record(z.string(), scalar).default({}),
  cwd: text.optional(),

  url: text.optional(),
  headers: z.record(z.string(), scalar).default({}),
  apiKey: text.optional(),
  sslVerify: z.boolean().default(true),
  clientCert: text.optional(),
  clientKey: text.optional(),
  caCert: text.optional(),
  auth: z
    .preprocess(
      (auth) => (auth === "oauth" ? {} : auth),
      z.strictObject(
        {
          clientId: text.optional(),
          clientSecret: text.optional(),
          authorizationServerUrl: httpUrl.optional(),
          scopes: z.array(text).optional(),
          grant: z.enum(["authorization_code", "device_code", "client_credentials"]).optional(),
          privateKey: text.optional(),
          resource: z.union([text, z.literal(false)], "expected a resource indicator, or false").optional(),
          params: z
            .record(text, z.string())
            .refine(
              (params) => !Object.keys(params).some((name) => OWN_PARAMS.test(name)),
              "cannot set client_id, redirect_uri, response_type, state, code_challenge, dpop_jkt, scope or resource",
            )
            .optional(),
          dpop: z.boolean().optional(),
          assertion: text.optional(),
          identityProvider: z
            .strictObject({
              url: httpUrl,
              clientId: text,
              clientSecret: text.optional(),
              scopes: z.array(text).optional(),
              idToken: text.optional(),
            })
            .optional(),
        },
        'expected "oauth" or an object',
      ),
    )
    .refine(
      ({ assertion, grant, identityProvider }) => !assertion || !(grant ?? identityProvider),
      '"assertion" is a grant of its own, so it cannot go with "grant" or "identityProvider"',
    )
    .refine(
      ({ grant, identityProvider }) => !identityProvider || grant !== "client_credentials",
      '"identityProvider" signs a person in, so it cannot go with the grant "client_credentials"',
    )
    .optional(),
  oauth: z
    .strictObject({
      identity: z.enum(["shared", "per-requester"]).optional(),
      authProfileId: text.optional(),
      scope: text.optional(),
      redirectUrl: httpUrl.optional(),
      clientMetadataUrl: httpUrl.optional(),
    })
    .optional(),

  connectTimeoutMs: timeout.optional(),
  requestTimeoutMs: timeout.optional(),
  backgroundAfterMs: milliseconds.default(60_000),
  idleTimeoutMs: milliseconds.optional(),
  sharing: z.enum(["session", "sender", "agent", "shared"]).default("session"),
  toolPrefix: text.optional(),
  toolFilter: z.strictObject({ include: z.array(text).optional(), exclude: z.array(text).optional() }).optional(),
  agents: z.array(agentId.toLowerCase()).min(1, "name an agent, or leave the option out").optional(),

  approval: z
    .union(
      [z.enum(["never", "destructive", "always"]), z.record(text, z.enum(["allow", "ask", "deny"]))],
      'expected "never", "destructive", "always", or a map of tool patterns to "allow", "ask" or "deny"',
    )
    .default("never"),
  sampling: z.enum(["ask", "allow", "deny"]).default("ask"),
  roots: z.array(text).optional(),
  sandbox: z
    .preprocess((on) => (on === true ? {} : on === false ? undefined : on), sandboxSchema.optional())
    .optional(),

  // OpenClaw acts on these, so they are copied to the facade's entry.
  supportsParallelToolCalls: z.boolean().optional(),
  codex: z
    .strictObject({
      agents: z.array(agentId).min(1).optional(),
      defaultToolsApprovalMode: z.enum(["auto", "prompt", "approve"]).optional(),
    })
    .optional(),
});

export type ServerOptions = z.output<typeof serverSchema>;

export const toolName = text.regex(/^[\w.:/-]+$/, "expected the exact name of one tool, such as web_fetch");

/** An entry with `transport: "openclaw"`, which offers the tools of an OpenClaw gateway. */
export const gatewaySchema = serverSchema.extend({
  tools: z.array(toolName).optional(),
  customTools: z.array(text).optional(),
});

export type GatewayOptions = z.output<typeof gatewaySchema>;

/** The schema of an entry as it is written. */
export function schemaOf({ transport, type }: Record<string, unknown>): typeof serverSchema | typeof gatewaySchema {
  const kind = transport ?? type;
  return typeof kind === "string" && kind.toLowerCase() === "openclaw" ? gatewaySchema : serverSchema;
}

/** Other spellings that OpenClaw accepts, with the option that each one sets. */
export const SERVER_ALIASES: ReadonlyMap<string, keyof ServerOptions> = new Map([
  ["connectionTimeoutMs", "connectTimeoutMs"],
  ["workingDirectory", "cwd"],
  ["supports_parallel_tool_calls", "supportsParallelToolCalls"],
  ["ssl_verify", "sslVerify"],
  ["client_cert", "clientCert"],
  ["client_key", "clientKey"],
]);

/** The options beside `servers`. */
export const settingsSchema = z.strictObject({
  toolDiscoveryInterval: milliseconds.default(300_000),
  maxConcurrentServers: z.int().positive().default(20),
  debug: z.boolean().default(false),
  toolMode: z.enum(["direct", "search"]).default("direct"),
  publicOrigin: httpUrl.optional(),
  registry: httpUrl.default("https://registry.modelcontextprotocol.io"),
  recordPayloads: z.boolean().default(false),
});

export type Settings = z.output<typeof settingsSchema>;
