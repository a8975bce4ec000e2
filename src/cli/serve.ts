import { once } from "node:events";
import { join } from "node:path";
import { isLoopback } from "../addresses.ts";
import { runCommand } from "../commands/run.ts";
import { refuseOwnDescendant } from "../config/ancestry.ts";
import type { Paths } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { BARE, PREFIXED } from "../hub/catalog/naming.ts";
import type { Hub } from "../hub/hub.ts";
import { View } from "../hub/view.ts";
import { serveHttp } from "../serve/http.ts";
import { servePages } from "../serve/site/loopback.ts";
import { serveStdio } from "../serve/stdio.ts";
import { newSecret, readOrCreate } from "../store/secret-file.ts";
import { acceptCommands } from "./control-server.ts";
import { toStderr, withHub } from "./own-hub.ts";
import { print, reportOf } from "./report.ts";
import { SHELL_HOLDER } from "./shell.ts";
import { boundYoungGeneration } from "./young-generation.ts";

export interface ServeOptions {
  host: string;
  port: number;
  auth: boolean;
  allowHost?: string[];
  stdio?: boolean;
  json?: boolean;
  /** Serve this one server, unprefixed. */
  server?: string;
}

function stopped(stop: AbortSignal): Promise<unknown> {
  return stop.aborted ? Promise.resolve() : once(stop, "abort");
}

function bearerToken({ home }: Paths): { token: string; tokenFile?: string } {
  const token = process.env.CLAWSPAN_TOKEN?.trim();
  if (token) return { token };
  const tokenFile = join(home, "token");
  const stored = readOrCreate(tokenFile, newSecret());
  if (!stored) throw new Fault("usage", `${tokenFile} is empty. Delete it to have a new token made.`);
  return { token: stored, tokenFile };
}

async function overHttp(hub: Hub, options: ServeOptions, stop: AbortSignal): Promise<void> {
  const { token, tokenFile } = options.auth
    ? bearerToken(hub.config.paths)
    : { token: undefined, tokenFile: undefined };
  const listener = await serveHttp(hub, { ...options, token, allowHosts: options.allowHost ?? [] });
  // Only now, so that no server is looked for at the hub's own address.
  hub.stayCurrent("http");
  const url = `${listener.origin}/mcp`;
  // The token itself is never printed: this output is often a log.
  const access = token ? `The bearer token is in ${tokenFile ?? "CLAWSPAN_TOKEN"}` : "No token is required";
  if (options.json) process.stdout.write(`${JSON.stringify({ url, tokenFile })}\n`);
  else process.stdout.write(`Serving MCP at ${url}\n${access}\n\n`);
  if (!options.json && options.server === undefined) {
    const caller = { session: hub.sessions.standing(SHELL_HOLDER) };
    void runCommand({ hub, caller, face: "shell", fleeting: false }, "tools", []).then((output) =>
      print(reportOf({ ...output, notes: [] }, false)),
    );
  }
  await stopped(stop);
  await listener.close();
}

async function overStdio(hub: Hub, { server }: ServeOptions, stop: AbortSignal): Promise<void> {
  const pages = await servePages(hub);
  hub.stayCurrent("stdio");
  const { done, close } = serveStdio(new View(hub, server === undefined ? PREFIXED : BARE, server), hub.sessions);
  await Promise.race([done, stopped(stop)]);
  await Promise.all([close(), pages.close()]);
}

/** `prepare` runs before the first client is let in. */
export function serve(paths: Paths, options: ServeOptions, prepare?: (hub: Hub) => Promise<void>): Promise<number> {
  if (options.stdio) refuseOwnDescendant(paths);
  if (!options.auth && !isLoopback(options.host)) {
    throw new Fault("usage", `--no-auth is refused on ${options.host}: anyone who reaches it could call your servers.`);
  }
  boundYoungGeneration();
  return withHub(paths, { info: toStderr, warn: toStderr }, async (hub, stop) => {
    await prepare?.(hub);
    const stopCommands = await acceptCommands(hub, options.stdio ? "stdio" : "http");
    try {
      await (options.stdio ? overStdio(hub, options, stop) : overHttp(hub, options, stop));
    } finally {
      await stopCommands();
    }
    return 0;
  });
}
