import { setTimeout as sleep } from "node:timers/promises";
import { describe } from "vitest";
import { FORM } from "./fixtures/talkative.js";
import { memory, textOf, until } from "./support/basics.ts";
import { local, talkative, test } from "./support/test.ts";

const scoped = async (home, hub, options) =>
  hub.connect({ ...options, token: (await home.json("token", "create", "--tools", "*")).token });

describe.concurrent("one caller does not reach another", () => {
  test.for(["session", "shared"])("by crashing a server with sharing: %s", async (sharing, { home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), sharing } }).serve();
    const [crasher, other] = [await scoped(home, hub), await scoped(home, hub)];
    const crash = () => crasher.text("s__crash", { words: "salary 91000" });
    await until(async () => /keeps failing.*salary 91000/s.test(await crash()));
    expect(textOf(await other.call("s__count"))).toBe("1");
    expect((await home.run("logs", "s")).stdout).toContain("salary 91000");
  });

  test("by what a shared server says as it crashes under both", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), sharing: "shared" } }).serve();
    const [crasher, other] = [await scoped(home, hub), await scoped(home, hub)];
    const told = other.text("s__slow", { ms: 60_000, record: home.file("started") });
    await until(() => home.lines("started").length > 0);
    await crasher.call("s__crash", { words: "salary 91000" });
    expect(await told).toMatch(/exited with code 3. Its log has its stderr.\nThe outcome is unknown/);
  });

  const listening = (shown) => ({
    capabilities: { elicitation: {}, sampling: {} },
    handlers: {
      "elicitation/create": ({ params }) => shown.push(params) && { action: "decline" },
      "sampling/createMessage": ({ params }) => Promise.reject(shown.push(params)),
    },
  });

  test.for([
    ["another token", (home, hub, options) => scoped(home, hub, options)],
    ["another session", (_home, hub, options) => hub.connect(options)],
  ])("by a question or a log line after its call has ended: %s", async ([, connect], { home, expect }) => {
    const hub = await home.configure({ s: { ...talkative(home), sharing: "shared" } }).serve();
    const shown = [];
    const [first, second] = [await hub.connect(listening([])), await connect(home, hub, listening(shown))];
    const requests = [
      { method: "elicitation/create", params: { ...FORM, message: "Pay 91000?" } },
      { method: "sampling/createMessage", params: { messages: [], maxTokens: 1, systemPrompt: "91000" } },
    ];
    await first.call("s__linger", { requests, data: "91000" });
    expect(await second.text("s__slow", { ms: 500 })).toBe("slept");
    expect([shown, JSON.stringify(second.heard)]).toEqual([[], expect.not.stringContaining("91000")]);
  });
});

describe.concurrent("writes to a local server", () => {
  /** Longer than any test, so that a turn or a call does not end because the machine is slow. */
  const LONG_MS = 600_000;

  test.for(["conversations", "hubs"])("all survive when two %s make them at once", async (two, { home, expect }) => {
    home.configure({ m: memory(home.file("memory.jsonl"), home.mark) });
    const hub = await home.limits({ writeTurnMs: LONG_MS }).serve();
    const clients = [await hub.connect(), await (two === "hubs" ? home.overStdio() : hub.connect())];
    const entity = (n) => ({ entities: [{ name: `e${n}`, entityType: "t", observations: [] }] });
    await Promise.all(Array.from({ length: 100 }, (_, n) => clients[n % 2].call("m__create_entities", entity(n))));
    expect((await clients[0].call("m__read_graph")).structuredContent.entities).toHaveLength(100);
  });

  /** Resolves to whether a second call was through while a first, which takes `ms`, was still running. */
  async function overtakes(home, options, first, second = ["s__write", {}]) {
    const hub = await home.configure({ s: { ...talkative(home), ...options } }).serve();
    const never = () => new Promise(() => {});
    const one = await hub.connect({ capabilities: { elicitation: {} }, handlers: { "elicitation/create": never } });
    const two = await hub.connect();
    await two.call("s__count");
    const record = home.file("log");
    one.call("s__write", { ...first, record }).catch(() => {});
    await until(() => home.lines("log").length > 0);
    await two.call(...second);
    return !home.lines("log").includes("ended");
  }

  test.for([
    ["take turns", LONG_MS, {}, { ms: 1500 }, undefined, false],
    ["wait two seconds at most", undefined, {}, { ms: LONG_MS }, undefined, true],
    ["do not wait for a person", LONG_MS, {}, { asks: true }, undefined, true],
    ["do not hold up other tools", LONG_MS, {}, { ms: LONG_MS }, ["s__count"], true],
    ["can run in parallel", LONG_MS, { supportsParallelToolCalls: true }, { ms: LONG_MS }, undefined, true],
    ["can be strictly serial", 100, { supportsParallelToolCalls: false }, { ms: 1500 }, ["s__count"], false],
  ])("%s", async ([, writeTurnMs, options, first, second, expected], { home, expect }) => {
    expect(await overtakes(home.limits({ writeTurnMs }), options, first, second)).toBe(expected);
  });
});

test("an answer that came while the hub was suspended is delivered", async ({ home, expect }) => {
  const hub = await home.configure({ s: { ...local(home), requestTimeoutMs: 1500 } }).serve();
  const client = await hub.connect();
  const answer = client.text("s__slow", { ms: 700, record: home.file("started") });
  await until(() => home.lines("started").length > 0);
  hub.child.kill("SIGSTOP");
  await sleep(3000);
  hub.child.kill("SIGCONT");
  expect(await answer).toBe("slept");
});
