import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { HostProxy } from "../../src/sources/process/sandbox/proxy.ts";

test("the proxy's 502 is explained by the host that it could not reach", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const proxy = new HostProxy([host], {});
  onTestFinished(() => proxy.close());
  const port = await proxy.listen();
  await once(server.close(), "close");

  const headers = { "proxy-authorization": `Basic ${btoa(`srt:${proxy.token}`)}` };
  const sent = request({ host: "127.0.0.1", port, method: "CONNECT", path: host, headers, agent: false });
  const [{ statusCode }] = await once(sent.end(), "connect");
  const failure = `npm error code E${statusCode}`;
  expect(proxy.unreachedSince(0, failure)).toEqual([expect.stringContaining(`last asked for ${host}:`)]);
  expect([proxy.unreachedSince(0, "npm error code E404"), proxy.unreachedSince(Infinity, failure)]).toEqual([[], []]);
});
