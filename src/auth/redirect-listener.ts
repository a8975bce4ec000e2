import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { withoutBrackets } from "../addresses.ts";
import { messageOf } from "../errors.ts";

const HEADERS = {
  "content-type": "text/plain; charset=utf-8",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
  connection: "close",
};

/**
 * Listens at a loopback address for the browser's return, until `over` fires. `finish` resolves to the name of the
 * server that is signed in. Resolves to the port.
 */
export async function listenForRedirects(
  address: URL,
  finish: (query: URLSearchParams) => Promise<string>,
  over: AbortSignal,
): Promise<number> {
  over.throwIfAborted();
  const listener = process.getBuiltinModule("node:http").createServer(async (request, response) => {
    const url = URL.parse(request.url ?? "", address.href);
    if (request.method !== "GET" || url?.pathname !== address.pathname)
      return void response.writeHead(404, HEADERS).end();
    const [status, text] = await finish(url.searchParams).then(
      (server) => [200, `Signed in to ${server}. You can close this page.`] as const,
      (error) => [400, messageOf(error)] as const,
    );
    response.writeHead(status, HEADERS).end(text);
  });
  // A browser opens spare sockets and keeps them, which must not keep a finished command alive.
  listener.on("connection", (socket) => socket.unref());
  listener.listen({ port: Number(address.port || 80), host: withoutBrackets(address.hostname), signal: over });
  await once(listener, "listening", { signal: over });
  return (listener.address() as AddressInfo).port;
}
