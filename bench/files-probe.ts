// Loaded into a gateway. It answers with the thread's longest block, and at `/collect` first collects the garbage.
import { createServer } from "node:http";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { watchBlocks } from "./blocks.ts";

const port = process.env.PROBE_PORT;
// The gateway's workers and children load this too.
delete process.env.PROBE_PORT;

if (port) {
  setFlagsFromString("--expose-gc");
  const [collect, longestBlock] = [runInNewContext("gc"), watchBlocks()];
  const server = createServer(({ url }, response) => {
    if (url === "/collect") collect({ type: "major", execution: "sync", flavor: "last-resort" });
    response.end(`${longestBlock()}`);
  });
  server.listen(Number(port), "127.0.0.1").unref();
}
