import type { JsonText } from "../growing-bytes.ts";
import type { Sessions } from "../hub/sessions.ts";
import type { View } from "../hub/view.ts";
import { InFlight } from "../in-flight.ts";
import { parseJson, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { readLines } from "../lines.ts";
import type { Message } from "../protocol/messages.ts";
import { CODE, META } from "../protocol/messages.ts";
import { parseRequest } from "../protocol/verbatim.ts";
import { settlesWithin } from "../time.ts";
import { LegacyServer } from "./legacy.ts";
import { isModern, ModernServer } from "./modern.ts";
import { encode, isFleeting, isMessage, isRequest, type Reply, Requests } from "./requests.ts";

/** A client that does not read misses progress and logs, and is not listened to until it catches up. */
function write(message?: Message): void {
  const { stdin, stdout } = process;
  const behind = stdout.writableLength > LIMITS.unreadEventBytes;
  if (!message || (behind && isFleeting(message))) return;
  for (const piece of encode(message, "", "\n")) stdout.write(piece);
  if (behind && !stdin.isPaused()) {
    stdin.pause();
    stdout.once("drain", () => stdin.resume());
  }
}

const STDOUT: Reply = { send: write, end: write };

function refuse(id: unknown, code: number, message: string): void {
  write({ id: (id ?? null) as Message["id"], error: { code, message } });
}

function parse(line: JsonText): unknown[] {
  const value = typeof line === "string" ? parseJson(line) : parseRequest(line);
  if (value !== undefined) return Array.isArray(value) ? value : [value];
  refuse(null, CODE.parse, "The line is not valid JSON.");
  return [];
}

/** Serves one client of either era on this process's standard streams. `done` resolves when that client has gone. */
export function serveStdio(view: View, sessions: Sessions): { done: Promise<void>; close(): Promise<void> } {
  const session = sessions.open({ token: "stdio" });
  /** What "Allow always" is kept under. Whoever starts this process runs as the owner, so its word will do. */
  let agent: string | undefined;
  const face = { view, identify: () => ({ agent, label: agent && `the client "${agent.slice("stdio ".length)}"` }) };
  const legacy = new LegacyServer(face, session, STDOUT);
  const modern = new ModernServer(face, session);
  const requests = new Requests();
  const answers = new InFlight<Promise<void>>();
  const done = Promise.withResolvers<void>();

  const receive = (message: unknown): void => {
    if (!isMessage(message))
      refuse(valueAt(message, "id"), CODE.invalidRequest, "The line is not a JSON-RPC 2.0 message.");
    else if (message.method === "notifications/cancelled") requests.cancel(message.params?.requestId);
    else if (!isRequest(message)) legacy.hear(message);
    else if (requests.has(message.id))
      refuse(null, CODE.invalidRequest, "A request with this id is already in flight.");
    else {
      const name =
        valueAt(message.params, "clientInfo", "name") ?? valueAt(message.params, "_meta", META.clientInfo, "name");
      if (typeof name === "string") agent = `stdio ${name}`;
      const answer = requests.run(message, STDOUT, isModern(message) ? modern : legacy);
      if (message.method === "subscriptions/listen") return;
      const key = answers.add(answer);
      void answer.then(() => answers.take(key));
    }
  };
  readLines(
    process.stdin,
    (line) => parse(line).forEach(receive),
    () => refuse(null, CODE.invalidRequest, `The message is over the limit of ${LIMITS.messageBytes >> 20} MiB.`),
  );
  for (const stream of [process.stdin, process.stdout]) stream.on("error", () => done.resolve());
  // A script that pipes its requests in still gets its answers.
  process.stdin.on("end", () =>
    settlesWithin(Promise.all(answers), LIMITS.discoveryWaitMs + LIMITS.closeStepMs).then(() => done.resolve()),
  );

  const close = async (): Promise<void> => {
    process.stdin.destroy();
    for (const part of [requests, legacy, modern]) part.close();
  };
  return { done: done.promise, close };
}
