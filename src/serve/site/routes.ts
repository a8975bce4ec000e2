import type { IncomingMessage, ServerResponse } from "node:http";
import { messageOf } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { Refusal } from "../replies.ts";

export async function route(hub: Hub, path: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { pathname, searchParams } = new URL(`http://site${path}`);
  if (pathname !== "/oauth/callback" || request.method !== "GET") {
    throw new Refusal(404, "The endpoints are /mcp and /mcp/<server>.");
  }
  const [status, text] = await hub.accounts.finish(searchParams).then(
    (server) => [200, `Signed in to ${server}. You can close this page.`] as const,
    (error) => [400, messageOf(error)] as const,
  );
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" });
  response.end(text);
}
