// The least that a gateway can do: it waits for the end of each message, and passes it on unread. It takes one at a time.
// With a port it stands between an HTTP caller and a stdio server, and with a URL, the other way round.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";

const NEWLINE = 10;
const place = process.argv[2];

function readMessages(stream, onMessage) {
  const chunks = [];
  stream.on("data", (chunk) => {
    chunks.push(chunk);
    if (chunk.at(-1) === NEWLINE) onMessage(chunks.splice(0));
  });
}

function writeAll(stream, chunks) {
  for (const chunk of chunks) stream.write(chunk);
  return stream;
}

if (URL.canParse(place)) {
  const fromEvent = ([first, ...rest]) => [first.subarray(first.indexOf("{")), ...rest];
  readMessages(process.stdin, (chunks) => {
    const answer = (response) => readMessages(response, (event) => writeAll(process.stdout, fromEvent(event)));
    writeAll(request(place, { method: "POST" }, answer), chunks).end();
  });
} else {
  const child = spawn(process.execPath, [join(import.meta.dirname, "echo.js")]);
  let waiting = null;
  readMessages(child.stdout, (chunks) => writeAll(waiting, chunks).end());
  createServer(async (incoming, response) => {
    const chunks = [];
    await once(
      incoming.on("data", (chunk) => chunks.push(chunk)),
      "end",
    );
    writeAll(child.stdin, [...chunks, "\n"]);
    waiting = response.setHeader("mcp-session-id", "pipe");
    if (chunks.length === 1 && chunks[0].includes("notifications/")) response.writeHead(202).end();
  }).listen(Number(place), "127.0.0.1");
}
