import { spawn } from "node:child_process";
import { describe } from "vitest";
import { z } from "zod";
import { json } from "./fixtures/http-server.js";
import "./fixtures/talkative.js";
import { everything, freePort, stop, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

const request = (client, method, params) => client.request({ method, params }, z.looseObject({}));
const begin = async (client, name, args) =>
  (await request(client, "tools/call", { name, arguments: args, task: {} })).task.taskId;

/** The reference server over HTTP. It knows a task only in the session that began it. */
async function everythingOverHttp(home) {
  const [port, { command, args }] = [await freePort(), everything()];
  const child = spawn(command, [args[0], "streamableHttp"], { env: { ...home.env, PORT: `${port}` } });
  const server = home.keep({ url: `http://127.0.0.1:${port}/mcp`, said: "", close: () => stop(child) });
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (server.said += chunk));
  await until(() => server.said.includes("listening"));
  return server;
}

describe.concurrent("a client's task", () => {
  test.for(["SIGKILL", "SIGTERM"])("is followed again on its server after %s", async (signal, { home, expect }) => {
    const server = await everythingOverHttp(home);
    const first = await home.configure({ e: { url: server.url } }).serve();
    const client = await first.connect();
    const taskId = await begin(client, "e__simulate-research-query", { topic: "tides" });
    await until(async () => (await request(client, "tasks/get", { taskId })).statusMessage);
    await stop(first.child, signal);

    const second = await home.serve();
    const stranger = await second.connect(await home.json("token", "create", "--tools", "*"));
    await expect(request(stranger, "tasks/get", { taskId })).rejects.toThrow("no such task");
    expect(textOf(await request(await second.connect(), "tasks/result", { taskId }))).toContain(
      "Research Report: tides",
    );
    await stop(second.child, signal);
    const third = await (await home.serve()).connect();
    expect(await request(third, "tasks/get", { taskId })).toMatchObject({ status: "completed" });
    expect(textOf(await request(third, "tasks/result", { taskId }))).toContain("Research Report: tides");
  });

  test("that was an ordinary call on its server is unknown after kill -9, and not sent again", async ({
    home,
    expect,
  }) => {
    const first = await home.configure({ s: local(home) }).serve();
    const taskId = await begin(await first.connect(), "s__slow", { ms: 60_000, record: home.file("ran") });
    await until(() => home.lines("ran").length > 0);
    await stop(first.child, "SIGKILL");
    const client = await (await home.serve()).connect();
    expect(textOf(await request(client, "tasks/result", { taskId }))).toContain("The outcome is unknown");
    expect([(await request(client, "tasks/get", { taskId })).status, home.lines("ran")]).toEqual([
      "failed",
      ["started"],
    ]);
  });

  test("shows its progress in `calls`, and is cancelled there, also from another hub", async ({ home, expect }) => {
    const client = await home.configure({ s: local(home) }).overStdio();
    await home.serve();
    const own = await begin(client, "s__slow", { ms: 60_000, steps: 600 });
    const [{ id, ...shown }] = await until(async () => {
      const calls = await home.json("calls");
      return calls[0]?.subject && calls;
    });
    expect(shown).toMatchObject({ server: "s", subject: "slow", state: "running" });
    expect((await home.run("calls", "cancel", id)).stdout).toContain("Cancelled.");
    expect(await request(client, "tasks/get", { taskId: own })).toMatchObject({ status: "cancelled" });
    const http = home.spawn(["call", "s__slow", "ms=60000", "steps=600"]);
    await expect.poll(async () => (await home.run("calls")).stdout).toMatch(/slow of s is running.*\n +\d+ of 600/);
    await http.close();
  });
});

test.concurrent.for(["2025-11-25", MODERN])(
  "H13: a failed poll never cancels a %s task",
  async (version, { home, expect }) => {
    const failures = [503, 429, "cut"];
    let waits = 0;
    const intercept = ({ message }, response) => {
      if (message?.method === "tasks/result" && !waits++) return json(response, 504, {});
      const failure = message?.method === "tasks/get" && failures.shift();
      return failure && (failure === "cut" ? response.destroy() : json(response, failure, {}));
    };
    const server = await remote(home, { version, intercept });
    const answer = () =>
      until(() => failures.length === 0).then(() => ({ action: "accept", content: { name: "Ada" } }));
    const hub = await home.configure({ s: { url: server.url } }).serve();
    const client = await hub.connect({ capabilities: { elicitation: {} }, handlers: { "elicitation/create": answer } });
    expect([await client.text("s__task"), server.received("tasks/cancel")]).toEqual(["task for Ada", []]);
  },
);
