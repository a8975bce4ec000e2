// A server that answers from files, so that it sends exactly the bytes whose parsing is timed.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [toolsFile, resultFile] = process.argv.slice(2);

const METHODS = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shapes", version: "1" } }),
  ping: () => "{}",
  "tools/list": () => readFileSync(toolsFile, "utf8"),
  "tools/call": () => readFileSync(resultFile, "utf8"),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = METHODS[method]?.(params);
  const answer = result ? `"result":${result}` : '"error":{"code":-32601,"message":"No such method"}';
  process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}\n`);
});
