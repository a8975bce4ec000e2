// The least that a plugin can do to give agents a facade: one route, which answers from memory.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";

/** `file` has the result of each method, by server. It is read at the first request, since the gateway starts before it exists. */
export function answering(file) {
  let results;
  return async (request, response) => {
    results ??= JSON.parse(readFileSync(file, "utf8"));
    if (request.method === "GET")
      return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    if (request.method !== "POST") return void response.end();
    const { id, method } = await json(request);
    if (id === undefined) return void response.writeHead(202).end();
    const session = request.headers["mcp-session-id"] ?? randomUUID();
    const body = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[request.url.split("/").at(-1)][method]}}`;
    response.writeHead(200, {
      "content-type": "application/json",
      "content-length": Buffer.byteLength(body),
      "mcp-session-id": session,
    });
    response.end(body);
  };
}

export default {
  id: "floor",
  register(api) {
    const answer = answering(process.env.FLOOR_RESULTS);
    const handler = (request, response) => {
      void answer(request, response);
      return true;
    };
    api.registerHttpRoute({ path: "/floor", auth: "plugin", match: "prefix", handler });
  },
};
