import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { everything, freePort, LOOPBACK_ONLY, ROOT, save, stop, until } from "../support/basics.ts";
import { startTelegram } from "../support/telegram.ts";
import { calls, sharedGateway, unwrap } from "./shared.ts";

// The tests of this file follow one another. A call of `work` runs until a test finishes it.

const [OWNER, GUEST, GROUP, REPORTS] = [101, 202, -500, -1001];
const WORDS = "```[rows](https://example.org)";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** By the `what` of a call: its work on the server, and the script of the turn that it wakes. */
const [running, woken] = [{}, {}];
const started = [];
function run({ what }, { params, notify, signal }) {
  const { promise, resolve } = Promise.withResolvers();
  const { progressToken } = params._meta;
  const report = (progress) => notify("progress", { progressToken, progress, total: 8, message: WORDS });
  running[what] = { finish: resolve, report, signal };
  started.push(what);
  report(1);
  return promise;
}
const server = await remoteServer({ tools: [{ name: "work", outputSchema: { type: "object" }, run }] });
const telegram = await startTelegram();
const port = await freePort();
const reference = spawn(
  process.execPath,
  ["--import", join(ROOT, "test/fixtures/paused-preload.js"), everything().args[0], "streamableHttp"],
  { env: { PORT: `${port}`, NODE_OPTIONS: LOOPBACK_ONLY }, stdio: ["ignore", "ignore", "pipe"] },
);
afterAll(() => Promise.all([telegram.close(), server.close(), stop(reference, "SIGKILL")]));
await once(reference.stderr, "data");

const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER, GUEST) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
  },
  (gateway) => {
    const servers = {
      mill: { url: server.url, backgroundAfterMs: 300 },
      patient: { url: server.url },
      everything: { url: `http://127.0.0.1:${port}/mcp`, backgroundAfterMs: 1000 },
    };
    save(gateway.ownFile, { servers });
    gateway.edit((config) => {
      config.plugins.allow.push("telegram");
      config.channels.telegram.groups[GROUP] = { requireMention: false, tools: { deny: ["clawspan_calls"] } };
    });
  },
);
beforeAll(() => Promise.all([telegram.ready(), gateway.hasEntries("mill", "patient", "everything")]));

const [onTheWeb, updates] = [[], []];
gateway.events.on("chat", ({ state, message }) => state === "final" && onTheWeb.push(message?.content?.[0]?.text));
gateway.events.on("agent", ({ data }) => data?.progressText && updates.push(data.progressText));

/** The step that makes a call. The turn that it wakes finds its script in the arguments, and replies "Done: what". */
function work(what, ...steps) {
  woken[what] = gateway.model.script(...steps, `Done: ${what}`);
  return ["mill__work", { what, script: woken[what].prompt }];
}

/** A turn on Telegram. Resolves to the results of its calls. */
async function writes(user, chat, ...steps) {
  const { prompt, played } = gateway.model.script(...steps, "Under way");
  await telegram.message(chat, /Under way/, telegram.send(user, prompt, chat));
  return (await played).results.map(unwrap);
}

const idIn = (text) => /still running, as (\w+)/.exec(text)[1];
/** A step that uses the agent's tool on the call that the turn made first. */
const onFirst = (args) => (script) =>
  script.steps.unshift(["clawspan_calls", { id: idIn(script.results[0]), ...args }]);
const reply = (chat, what) => telegram.message(chat, ({ text }) => text === `Done: ${what}`);
const wakes = () => gateway.model.openings.filter((text) => text.includes("Clawspan, not from the user"));
const wakeFor = (what) => wakes().find((text) => text.includes(woken[what].prompt));
const card = async (session) =>
  (await gateway.client.request("progressCard.get", { sessionKey: `agent:main:${session}` })).card;
const isListed = async (id, state) => {
  const listed = JSON.parse((await gateway.clawspan("calls", "--json")).stdout);
  return listed.some((each) => each.id === id && each.state === state);
};
const ids = {};

test("a long call goes on in the background, from Telegram, a group, web chat and a cron job", async () => {
  const { prompt, played } = gateway.model.script(work("cron"), "Under way");
  const { id } = await gateway.client.request("cron.add", {
    name: "Nightly",
    agentId: "main",
    schedule: { kind: "every", everyMs: 86_400_000 },
    sessionTarget: "isolated",
    wakeMode: "now",
    payload: { kind: "agentTurn", message: prompt },
    delivery: { mode: "announce", channel: "telegram", to: `${REPORTS}` },
  });
  await gateway.client.request("cron.run", { id, mode: "force" });
  await telegram.message(REPORTS, /Under way/);
  const [[direct], [group]] = await Promise.all([
    writes(OWNER, OWNER, work("direct")),
    writes(GUEST, GROUP, work("group")),
  ]);
  const plan = ["progress_card", { markdown: "My plan", plan: [{ step: "Mill", status: "in_progress" }] }];
  const looks = (script) => script.steps.unshift(["clawspan_calls", { id: ids.web }]);
  const [, web] = await calls(gateway, "web", plan, work("web", looks));
  Object.assign(ids, { direct: idIn(direct), group: idIn(group), web: idIn(web) });
  for (const told of [direct, web, unwrap((await played).results[0])]) {
    expect(told).toMatch(/^Server "mill": in_background.*You will be woken.*clawspan_calls with \{.*\}\.$/s);
  }
  // The group's policy hides the tool.
  expect(group).toMatch(/You will be woken with the result\.$/);
});

test("meanwhile people chat, and each sees the progress of their own calls alone", async () => {
  running.web.report(3);
  running.direct.report(5);
  const tries = [{}, { id: ids.direct }, { id: ids.direct, cancel: true }].map((args) => ["clawspan_calls", args]);
  // The guest's direct chat shares the owner's session.
  expect(await writes(GUEST, GUEST, ...tries)).toEqual(
    ["No call is", "no such call", "no such call"].map((text) => expect.stringContaining(text)),
  );
  const again = ["mill__work", { what: "direct", script: woken.direct.prompt }];
  const [listed, repeated] = await writes(OWNER, OWNER, tries[0], again);
  expect(repeated).toMatch(RegExp(`in_background.*still running, as ${ids.direct}.*5 of 8`, "s"));
  const idsIn = (text) => Object.keys(ids).filter((what) => text.includes(ids[what]));
  expect([idsIn(listed), listed]).toEqual([["direct"], expect.stringContaining("5 of 8")]);
  expect(idsIn(await telegram.say(OWNER, "/mcp calls"))).toEqual(["direct", "group", "web"]);
  expect(idsIn(await telegram.say(OWNER, "/mcp calls", GROUP))).toEqual(["group"]);
  expect(await gateway.say("Hello", "web")).toBe("Done.");
  await expect
    .poll(async () => (await card("web")).markdown)
    .toMatch(
      /^My plan\n.*value="3" max="8".*\n````\nwork of mill.*\n3 of 8: ```\[rows\]\(https:\/\/example.org\)\n````$/s,
    );
});

test("/stop cancels the call of its turn, and leaves one in the background, also while the agent waits for it", async () => {
  telegram.send(OWNER, gateway.model.script(["patient__work", { what: "stopped" }]).prompt);
  await until(() => running.stopped, "the call");
  await telegram.say(OWNER, "/stop");
  await until(() => running.stopped.signal.aborted, "the cancellation");

  const { prompt } = gateway.model.script(["clawspan_calls", { id: ids.web, waitSeconds: 200 }]);
  const said = gateway.say(prompt, "web").catch(({ message }) => message);
  await expect.poll(() => updates.join()).toContain("3 of 8");
  expect(await gateway.say("/mcp calls", "web")).toContain("3 of 8");
  await gateway.client.request("chat.abort", { sessionKey: "agent:main:web" });
  expect(await said).toContain("aborted");
  expect(started.filter((what) => running[what].signal.aborted)).toEqual(["stopped"]);
});

test("an outcome that the agent collects in its turn comes like any result, and wakes nobody", async () => {
  const ends =
    (what) =>
    async ({ results }) => {
      running[what].finish("x".repeat(100_000));
      await until(() => isListed(idIn(results[0]), "done"), "the call to end");
    };
  const endsSoon = () =>
    void setTimeout(() => running.awaited.finish({ content: [], structuredContent: { rows: 80 } }), 1000);
  const [late, awaited, cancelled] = await Promise.all([
    calls(gateway, "late", work("late"), ends("late"), onFirst({})),
    calls(gateway, "awaited", work("awaited"), endsSoon, onFirst({ waitSeconds: 60 })),
    calls(gateway, "cancelled", work("cancelled"), onFirst({ cancel: true })),
  ]);
  const job = await gateway.cron(work("job"), ends("job"), onFirst({}));
  const child = gateway.model.script(work("child"), ends("child"), onFirst({}));
  await calls(gateway, "parent", ["sessions_spawn", { task: child.prompt }]);
  for (const [, result] of [late, (await job.played).results, (await child.played).results]) {
    expect(result).toMatch(/It ran, once.*stored as clawspan-result:/s);
  }
  expect(awaited[1]).toContain('"rows": 80');
  expect(cancelled[1]).toContain("It was cancelled");
  await until(() => running.cancelled.signal.aborted, "the cancellation");
});

test("after a reload, each call wakes the chat where it began: done, failed or cancelled", async () => {
  // The host refuses a reload until the last turn has let go of the plugin.
  const reload = () =>
    gateway.client.request("plugins.reload", { plugins: [{ pluginId: "clawspan" }] }, { timeoutMs: 90_000 });
  await until(() => reload().catch(() => false), "the reload");
  running.direct.finish("x".repeat(100_000));
  running.cron.finish({ content: [{ type: "text", text: "Out of grain" }], isError: true });
  running.web.finish({ content: [{ type: "image", mimeType: "image/png", data: PIXEL }] });
  await telegram.message(GROUP, /^Cancelled\./, telegram.send(OWNER, `/mcp calls cancel ${ids.group}`, GROUP));
  await Promise.all([reply(OWNER, "direct"), reply(REPORTS, "cron"), reply(GROUP, "group")]);
  await expect.poll(() => onTheWeb).toContain("Done: web");
  expect(["direct", "cron", "group", "web"].map(wakeFor)).toEqual(
    [
      /It ran, once.*clawspan-result:/s,
      /"Nightly".*failed.*Out of grain/s,
      /It was cancelled/,
      /File: .*image\.png/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  const { results, latest } = await woken.web.played;
  expect([results[0].includes(PIXEL), JSON.stringify(latest).includes(`data:image/png;base64,${PIXEL}`)]).toEqual([
    false,
    true,
  ]);
  await expect.poll(() => card("web")).toMatchObject({ markdown: "My plan", steps: [{ step: "Mill" }] });
});

test("a server's task survives kill -9 and wakes its chat, and any other call is then unknown", async () => {
  const research = (what) => ["everything__simulate-research-query", { topic: work(what)[1].script }];
  await Promise.all([writes(OWNER, OWNER, research("task")), calls(gateway, "web", research("web task"))]);
  await calls(gateway, "lost", work("lost"));
  await until(() => card("lost"), "the card");
  await gateway.stop("SIGKILL");
  await gateway.start();
  reference.kill("SIGUSR2");
  await reply(OWNER, "task");
  await expect.poll(() => onTheWeb).toContain("Done: web task");
  await expect.poll(() => wakeFor("lost")).toContain("Its outcome is unknown");
  for (const what of ["task", "web task"]) expect(wakeFor(what)).toMatch(/It ran, once.*# Research Report/s);
  await expect.poll(() => card("lost")).toBeNull();
});

test("nothing ran twice, and nothing woke twice", () => {
  expect(new Set(started).size).toBe(started.length);
  const woke = wakes().map((text) => Object.keys(woken).find((what) => text.includes(woken[what].prompt)));
  expect(woke.sort()).toEqual(["cron", "direct", "group", "lost", "task", "web", "web task"]);
});

test("a harness's client of both eras gets a session at a facade", async () => {
  const { url, headers } = gateway.config.mcp.servers.mill;
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  const client = new Client({ name: "harness", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(transport);
  const { sessionId } = transport;
  await client.close();
  expect(sessionId).toBeTypeOf("string");
});
