import { pathToFileURL } from "node:url";
import type { JsonObject } from "../../json.ts";
import { CODE, ELICITATION, EXTENSION, RpcError } from "../../protocol/messages.ts";
import type { Caller } from "../caller.ts";
import type { Server } from "../catalog/server.ts";
import type { Ask } from "../session.ts";

// What Clawspan tells a server that it can do as a client.

const EXTENSIONS = { [EXTENSION.tasks]: {}, [EXTENSION.apps]: { mimeTypes: ["text/html;profile=mcp-app"] } };

/**
 * Whether a server gets its roots from this caller. The filesystem server swaps its allowed folders for them, so they
 * come only from the owner of a connection, and never under a scoped token.
 */
export function lendsRoots({ config }: Server, { can, session }: Caller): boolean {
  return can?.roots !== undefined && !config.roots && config.sharing === "session" && !session.scope;
}

export async function listRoots(
  server: Server,
  ask: Ask | undefined,
  signal: AbortSignal,
  key?: string,
): Promise<JsonObject> {
  const { roots } = server.config;
  if (roots) return { roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href })) };
  const answer = await ask?.({ server: server.name, method: "roots/list", params: {}, signal, key });
  if (answer) return answer;
  throw new RpcError(CODE.missingCapability, "There are no roots for this server.", {
    requiredCapabilities: { roots: {} },
  });
}

/** For a whole connection. It is the same for every caller, roots aside, since servers list their tools by it. */
export function connectionCapabilities({ config }: Server, withRoots: boolean): JsonObject {
  return {
    elicitation: ELICITATION,
    ...(config.sampling !== "deny" && { sampling: {} }),
    ...((withRoots || config.roots) && { roots: { listChanged: true } }),
    extensions: EXTENSIONS,
  };
}

/** For one request to a 2026 server. With `askOwner`, the inbox takes the questions that the caller cannot. */
export function callCapabilities(server: Server, caller: Caller, askOwner: boolean): JsonObject {
  const { sampling, roots } = server.config;
  return {
    elicitation: askOwner ? ELICITATION : caller.can?.elicitation,
    sampling: sampling === "deny" ? undefined : (caller.can?.sampling ?? (caller.model && {})),
    roots: roots || lendsRoots(server, caller) ? {} : undefined,
    extensions: EXTENSIONS,
  };
}
