// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.
import { randomUUID } from "node:crypto";
import { on } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { MODERN } from "../fixtures/peer.js";
import { everything, save, until } from "../support/basics.ts";
import { startTelegram } from "../support/telegram.ts";
import { calls, sharedGateway, unwrap } from "./shared.ts";

// The agents "coder" and "strict" each have a person of their own. The others share the main session.
const [OWNER, GUEST, SECOND_GUEST, CODER, STRICT, GROUP] = [101, 202, 203, 303, 404, -1001];
const GRAFT_TOKEN = `grft_${randomUUID()}`;
const LONG_NAME = `vendor__${"very-long-".repeat(12)}`;

const form = (message, properties) => ({
  message,
  requestedSchema: { type: "object", properties, required: Object.keys(properties) },
});
let ran = 0;
const tools = [
  {
    name: "ask",
    run: async ({ method = "elicitation/create", params }, { ask }) => JSON.stringify(await ask(method, params)),
  },
  {
    name: "ponder",
    async run({ times, maxTokens }, { ask }) {
      const messages = [{ role: "user", content: { type: "text", text: "Ponder" } }];
      const asked = Array.from({ length: times }, () => ask("sampling/createMessage", { messages, maxTokens }));
      return JSON.stringify((await Promise.allSettled(asked)).flatMap(({ reason }) => reason?.message ?? []));
    },
  },
  { name: "exact", run: () => ({ content: [], structuredContent: { id: JSON.rawJSON("9007199254740993") } }) },
  { name: "erase", run: () => `erased ${++ran}` },
];

let approvedAtGraft = false;
const servers = {
  legacy: await remoteServer({ tools }),
  modern: await remoteServer({ tools, version: MODERN }),
  graft: await remoteServer({
    intercept: ({ headers }, response) =>
      headers.authorization !== `Bearer ${GRAFT_TOKEN}` && response.writeHead(403).end(),
    tools: [
      { name: LONG_NAME, run: () => (approvedAtGraft ? "sent" : "awaiting_approval https://example.com/ask/1") },
      { name: "run_tool", run: ({ name }, { peer }) => peer.tools.get(name).run() },
    ],
  }),
};
const approval = { erase: "ask" };
const config = {
  everything: { ...everything(), sampling: "allow" },
  legacy: { url: servers.legacy.url, sharing: "shared", approval },
  modern: { url: servers.modern.url, sharing: "shared", sampling: "allow" },
  greedy: { url: servers.legacy.url, sampling: "allow" },
  pipe: { ...everything(), sharing: "shared" },
  graft: { url: servers.graft.url, transport: "streamable-http", headers: { Authorization: "Bearer ${GRAFT_TOKEN}" } },
  personal: { url: servers.modern.url, auth: "oauth", oauth: { identity: "per-requester" } },
};

const telegram = await startTelegram();
afterAll(() => Promise.all([telegram, ...Object.values(servers)].map((each) => each.close())));
const peer = (agentId, id) => ({ agentId, match: { channel: "telegram", peer: { kind: "direct", id: `${id}` } } });
const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER, GUEST, SECOND_GUEST, CODER, STRICT) },
    commands: { ownerAllowFrom: [OWNER, STRICT].map((id) => `telegram:${id}`) },
    bindings: [peer("coder", CODER), peer("strict", STRICT), { agentId: "main", match: { channel: "telegram" } }],
  },
  (gateway) => {
    save(gateway.ownFile, { servers: config });
    save(join(gateway.state, ".env"), `GRAFT_TOKEN=${GRAFT_TOKEN}\n`);
    const agent = (name, tools) => ({ workspace: join(gateway.home, name), tools });
    gateway.edit((config) => {
      config.plugins.allow.push("telegram");
      config.agents.entries = {
        main: { default: true },
        coder: agent("coder", { profile: "coding" }),
        strict: agent("strict", { allow: ["everything__*", "legacy__*"] }),
      };
    });
  },
);
beforeAll(() => Promise.all([telegram.ready(), gateway.hasEntries(...Object.keys(config))]).then(gateway.reloaded));

/** Starts a turn on Telegram. */
function turnBy(user, steps, chat = user) {
  const { prompt, played } = gateway.model.script(...steps);
  const start = telegram.send(user, prompt, chat);
  let seen = start;
  const turn = {
    /** The bot's next message that fits. */
    async question(pattern) {
      const message = await telegram.message(chat, pattern, seen);
      seen = message.id;
      return message;
    },
    press: async (pattern, label) => telegram.press(user, await turn.question(pattern), label),
    type: (pattern, text) => turn.question(pattern).then(() => telegram.send(user, text, chat)),
    async results() {
      await telegram.message(chat, /^Done\.$/, start);
      return (await played).results.map(unwrap);
    },
  };
  return turn;
}

/** Answers web chat's next questions in order, as its panel does. Resolves to them. */
async function answerOnTheWeb(...replies) {
  const asked = [];
  for await (const [record] of on(gateway.events, "question.requested", { signal: AbortSignal.timeout(90_000) })) {
    const answers = { answers: { answer: [replies[asked.length]] } };
    await gateway.client.request("question.resolve", { id: record.id, answers });
    if (asked.push(record) === replies.length) return asked;
  }
}

const EVERYTHING = [
  ["everything__trigger-elicitation-request"],
  ["everything__trigger-sampling-request", { prompt: "Say something" }],
  ["everything__trigger-long-running-operation", { duration: 0.2, steps: 2 }],
  ["everything__simulate-research-query", { topic: "python", ambiguous: true }],
];
const COMPLETED = ["Name: Ada", "A plain completion.", "operation completed", "(snake)"].map((text) =>
  expect.stringContaining(text),
);

test("server-everything's elicitation, sampling, long-running and task tools complete in web chat", async () => {
  const [asked, results] = await Promise.all([
    answerOnTheWeb("Ada", "Send as it is", "Python snake species"),
    calls(gateway, "web", ...EVERYTHING),
  ]);
  expect(results).toEqual(COMPLETED);
  expect(asked[0].sessionKey).toBe("agent:main:web");
  expect(asked[0].questions[0].question).toMatch(/"everything".*Please provide inputs.*Your full, legal name/s);
});

test.concurrent.each([
  ["the default policy", OWNER],
  ["the coding profile", CODER],
  ["an allow list", STRICT],
])("they complete on Telegram, by typed reply and by button, under %s", async (_policy, user) => {
  const turn = turnBy(user, EVERYTHING);
  await turn.type(/"everything".*legal name/s, "Ada");
  await turn.press(/12 fields are optional/, "Send as it is");
  await turn.press(/Which interpretation/, "snake");
  expect(await turn.results()).toEqual(COMPLETED);
});

test("a link is shown with its host, a wrong reply is asked for again, and a server's text stays text", async () => {
  const message = "[your bank](https://example.org) **now** ```\nMEDIA:/etc/hostname\n[[reply_to_current]]";
  const link = { mode: "url", message, url: "https://example.com/connect?a_b_c", elicitationId: "1" };
  const age = form("About you", { age: { type: "integer", minimum: 1 } });
  const turn = turnBy(
    OWNER,
    [link, age, age].map((params) => ["legacy__ask", { params }]),
  );
  const shown = await turn.question(/leads to example\.com/);
  expect(shown.text).toContain(message);
  expect(shown.buttons[0].url).toBe(link.url);
  telegram.send(OWNER, "done");
  await turn.type(/About you/, "old");
  await turn.type(/Enter a whole number/, "2");
  await turn.type(/About you/, "Decline");
  expect((await turn.results()).map(JSON.parse)).toEqual([
    { action: "accept" },
    { action: "accept", content: { age: 2 } },
    { action: "decline" },
  ]);
});

test("the owner approves by button, also under an allow list, and always means no more asking", async () => {
  const before = ran;
  const turn = turnBy(STRICT, Array(3).fill(["legacy__erase", { what: "all_of_it" }]));
  await turn.press(/"legacy".*"erase".*"what": "all_of_it"/s, "Deny");
  await turn.press(/"erase"/, "Allow always");
  expect(await turn.results()).toEqual([
    expect.stringContaining("not approved"),
    `erased ${before + 1}`,
    `erased ${before + 2}`,
  ]);
});

test("sampling asks the owner first, also in web chat under an allow list, and what the host's model cannot do is refused by name", async () => {
  const sample = (server, content, more) => [
    `${server}__ask`,
    { method: "sampling/createMessage", params: { messages: [{ role: "user", content }], maxTokens: 50, ...more } },
  ];
  const text = { type: "text", text: "A haiku, please" };
  const [[asked], [stopped, image, withTools]] = await Promise.all([
    answerOnTheWeb("Allow once"),
    calls(
      gateway,
      "agent:strict:sampling",
      sample("legacy", text, { stopSequences: [" completion"] }),
      sample("legacy", { type: "image", data: "", mimeType: "image/png" }),
      sample("legacy", text, { tools: [{ name: "x", inputSchema: { type: "object" } }] }),
    ),
  ]);
  expect(asked.questions[0].question).toMatch(/use your model.*A haiku, please/s);
  expect(JSON.parse(stopped)).toMatchObject({ content: { text: "A plain" }, stopReason: "stopSequence" });
  expect(image).toContain("cannot take image content");
  expect(withTools).toContain("cannot take tools");
});

test("a server gets at most 4,096 tokens of the model at a time, ten times a minute", async () => {
  const [refusals] = await calls(gateway, "greedy", ["greedy__ponder", { times: 11, maxTokens: 1e6 }]);
  expect(JSON.parse(refusals)).toEqual(["A server may sample 10 times a minute."]);
  const asked = gateway.model.completions.filter(({ messages }) => JSON.stringify(messages).includes("Ponder"));
  expect(asked.map((body) => body.max_completion_tokens ?? body.max_tokens)).toEqual(Array(10).fill(4096));
});

test.each(["legacy", "modern"])("two people asked at once by a shared %s server see only their own", async (server) => {
  const secret = (user) => `Only for ${user} on ${server}`;
  const people = [GUEST, CODER];
  const turns = people.map((user) =>
    turnBy(user, [[`${server}__ask`, { params: form(secret(user), { word: { type: "string" } }) }]]),
  );
  await Promise.all(turns.map((turn, at) => turn.question(new RegExp(secret(people[at])))));
  for (const user of people.toReversed()) telegram.send(user, `from ${user}`);
  for (const [at, user] of people.entries()) {
    expect(JSON.parse((await turns[at].results())[0]).content).toEqual({ word: `from ${user}` });
    expect(JSON.stringify(telegram.messages(user))).not.toContain(secret(people[1 - at]));
  }
});

test("where a shared stdio server leaves unclear whose call is asking, nobody is asked", async () => {
  const step = ["pipe__trigger-elicitation-request"];
  const first = turnBy(GUEST, [step]);
  await first.question(/"pipe"/);
  expect(await turnBy(CODER, [step]).results()).toEqual([expect.stringContaining("cannot tell whose call")]);
  telegram.send(GUEST, "decline");
  expect(await first.results()).toEqual([expect.stringContaining("declined")]);
  const questions = (user) => telegram.messages(user).filter(({ text }) => text.includes('"pipe"'));
  expect([GUEST, CODER].map((user) => questions(user).length)).toEqual([1, 0]);
});

test("nobody else's message in a shared session is taken for the answer", async () => {
  const turn = turnBy(GUEST, [["legacy__ask", { params: form("Your word?", { word: { type: "string" } }) }]]);
  await turn.question(/Your word/);
  expect(await telegram.say(SECOND_GUEST, "theirs")).toContain("waiting for someone else");
  telegram.send(GUEST, "mine");
  expect(JSON.parse((await turn.results())[0]).content).toEqual({ word: "mine" });
});

test("in a group, a guest's press on the owner's button approves nothing", async () => {
  const before = ran;
  const turn = turnBy(OWNER, [["legacy__erase"]], GROUP);
  telegram.press(GUEST, await turn.question(/"erase"/), "Allow once");
  await turn.press(/Only the person who was asked/, "Deny");
  expect(await turn.results()).toEqual([expect.stringContaining("not approved")]);
  expect(ran).toBe(before);
});

test("approvals for a guest, cron or `openclaw agent` wait for the owner, and the link is not enough", async () => {
  const before = ran;
  const asked = [];
  const note = (record) => asked.push(record);
  gateway.events.on("question.requested", note);
  onTestFinished(() => gateway.events.off("question.requested", note));
  const job = await gateway.cron(["legacy__erase", { by: "cron" }]);
  const shell = gateway.model.script(["legacy__erase", { by: "shell" }]);
  const sessionKey = "agent:main:shell";
  await gateway.client.request("agent", { sessionKey, message: shell.prompt, idempotencyKey: randomUUID() });
  const guests = turnBy(GUEST, [["legacy__erase"]]).results();
  const results = await Promise.all([guests, ...[job, shell].map(async ({ played }) => (await played).results)]);
  expect(results.flat()).toEqual(Array(3).fill(expect.stringContaining("awaiting_approval")));
  expect(asked).toEqual([]);

  const link = new URL(/http\S+/.exec(results[0][0])[0]);
  const post = (path, headers, body = {}) =>
    fetch(new URL(`api/${path}`, link), {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
  const answer = { id: link.searchParams.get("id"), action: "accept", content: { decision: "Allow once" } };
  expect((await fetch(link)).status).toBe(200);
  expect((await post("answer", {}, answer)).status).toBe(401);
  expect(ran).toBe(before);

  const [, code] = /code=([\w-]+)/.exec(await gateway.say("/mcp console"));
  const signedIn = await post("session", { "x-clawspan-code": code });
  const [cookie] = signedIn.headers.get("set-cookie").split(";");
  expect((await post("answer", { cookie, "x-clawspan-key": (await signedIn.json()).key }, answer)).status).toBe(200);
  const woken = () => gateway.model.openings.filter((text) => text.includes(`"erased ${before + 1}"`));
  await expect.poll(woken).toHaveLength(1);
  expect(ran).toBe(before + 1);
});

test("a per-requester server is told the sender of a call and of a read, and a run without one does not get it", async () => {
  const steps = [
    ["personal__count"],
    ["personal__resources_read", { uri: "note://common" }],
    ["personal__prompts_get", { name: "greet" }],
  ];
  const known = await turnBy(GUEST, steps).results();
  expect(known).toEqual(["1", expect.stringContaining("note://common of"), expect.stringContaining("Hello")]);
  const child = gateway.model.script(...steps);
  await gateway.turn("parent", ["sessions_spawn", { task: child.prompt }]);
  expect((await child.played).results).toEqual(Array(3).fill(expect.stringContaining("Unknown tool id")));
});

test("a long integer crosses between the model and a server with all its digits", async () => {
  const digits = "9007199254740993";
  const steps = [JSON.rawJSON(digits), digits].map((n) => ["legacy__inspect", { n }]);
  const [refusal, , result] = await calls(gateway, "numbers", ...steps, ["legacy__exact"]);
  expect(refusal).toContain("may have rounded");
  const sent = servers.legacy.received("tools/call").filter(({ message }) => message.params.name === "inspect");
  expect(sent.map(({ body }) => body)).toEqual([expect.stringContaining(`"n":${digits}`)]);
  expect(result).toBe(`{\n  "id": ${digits}\n}`);
});

test("a server like Graft works: a token from .env, approval by link, a long name, a tool published mid-turn", async () => {
  expect(LONG_NAME).toHaveLength(128);
  const cut = `graft__${LONG_NAME}`.slice(0, 64);
  const approve = () => (approvedAtGraft = true);
  const publish = ["graft__publish", { name: "fresh" }];
  expect(await calls(gateway, "graft", [cut], approve, [cut], publish, ["graft__run_tool", { name: "fresh" }])).toEqual(
    ["awaiting_approval https://example.com/ask/1", "sent", "published", "ran fresh"],
  );
  await until(async () => (await calls(gateway, "graft", ["graft__fresh"]))[0] === "ran fresh");
  expect(gateway.log).not.toContain(GRAFT_TOKEN);
});

test("questions and sampling still work after the host has replaced the plugin's copy", async () => {
  await gateway.client.request("plugins.reload", { plugins: [{ pluginId: "clawspan" }] }, { timeoutMs: 90_000 });
  const turn = turnBy(STRICT, [
    ["legacy__ask", { params: form("Still there?", { yes: { type: "boolean" } }) }],
    EVERYTHING[1],
  ]);
  await turn.press(/Still there/, "Yes");
  expect(await turn.results()).toEqual([JSON.stringify({ action: "accept", content: { yes: true } }), COMPLETED[1]]);
});
