// The stock SDK client. For each number on its input, it makes that many calls and prints a line.
import { createInterface } from "node:readline";
import {
  Client,
  ClientCredentialsProvider,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { load } from "./callers.ts";

const client = new Client({ name: "bench", version: "1" });
const { url, auth } = JSON.parse(process.argv[2]);
const Transport = url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
await client.connect(new Transport(new URL(url), { authProvider: auth && new ClientCredentialsProvider(auth) }));
for await (const count of createInterface({ input: process.stdin })) {
  await load(Number(count), (n) => client.callTool({ name: "echo", arguments: { text: `call ${n}` } }));
  console.log("done");
}
await client.close();
