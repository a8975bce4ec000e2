import { randomUUID } from "node:crypto";
import { remoteServer } from "../test/fixtures/http-server.js";
import { startTelegram } from "../test/support/telegram.ts";
import { httpCaller } from "./callers.ts";
import { Gateways } from "./gateways.ts";
import { difference, interleave, quiet, report } from "./measure.ts";
import { Stage } from "./stage.ts";

const OWNER = 101;
const IN_CHAT = { channel: "telegram", to: `${OWNER}` };
const HOST = "the host alone";

/** How soon the owner hears of a held call, and how soon an outcome wakes its conversation. */
export async function held({ rounds = 21 }) {
  await using stage = new Stage();
  await using gateways = new Gateways();
  let outcome: PromiseWithResolvers<string>;
  const tools = [
    { name: "pay", run: () => "Paid." },
    { name: "work", run: () => outcome.promise },
  ];
  const [{ url }, telegram] = [stage.home.keep(await remoteServer({ tools })), stage.home.keep(await startTelegram())];
  const servers = { s: { url, approval: { pay: "ask" }, backgroundAfterMs: 50 } };
  const gateway = await gateways.onTelegram(servers, telegram, OWNER);
  const { token } = JSON.parse((await gateway.clawspan("token", "create", "--tools", "s__pay", "--json")).stdout);
  const client = stage.home.keep(await httpCaller(`http://127.0.0.1:${gateway.port}/clawspan/mcp`, { token }));
  const ask = (method, params, options) =>
    gateway.client.request(method, { ...params, idempotencyKey: randomUUID() }, options);
  const hears = (words) => telegram.message(OWNER, ({ text }) => text.includes(words));
  const compare = async (title, arms) => {
    const results = await interleave(arms, { rounds, warmups: 1 });
    const [host, ours] = Object.values(results);
    report(`${title}, ${rounds} rounds`, "ms", {
      ...results,
      "the difference, round by round": difference(ours, host),
    });
  };

  /** `send` has a message with these words sent. `finish` is given that message. */
  const toOwner =
    (send, finish = () => {}) =>
    async () => {
      const words = randomUUID();
      await telegram.rested();
      await quiet();
      const start = performance.now();
      const sending = send(words);
      const message = await hears(words);
      finish(message);
      await sending;
      return message.at - start;
    };
  await compare("From a client's request to the message at Telegram", {
    [HOST]: toOwner((message) => ask("send", { ...IN_CHAT, message })),
    "a held call": toOwner(
      (text) => client.request("tools/call", { name: "s__pay", arguments: { text } }),
      (message) => telegram.press(OWNER, message, "Allow once"),
    ),
  });

  /** `prepare` resolves to the way to begin a turn with a text. */
  const toModel = (prepare) => async () => {
    const reply = randomUUID();
    const { prompt, played } = gateway.model.script(reply);
    const begin = await prepare();
    await telegram.rested();
    await quiet();
    const start = performance.now();
    await Promise.all([begin(prompt), hears(reply)]);
    return (await played).firstRequestAt - start;
  };
  const turn = (message) =>
    ask("agent", { ...IN_CHAT, sessionKey: "agent:main:main", message, deliver: true }, { expectFinal: true });
  await compare("From a request for a turn, or a server's result, to that turn's request at the model", {
    [HOST]: toModel(() => turn),
    "a wake-up": toModel(async () => {
      const reply = randomUUID();
      outcome = Promise.withResolvers();
      telegram.send(OWNER, gateway.model.script(["s__work"], reply).prompt);
      await hears(reply);
      return outcome.resolve;
    }),
  });
}
