import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { FORM } from "./fixtures/talkative.js";
import { preload, textOf, until } from "./support/basics.ts";
import { Home, MODERN } from "./support/hub.ts";
import { entryFor } from "./support/test.ts";

const SERVERS = {
  "stdio-2025": ["stdio", "2025-11-25"],
  "stdio-2026": ["stdio", MODERN],
  "http-2025": ["streamable-http", "2025-11-25"],
  "http-2026": ["streamable-http", MODERN],
  "sse-2024": ["sse", "2024-11-05"],
};
const TASKS = "io.modelcontextprotocol/tasks";
const ROOTS = { roots: [{ uri: "file:///srv/project" }] };
const SAMPLED = { role: "assistant", model: "theirs", content: { type: "text", text: "a haiku" } };
const SAMPLE = { messages: [{ role: "user", content: { type: "text", text: "Write" } }], maxTokens: 9 };
const ACCEPTED = { action: "accept", content: { name: "Ada" } };

const ask = async ({ client, server }, ...requests) =>
  client.inspect(`${server}__ask`, { requests: requests.map(([method, params]) => ({ method, params })) });
const raw = (client, method, params) => client.request({ method, params }, z.looseObject({}));

/** What must hold between any caller and any server. */
const BEHAVIOURS = {
  async "a form names its server, and its defaults are filled in"(pair) {
    expect(await ask(pair, ["elicitation/create", FORM])).toEqual([{ ...ACCEPTED, content: { name: "Ada", age: 7 } }]);
    expect(pair.asked.at(-1)).toMatchObject({ ...FORM, message: `[${pair.server}] Your name?` });
  },
  async "a link is shown"(pair) {
    const link = { mode: "url", message: "Pay here", url: "https://example.com/pay" };
    expect(await ask(pair, ["elicitation/create", link])).toEqual([{ action: "accept" }]);
    expect(pair.asked.at(-1).url).toBe(link.url);
  },
  async "one call samples, reads roots and asks"(pair) {
    const answers = await ask(
      pair,
      ["sampling/createMessage", SAMPLE],
      ["roots/list", {}],
      ["elicitation/create", FORM],
    );
    expect(answers).toMatchObject([SAMPLED, ROOTS, ACCEPTED]);
  },
  async "the time-out pauses while a person is asked"(pair) {
    expect(await ask(pair, ["elicitation/create", { ...FORM, message: "Take your time" }])).toMatchObject([ACCEPTED]);
  },
  async "progress arrives, and keeps the call alive"({ client, server }) {
    const steps = [];
    const onprogress = ({ progress }) => steps.push(progress);
    expect(await client.text(`${server}__slow`, { ms: 3600, steps: 12 }, { onprogress })).toBe("slept");
    expect(steps.slice(0, 3)).toEqual([1, 2, 3]);
  },
  async "cancellation reaches the server"({ client, server }) {
    const cancelled = async () => (await client.inspect(`${server}__inspect`)).cancelled.length;
    const before = await cancelled();
    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: () => abort.abort() };
    await expect(client.call(`${server}__slow`, { ms: 60_000, steps: 600 }, options)).rejects.toThrow();
    await until(async () => (await cancelled()) > before);
  },
  async "logs arrive from the level asked for"({ client, server, era }) {
    if (era === "legacy") await client.setLoggingLevel("warning");
    const _meta = era === "modern" ? { "io.modelcontextprotocol/logLevel": "warning" } : undefined;
    const from = client.heard.length;
    await client.callTool({ name: `${server}__log`, _meta });
    const lines = client.heard.slice(from).flatMap(({ params }) => params?.data ?? []);
    expect(new Set(lines)).toEqual(new Set(["a line at error"]));
  },
  async "prompts and templates complete"({ client, server }) {
    const complete = async (ref) =>
      (await client.complete({ ref, argument: { name: "x", value: "v" } })).completion.values;
    expect(await complete({ type: "ref/prompt", name: `${server}__greet` })).toEqual(["v-greet"]);
    expect(await complete({ type: "ref/resource", uri: `item://${server}/{id}` })).toEqual([`v-item://${server}/{id}`]);
  },
  async "a subscription is relayed"({ client, server, era }) {
    const uri = `note://${server}`;
    await (era === "modern" ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
    await until(async () => {
      await client.call(`${server}__touch`, { uri });
      return client.heard.some(({ params }) => params?.uri === uri);
    });
  },
  async "icons, annotations, instructions and trace context pass"({ client, server }) {
    const tool = (await client.listTools()).tools.find(({ name }) => name === `${server}__ask`);
    expect(tool).toMatchObject({ icons: [{ sizes: ["48x48"] }], annotations: { readOnlyHint: true } });
    expect(client.getInstructions()).toContain(`${server}__ tools says of itself: "Use ${server} gently."`);
    const _meta = { traceparent: "00-1-2-01" };
    expect(JSON.parse(textOf(await client.callTool({ name: `${server}__inspect`, _meta }))).params._meta).toMatchObject(
      _meta,
    );
  },
  async "a caller without tasks just gets the result"({ client, server }) {
    expect(await client.text(`${server}__task`)).toBe("task for Ada");
  },
  async "a caller with tasks gets one"({ client, server, era }) {
    const name = `${server}__task`;
    if (era === "legacy") {
      const { taskId } = (await raw(client, "tools/call", { name, task: {} })).task;
      await until(async () => (await raw(client, "tasks/get", { taskId })).status === "input_required");
      expect(textOf(await raw(client, "tasks/result", { taskId }))).toBe("task for Ada");
      return expect((await raw(client, "tasks/list")).tasks).toContainEqual(
        expect.objectContaining({ taskId, status: "completed" }),
      );
    }
    const _meta = { "io.modelcontextprotocol/clientCapabilities": { elicitation: {}, extensions: { [TASKS]: {} } } };
    client.acceptResultType("tools/call", "task");
    const { taskId } = await raw(client, "tools/call", { name, _meta });
    const get = () => raw(client, "tasks/get", { taskId, _meta });
    const [key] = Object.keys(await until(async () => (await get()).inputRequests));
    await raw(client, "tasks/update", { taskId, inputResponses: { [key]: ACCEPTED }, _meta });
    expect(textOf(await until(async () => (await get()).result))).toBe("task for Ada");
  },
};

const home = new Home();
let hub = null;

beforeAll(async () => {
  const entries = Object.entries(SERVERS).map(async ([label, [transport, version]]) => {
    const entry = await entryFor(home, transport, { label, version, instructions: `Use ${label}\u200b gently.` });
    return [label, { ...entry, args: entry.args && [preload("talkative"), ...entry.args], requestTimeoutMs: 3000 }];
  });
  hub = await home.configure(Object.fromEntries(await Promise.all(entries))).serve();
  for (const server of Object.keys(SERVERS)) await home.json("tools", server);
});
afterAll(() => home.close());

const CALLERS = ["legacy", "modern"].flatMap((era) => ["http", "stdio"].map((over) => ({ era, over })));

describe.for(CALLERS)("a $era caller over $over", ({ era, over }) => {
  describe.concurrent.for(Object.keys(SERVERS))("and the server %s", (server) => {
    const pair = { server, era, asked: [] };
    beforeAll(async () => {
      const handlers = {
        "elicitation/create": async ({ params }) => {
          pair.asked.push(params);
          if (params.message.includes("your time")) await new Promise((done) => setTimeout(done, 3300));
          return params.url ? { action: "accept" } : ACCEPTED;
        },
        "sampling/createMessage": () => SAMPLED,
        "roots/list": () => ROOTS,
      };
      const options = { era, handlers, capabilities: { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} } };
      pair.client = await (over === "http" ? hub.connect(options) : home.overStdio(options));
      return () => pair.client.close();
    });
    for (const [name, holds] of Object.entries(BEHAVIOURS)) test(name, { concurrent: false }, () => holds(pair));
  });
});
