import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { codeOf, Fault, messageOf } from "../errors.ts";
import type { Log } from "../log.ts";
import { answer, type RequestHandler } from "./replies.ts";

export interface Listener {
  origin: string;
  close(): Promise<void>;
}

/** Longer than clients keep an idle socket, so that it is never closed under a request that cannot be sent again. */
const IDLE_SOCKET_MS = 5 * 60_000;

export async function listen(
  { host, port }: { host: string; port: number },
  log: Log,
  handle: RequestHandler,
): Promise<Listener> {
  const server = createServer({ keepAliveTimeout: IDLE_SOCKET_MS }, (request, response) =>
    answer(response, log, () => handle(request, response)),
  );
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const reason = codeOf(error) === "EADDRINUSE" ? "the port is in use; choose another with --port" : messageOf(error);
    throw new Fault("unreachable", `Cannot listen on ${host}:${port}: ${reason}.`);
  }
  return {
    origin: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
