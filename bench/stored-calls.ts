import assert from "node:assert";
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ConfigLoader } from "../src/config/loader.ts";
import { PREFIXED } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { View } from "../src/hub/view.ts";
import { LIMITS } from "../src/limits.ts";
import { BIN, stop, until } from "../test/support/basics.ts";
import { httpCaller } from "./callers.ts";
import { interleave, mapValues, report } from "./measure.ts";
import { ECHO, milliseconds, Stage } from "./stage.ts";

const STORED = 10_000;
const SHARE = LIMITS.waitingQuestionsPerCaller;
/** With three callers' shares waiting, the inbox has room for little more. */
const WAITING = 3 * SHARE;
const SERVERS = { s: { command: process.execPath, args: [ECHO], approval: { echo2: "ask" } } };
const ALLOW = { action: "accept", content: { decision: "Allow once" } };
const toHold = () => ({ name: "s__echo2", arguments: { text: randomUUID().repeat(8) } });

/** Has a hub hold calls. Those that do not still wait were allowed, have run, and are uncollected. */
async function fill({ config, dotenv, hostConfig }) {
  const loader = new ConfigLoader({ home: dirname(config), config, dotenv, hostConfig, gatewayConfig: hostConfig });
  const hub = await Hub.open(loader, console);
  hub.stayCurrent("http");
  hub.store.query("PRAGMA synchronous = OFF");
  const hold = async (token) => {
    const caller = { session: hub.sessions.standing({ token, sender: token }), sender: token };
    const start = () => new View(hub, PREFIXED).start({ method: "tools/call", params: toHold() }, caller);
    const calls = Array.from({ length: SHARE }, start);
    while (!calls.every(({ stored, record }) => stored || assert.ifError(record.outcome))) await sleep(1);
    for (const call of calls) call.detach();
    return calls;
  };
  for (let count = WAITING; count < STORED; count += SHARE) {
    const calls = await hold("owner");
    await Promise.all(calls.map(({ record }) => hub.inbox.answer(record.id, ALLOW, "in a terminal")));
    await Promise.all(calls.map((call) => call.wait()));
  }
  for (let count = 0; count < WAITING; count += SHARE) await hold(`client ${count}`);
  const states = hub.store.query("SELECT count(*) AS count FROM calls GROUP BY state ORDER BY state");
  assert.deepEqual(states, [{ count: STORED - WAITING }, { count: WAITING }]);
  await hub.close();
}

/** What is timed with no hub running. Each resolves to its milliseconds. */
function withoutHub(stage, isFull) {
  const command = (name) => () =>
    milliseconds(async () => assert.equal((await stage.run(BIN, name)).includes("echo2"), isFull));
  return {
    "node -e 0": () => milliseconds(() => stage.run("-e", "0")),
    "clawspan inbox": command("inbox"),
    "clawspan calls": command("calls"),
    async "serve, to its first answer"() {
      const start = performance.now();
      const child = stage.spawn([BIN, "serve", "--port", "0", "--json"]);
      const { url } = JSON.parse(await new Promise((resolve) => child.stdout.once("data", resolve)));
      const caller = await httpCaller(url, { token: stage.home.token });
      const ms = performance.now() - start;
      await Promise.all([caller.close(), stop(child)]);
      return ms;
    },
  };
}

async function withHub(stage, isFull) {
  const { url, token } = await stage.serve(SERVERS);
  const caller = stage.home.keep(await httpCaller(url, { token }));
  const headers = { origin: "null", "x-clawspan-code": JSON.parse(await stage.run(BIN, "console", "--json")).code };
  const api = async (name, body) => {
    const post = body && { method: "POST", body: JSON.stringify(body) };
    const response = await fetch(new URL(`/api/${name}`, url), { headers, ...post });
    return response.ok ? response.json() : assert.fail(await response.text());
  };
  Object.assign(headers, { "x-clawspan-key": (await api("session", {})).key, "content-type": "application/json" });
  const timed = (work) => () => milliseconds(work);
  const state = async () => assert.equal((await api("state")).inbox.length, isFull ? WAITING : 0);
  const { "serve, to its first answer": _, ...commands } = withoutHub(stage, isFull);
  return {
    "console: first screen and inbox": timed(state),
    "console: Work": timed(async () => assert.equal((await api("work")).calls.length > WAITING, isFull)),
    "console: History": timed(() => api("calls")),
    "calls, in the hub": timed(() => api("command", { name: "calls", args: [] })),
    ...commands,
    "an ordinary call": timed(() => caller.request("tools/call", { name: "s__echo", arguments: { text: "hello" } })),
    async "an answer, to its call's result"() {
      const result = caller.request("tools/call", toHold());
      const { id } = await until(async () => (await api("state")).inbox[isFull ? WAITING : 0]);
      return milliseconds(() => Promise.all([api("answer", { id, ...ALLOW }), result]));
    },
  };
}

/** The same work on a store with 10,000 calls and on one with none. */
export async function storedCalls({ rounds = 9 }) {
  await using empty = new Stage();
  await using full = new Stage();
  for (const { home } of [empty, full]) home.configure(SERVERS);
  await fill(full.home);
  for (const [title, armsFor] of Object.entries({ "With no hub running": withoutHub, "With a hub running": withHub })) {
    const [few, many] = [await armsFor(empty, false), await armsFor(full, true)];
    const paired = Object.keys(many).flatMap((name) => [
      [name, many[name]],
      [`empty ${name}`, few[name]],
    ]);
    const results = await interleave(Object.fromEntries(paired), { rounds, warmups: 1 });
    report(
      `${title}: ${STORED} stored calls, of which ${WAITING} wait, ${rounds} rounds`,
      "ms",
      mapValues(many, (_, name) => results[name]),
      { "with none": (_, name) => results[`empty ${name}`].median.toFixed(1) },
    );
  }
}
