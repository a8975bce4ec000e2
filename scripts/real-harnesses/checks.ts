import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { fixture, save, until } from "../../test/support/basics.ts";

const WAIT_MS = 300_000;

export const SERVERS = {
  "my-notes": { ...fixture(), approval: { echo: "ask" } },
  forms: fixture(),
  mill: { ...fixture(), backgroundAfterMs: 500 },
};

/** Each takes the `gateway`, its `model` and `telegram`, and one harness's agent `id`, `owner` and `guest`. */
export const CHECKS = {
  async prompt(on) {
    for (const _ of ["this turn", "the next"]) {
      const { request } = await turnBy(on, on.owner).over;
      assert.match(request, /- (mcp__)?my-notes__\*: count, crash, echo/);
      assert.equal(/my-notes__\*: [^.]*fork/.test(request), !on.agent.tools, "it names what policy allows");
    }
  },

  /** The owner is asked in their chat. What they allow does not cover the guest, who writes in the same session. */
  async approvals(on) {
    const text = randomUUID();
    const owners = turnBy(on, on.owner, ["notes__echo", { text }], ["notes__echo", { text: `${text} again` }]);
    on.telegram.press(on.owner, await owners.question(/The MCP server "my-notes" asks/), "Allow always");
    const [first, second] = (await owners.over).results;
    assert.ok(first.includes(text) && second.includes(`${text} again`), first + second);

    const guests = turnBy(on, on.guest, ["notes__echo", { text }]);
    assert.match((await guests.over).results[0], /awaiting_approval/);
    const note = await on.telegram.message(on.inboxChat, RegExp(text), guests.start);
    assert.match(note.text, RegExp(`telegram:${on.guest}`));
    on.telegram.press(on.inboxChat, note, "Allow once");
    await on.telegram.message(on.guest, /has ended\. It ran, once/, note.id);
    const [collected] = (await turnBy(on, on.guest, ["notes__echo", { text }]).over).results;
    assert.ok(collected.includes(text) && !collected.includes("awaiting_approval"), collected);
  },

  /** Both are asked at once, the owner in a group. The model gives both calls the same id. */
  async questions(on) {
    const [id, record] = [randomUUID().slice(0, 8), join(on.gateway.home, "asked")];
    const step = (user) => ["forms__ticket", { ticket: `For ${user}, as ${id}?`, asks: true, record }, id];
    const chats = [on.group, on.guest];
    const turns = [on.owner, on.guest].map((user, at) => turnBy({ ...on, chat: chats[at] }, user, step(user)));
    await Promise.all([turns[0].question(RegExp(`For ${on.owner}`)), turns[1].question(RegExp(`For ${on.guest}`))]);
    on.telegram.send(on.guest, "from the guest");
    on.telegram.send(on.owner, "from the owner", on.group);
    assert.match((await turns[0].over).results[0], /from the owner/);
    assert.match((await turns[1].over).results[0], /from the guest/);
  },

  /** A server's state lasts from turn to turn, and stays in its conversation. */
  async isolation(on) {
    const count = async (chat) => (await turnBy({ ...on, chat }, on.owner, ["notes__count"]).over).results[0];
    const counts = [await count(on.group), await count(on.owner), await count(on.group)];
    assert.deepEqual(
      counts.map((result) => /(?:"|\\n)(\d)(?:\\*"|\\n)/.exec(result)?.[1]),
      ["1", "1", "2"],
      `${counts}`,
    );
  },

  async web({ gateway, model, id }) {
    const text = randomUUID();
    const script = model.script(["notes__echo", { text }]);
    const asked = [];
    gateway.events.once("question.requested", ({ id, sessionKey }) => {
      asked.push(sessionKey);
      gateway.client.request("question.resolve", { id, answers: { answers: { answer: ["Allow once"] } } });
    });
    await gateway
      .say(script.prompt, `agent:${id}:web`)
      .finally(() => gateway.events.removeAllListeners("question.requested"));
    assert.deepEqual(asked, [`agent:${id}:web`], `${script.results}`);
    assert.match(script.results[0], RegExp(text));
  },

  async background(on) {
    const collect = ([answer]) => [
      "clawspan_calls",
      { id: /id\W+(\w+)\W+waitSeconds/.exec(answer)?.[1], waitSeconds: 30 },
    ];
    const { results } = await turnBy(on, on.owner, ["mill__slow", { ms: 2000 }], collect).over;
    assert.match(results[0], /in_background/);
    assert.match(results[1], /slept/);
  },

  /** A call that outlasts its turn is told of in its chat, and its outcome waits for the next turn. */
  async notice(on) {
    const turn = turnBy(on, on.owner, ["mill__slow", { ms: 10_000 }]);
    assert.match((await turn.over).results[0], /in_background.*make the same call again/);
    const { text } = await turn.question(/has ended\. It ran, once/);
    const { results } = await turnBy(on, on.owner, ["clawspan_calls", { id: /call (\w+)/.exec(text)[1] }]).over;
    assert.match(results[0], /slept/);
  },

  /** A held call does not run once OpenClaw's policy has taken its tool away. */
  async policy(on) {
    const turn = turnBy(on, on.guest, ["notes__echo", { text: randomUUID() }]);
    assert.match((await turn.over).results[0], /awaiting_approval/);
    const deny = (tools) => {
      on.gateway.edit((config) => Object.assign(config, { tools }));
      // The gateway can be too busy with the reload to answer in time.
      const isApplied = () => on.gateway.applied().catch(() => false);
      return until(isApplied, "the policy to be applied", WAIT_MS);
    };
    const { tools } = on.gateway.config;
    await deny({ ...tools, deny: ["my-notes__echo"] });
    await turn.question(/has ended\. It did not run/).finally(() => deny(tools));
  },

  async results(on) {
    const search = ([answer]) => ["clawspan_result", { handle: /clawspan-result:\w+/.exec(answer)?.[0], search: "é" }];
    const { results } = await turnBy(on, on.owner, ["mill__large", { bytes: 300_000 }], search).over;
    assert.match(results[1], /é/);
  },

  /** A file that one call returned goes to the next. */
  async files(on) {
    const blob = Buffer.from(randomUUID()).toString("base64");
    const resource = { uri: "test://report.bin", mimeType: "application/octet-stream", blob };
    const pass = (path) => ["notes__inspect", { zip: `clawspan-file:${path}?as=base64` }];
    const { results } = await turnBy(
      on,
      on.owner,
      ["notes__reply", { result: { content: [{ type: "resource", resource }] } }],
      ([answer]) => pass(/\/[^\s"\\]+\.bin/.exec(answer)?.[0]),
      pass(save(join(on.gateway.home, "outside.txt"), "private")),
      pass(save(join(on.gateway.home, on.id, "inside.txt"), "private")),
    ).over;
    assert.ok(results[1].includes(blob), `${results}`);
    assert.match(results[2], /is refused/);
    assert.equal(results[3].includes(btoa("private")), on.id === "codex-restricted", results[3]);
  },
};

/** Starts a turn on Telegram. `over` resolves to its script. */
function turnBy({ model, telegram, chat }, user, ...steps) {
  const script = model.script(...steps);
  const start = telegram.send(user, script.prompt, chat);
  const question = (pattern) => telegram.message(chat ?? user, pattern, start);
  return {
    start,
    question,
    get over() {
      return until(() => script.isOver, "the turn's end", WAIT_MS).then(async () => {
        await question(/^Done\.$/);
        assert.equal(script.missing, undefined, `the model had only ${script.tools}`);
        return script;
      });
    },
  };
}
