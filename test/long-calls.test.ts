import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { json } from "./fixtures/http-server.js";
import { preload, save, skipTime, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

/** A hub with one server, its client, and the way to let time pass in it. */
async function serve(home, s) {
  const hub = await home.configure({ s }).preload("skip").serve();
  return { client: await hub.connect(), skip: (ms) => skipTime(hub, ms) };
}

/** Whether a request is still without an answer a moment from now. */
const isOpen = (request) => Promise.race([request.then(() => false), sleep(300, true)]);
const messageOf = ({ message }) => message;

describe.concurrent("by default", () => {
  test("a tool may be silent for ten minutes, and the error then says that it was cancelled", async ({
    home,
    expect,
  }) => {
    const { client, skip } = await serve(home, local(home));
    const call = client.text("s__slow", { ms: HOUR, record: home.file("ran") });
    await until(() => home.lines("ran").length > 0);
    await skip(9.5 * MINUTE);
    expect(await isOpen(call)).toBe(true);
    await skip(30 * SECOND);
    expect(await call).toMatch(/did not answer within 600000 ms, so Clawspan cancelled.*outcome is unknown/s);
    expect((await client.inspect("s__inspect")).cancelled).toHaveLength(1);
  });

  test("a read keeps 30 s", async ({ home, expect }) => {
    const server = await remote(home, { intercept: ({ message }) => message?.method === "resources/read" });
    const { client, skip } = await serve(home, { url: server.url });
    const read = client.readResource((await client.listResources()).resources[0]).catch(messageOf);
    await until(() => server.received("resources/read").length > 0);
    await skip(15 * SECOND);
    expect(await isOpen(read)).toBe(true);
    await skip(15 * SECOND);
    expect(await read).toContain("did not answer within 30000 ms, so Clawspan cancelled");
  });

  test("a list keeps 30 s", async ({ home, expect }) => {
    const server = await remote(home, { intercept: ({ message }) => message?.method === "tools/list" });
    const { skip } = await serve(home.limits({ discoveryWaitMs: 0 }), { url: server.url });
    await until(() => server.received("tools/list").length > 0);
    await skip(30 * SECOND);
    await until(() => server.received("notifications/cancelled").length > 0, "the cancellation", 20 * SECOND);
    await expect
      .poll(async () => (await home.status("s")).error)
      .toContain("did not answer within 30000 ms, so Clawspan cancelled");
  });
});

test.concurrent("a task outlasts the time for which a tool may be silent, up to a day", async ({ home, expect }) => {
  const task = { taskId: "t", status: "working", pollInterval: 50, pollIntervalMs: 50 };
  const intercept = ({ message: { id, method } = {} }, response) =>
    ["tools/call", "tasks/get"].includes(method) &&
    json(response, 200, {
      jsonrpc: "2.0",
      id,
      result: { resultType: method === "tasks/get" ? "complete" : "task", ...task },
    });
  const server = await remote(home, { version: MODERN, intercept });
  const { client, skip } = await serve(home, { url: server.url, requestTimeoutMs: 8 * HOUR });
  // The second poll shows that the hub has had the answer to the first.
  const polled = (before = server.received("tasks/get").length) =>
    until(() => server.received("tasks/get").length > before + 1);
  const call = client.text("s__echo", {}, { timeout: 2 * MINUTE });
  await polled();
  for (let steps = 0; steps < 4; steps++) await skip(6 * HOUR - MINUTE).then(() => polled());
  expect(server.received("tasks/cancel")).toEqual([]);
  await skip(9 * MINUTE);
  expect(await call).toContain("still at work after 24 hours, the limit, so Clawspan cancelled the call");
  await until(() => server.received("tasks/cancel").length === 1);
});

test.concurrent("a server that may still be writing is left running for an hour, and the error says when it is ended", async ({
  home,
  expect,
}) => {
  const tools = [{ name: "look", annotations: { readOnlyHint: true } }];
  const { client, skip } = await serve(home, local(home, { tools }));
  const { pid } = await client.inspect("s__look");
  /** A later call, which gets no answer either. */
  const check = async () => {
    const call = client.text("s__look");
    while (await isOpen(call)) await skip(10 * MINUTE);
    return call;
  };
  const write = client.text("s__slow", { ms: 2 * HOUR, record: home.file("ran") });
  await until(() => home.lines("ran").length > 0);
  process.kill(pid, "SIGSTOP");
  await skip(10 * MINUTE);
  expect(await write).toContain("Clawspan cancelled");
  for (let checks = 0; checks < 2; checks++) {
    expect(await check()).toMatch(/Clawspan cancelled.*so it is left running/s);
  }
  expect(home.running()).toEqual([pid]);
  await skip(40 * MINUTE);
  expect(await check()).toContain("Clawspan ended it, and any work that it was doing");
  await until(() => !home.running().includes(pid));
});

test.concurrent.for(["legacy", "modern"])(
  "a %s client's subscription outlives a crash, which is no change",
  async (era, { home, expect }) => {
    const { command, args } = local(home);
    const NOTE = save(home.file("note"), "one");
    const hub = await home
      .configure({ s: { command, args: [preload("note-preload"), ...args], env: { NOTE } } })
      .serve();
    const client = await hub.connect({ era });
    const [{ uri }] = (await client.listResources()).resources;
    await (era === "legacy" ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
    const updates = () => client.heard.filter(({ method }) => method === "notifications/resources/updated");
    const readers = () => home.lines("note.readers").map(Number);
    /** Resolves to how many updates the client has had, once the hub has read the resource again. */
    const after = async (signal, text) => {
      const before = readers();
      save(NOTE, text);
      process.kill(before.at(-1), signal);
      await until(() => readers().length > before.length);
      await sleep(500);
      return updates().length;
    };
    await until(() => readers().length > 0);
    expect(await after("SIGKILL", "one")).toBe(0);
    expect(await after("SIGUSR2", "two")).toBe(1);
    expect(await after("SIGKILL", "three")).toBe(2);
    expect(updates().map(({ params }) => params.uri)).toEqual([uri, uri]);
  },
);
