import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Publish } from "../commands/command.ts";
import type { Terminal } from "../commands/terminal.ts";
import { messageOf } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import { valueAt } from "../json.ts";
import { requireBearer, requireDirectLoopback } from "../serve/guards.ts";
import { listen } from "../serve/listen.ts";
import { readJson } from "../serve/replies.ts";
import { makePrivateFolder, newSecret } from "../store/secret-file.ts";
import { IMPLEMENTATION } from "../version.ts";
import {
  ANSWER_PATH,
  type Card,
  type ControlEvent,
  cardFile,
  configOf,
  type HubKind,
  type Invocation,
} from "./control-client.ts";
import { runForShell } from "./shell.ts";

/** By id, the way to settle each request that a shell has yet to answer. */
type Unanswered = Map<string, (answer: { result?: unknown; error?: string }) => void>;

/** The terminal of a shell in another process. `gone` fires when that shell has left. */
function distantTerminal(send: (event: ControlEvent) => void, unanswered: Unanswered, gone: AbortSignal): Terminal {
  const tell = (method: keyof Terminal) => (argument: unknown) => send({ method, argument });
  const request =
    <Result>(method: keyof Terminal) =>
    (argument: unknown, signal = gone): Promise<Result> => {
      const id = randomUUID();
      const over = AbortSignal.any([signal, gone]);
      const { promise, resolve, reject } = Promise.withResolvers<Result>();
      const withdraw = (): void => {
        send({ withdraw: id });
        reject(over.reason);
      };
      unanswered.set(id, ({ result, error }) => (error ? reject(new Error(error)) : resolve(result as Result)));
      if (over.aborted) reject(over.reason);
      else send({ id, method, argument });
      over.addEventListener("abort", withdraw);
      return promise.finally(() => {
        unanswered.delete(id);
        over.removeEventListener("abort", withdraw);
      });
    };
  return {
    print: tell("print"),
    remark: tell("remark"),
    progress: tell("progress"),
    browse: tell("browse"),
    save: request("save"),
    resolvePaths: request("resolvePaths"),
    readLine: request("readLine"),
    readSecret: request("readSecret"),
    ask: request("ask"),
  };
}

/** Lets shell commands run on this hub, through a loopback port of its own. Resolves to the way to stop. */
export async function acceptCommands(hub: Hub, kind: HubKind, publish?: Publish): Promise<() => Promise<void>> {
  const secret = newSecret();
  const unanswered: Unanswered = new Map();
  const { origin, close } = await listen({ host: "127.0.0.1", port: 0 }, hub.log, async (request, response) => {
    requireDirectLoopback(request);
    requireBearer(request, secret);
    const body = await readJson(request);
    if (request.url === ANSWER_PATH) {
      unanswered.get(`${valueAt(body, "id")}`)?.(body as object);
      return void response.end();
    }
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    response.writeHead(200, { "content-type": "application/x-ndjson" });
    const send = (event: ControlEvent): void =>
      void (response.writableEnded || response.write(`${JSON.stringify(event)}\n`));
    const terminal = distantTerminal(send, unanswered, gone.signal);
    send({ report: await runForShell({ hub, fleeting: false, publish }, body as Invocation, terminal, gone.signal) });
    response.end();
  });
  const { paths } = hub.config;
  const file = cardFile(paths, kind);
  try {
    makePrivateFolder(dirname(file));
    const card: Card = { origin, secret, pid: process.pid, version: IMPLEMENTATION.version, config: configOf(paths) };
    writeFileSync(file, JSON.stringify(card), { mode: 0o600 });
  } catch (error) {
    hub.log.warn(`Shell commands will not find this hub: ${messageOf(error)}.`);
    return close;
  }
  return () => {
    rmSync(file, { force: true });
    return close();
  };
}
