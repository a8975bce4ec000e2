// Bare callers, so that the load costs as little as it can.

import { createParser } from "eventsource-parser";
import { Pool } from "undici";
import { decode } from "../src/growing-bytes.ts";
import { readLines } from "../src/lines.ts";
import { META, MODERN_VERSION, nameHeaderOf } from "../src/protocol/messages.ts";

const INFO = { name: "bench", version: "1" };
const HELLO = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: INFO };
const ENVELOPE = { [META.version]: MODERN_VERSION, [META.capabilities]: {}, [META.clientInfo]: INFO };

function resultOf(message) {
  if (!message.result || message.result.isError) throw new Error(`A call failed: ${JSON.stringify(message)}`);
  return message.result;
}

export async function httpCaller(url, { token, era = "2025", capabilities = {} } = {}) {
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
    const routing = era === "2026" && { "mcp-method": method, "mcp-name": nameHeaderOf(method, params) };
    const text = await post({ id: ++id, method, params: routing ? { ...params, _meta: ENVELOPE } : params }, routing);
    return resultOf(JSON.parse(text.startsWith("{") ? text : text.slice(text.lastIndexOf("data: {") + 6)));
  };
  if (era !== "2026") {
    await request("initialize", { ...HELLO, capabilities });
    await post({ method: "notifications/initialized" });
  }
  return { request, post, headers, close: () => pool.destroy() };
}

const ANSWERS = {
  "elicitation/create": { action: "accept", content: { name: "Ada", decision: "Allow once" } },
  "sampling/createMessage": { role: "assistant", model: "none", content: { type: "text", text: "Done." } },
};

/** A caller of 2025 that also answers the server's requests, and counts all that it `heard`, on whichever stream. */
export async function answeringCaller(url, { token }) {
  const caller = await httpCaller(url, { token, capabilities: { elicitation: { form: {} }, sampling: {} } });
  const { origin, pathname: path } = new URL(url);
  const pool = new Pool(origin);
  let id = 100;

  async function exchange(method, message) {
    const body = message && JSON.stringify({ jsonrpc: "2.0", id: ++id, ...message });
    const reply = await pool.request({ method, path, headers: caller.headers, body });
    if (!reply.headers["content-type"].startsWith("text/event-stream")) return reply.body.json();
    let answer = null;
    const onEvent = ({ data }) => {
      const { id, method, ...rest } = JSON.parse(data || "{}");
      if (method) answering.heard++;
      else answer = rest;
      if (method && id !== undefined) void caller.post({ id, result: ANSWERS[method] });
    };
    const { feed } = createParser({ onEvent });
    for await (const chunk of reply.body) feed(`${chunk}`);
    return answer;
  }

  const answering = {
    heard: 0,
    request: async (method, params) => resultOf(await exchange("POST", { method, params })),
    close: () => Promise.all([pool.destroy(), caller.close()]),
  };
  exchange("GET").catch(() => {});
  return answering;
}

export async function stdioCaller(child) {
  const waiting = new Map();
  let id = 0;
  const receive = (line) => {
    const message = JSON.parse(decode(line));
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
