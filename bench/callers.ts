// Bare callers, so that the load costs as little as it can.
import { Pool } from "undici";
import { readLines } from "../src/lines.ts";
import { META, MODERN_VERSION, subjectOf } from "../src/protocol.ts";

const INFO = { name: "bench", version: "1" };
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: INFO };
const ENVELOPE = { [META.version]: MODERN_VERSION, [META.capabilities]: {}, [META.clientInfo]: INFO };

function resultOf(message) {
  if (!message.result || message.result.isError) throw new Error(`A call failed: ${JSON.stringify(message)}`);
  return message.result;
}

export async function httpCaller(url, { token, era = "2025" } = {}) {
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin, { connections: 32 });
  const headers = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": era === "2026" ? MODERN_VERSION : HELLO.protocolVersion,
    ...(token && { authorization: `Bearer ${token}` }),
  };
  let id = 0;
  const post = async (message, more) => {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const reply = await pool.request({ method: "POST", path, headers: { ...headers, ...more }, body });
    if (message.method === "initialize") headers["mcp-session-id"] = reply.headers["mcp-session-id"];
    return reply.body.text();
  };
  const request = async (method, params = {}) => {
    const routing = era === "2026" && { "mcp-method": method, "mcp-name": subjectOf(method, params) };
    const text = await post({ id: ++id, method, params: routing ? { ...params, _meta: ENVELOPE } : params }, routing);
    return resultOf(JSON.parse(text.startsWith("{") ? text : text.slice(text.lastIndexOf("data: {") + 6)));
  };
  if (era !== "2026") {
    await request("initialize", HELLO);
    await post({ method: "notifications/initialized" });
  }
  return { request, post, headers, close: () => pool.destroy() };
}

export async function stdioCaller(child) {
  const waiting = new Map();
  let id = 0;
  const receive = (line) => {
    const message = JSON.parse(line);
    waiting.get(message.id)?.(message);
    waiting.delete(message.id);
  };
  readLines(child.stdout, receive, () => {});
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = (method, params = {}) =>
    new Promise((resolve) => {
      waiting.set(++id, resolve);
      write({ id, method, params });
    }).then(resultOf);
  await request("initialize", HELLO);
  write({ method: "notifications/initialized" });
  return { request };
}

/** Runs `call` so many times, 32 at once. */
export async function load(count, call) {
  let left = count;
  const worker = async () => {
    while (left-- > 0) await call(left);
  };
  await Promise.all(Array.from({ length: 32 }, worker));
}
