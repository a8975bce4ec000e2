import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import { requireBearer, requireDirectLoopback } from "../serve/guards.ts";
import { listen } from "../serve/listen.ts";
import { readJson, sendJson } from "../serve/replies.ts";
import { makePrivateFolder, newSecret } from "../store/secret-file.ts";
import { runCommand } from "./commands.ts";
import { type Card, cardPlace, type Invocation } from "./control-client.ts";
import { type Report, reportOf, reportOfError } from "./report.ts";

/** With several hubs on one config, commands go to the earliest kind. */
const KINDS = ["gateway", "http", "stdio"] as const;
const SHELL = "shell";

export function runForShell(
  hub: Hub,
  { name, args, json }: Invocation,
  signal: AbortSignal,
  fleeting: boolean,
): Promise<Report> {
  const caller = { session: hub.standingSession(SHELL), sender: SHELL, agent: SHELL, signal };
  return runCommand({ hub, caller, face: "shell", fleeting }, name, args).then(
    (output) => reportOf(output, json),
    (error) => reportOfError(error, json),
  );
}

/** Lets shell commands run on this hub, through a loopback port of its own. Resolves to the way to stop. */
export async function acceptCommands(hub: Hub, kind: (typeof KINDS)[number]): Promise<() => Promise<void>> {
  const secret = newSecret();
  const { origin, close } = await listen({ host: "127.0.0.1", port: 0 }, hub.log, async (request, response) => {
    requireDirectLoopback(request);
    requireBearer(request, secret);
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    sendJson(response, 200, await runForShell(hub, (await readJson(request)) as Invocation, gone.signal, false));
  });
  const { folder, stem } = cardPlace(hub.loader.paths);
  const file = join(folder, `${stem}-${KINDS.indexOf(kind)}-${process.pid}.json`);
  try {
    makePrivateFolder(folder);
    writeFileSync(file, JSON.stringify({ origin, secret, pid: process.pid } satisfies Card), { mode: 0o600 });
  } catch (error) {
    hub.log.warn(`Shell commands will not find this hub: ${messageOf(error)}.`);
    return close;
  }
  return () => {
    rmSync(file, { force: true });
    return close();
  };
}
