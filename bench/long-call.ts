import { setTimeout as sleep } from "node:timers/promises";
import { remoteServer } from "../test/fixtures/http-server.js";
import { until } from "../test/support/basics.ts";
import { startTelegram } from "../test/support/telegram.ts";
import { Gateways } from "./gateways.ts";
import { Stage } from "./stage.ts";

const OWNER = 101;
/** OpenClaw ends a turn whose tool has been silent for about 920 s. */
const SILENT_MS = 1_000_000;
const CHAT_EVERY_MS = 120_000;

/** A silent call that outlasts OpenClaw's limit, by the real clock, from Telegram and from web chat at once. */
export async function longCall() {
  await using stage = new Stage();
  await using gateways = new Gateways();
  const [started, ended] = [[], {}];
  const run = async ({ chat }) => {
    started.push(chat);
    await sleep(SILENT_MS);
    ended[chat] = performance.now();
    return "80 rows";
  };
  const server = stage.home.keep(await remoteServer({ tools: [{ name: "work", run }] }));
  const telegram = stage.home.keep(await startTelegram());
  const mill = { url: server.url, requestTimeoutMs: 2 * SILENT_MS };
  const gateway = await gateways.onTelegram({ mill }, telegram, OWNER);

  const onTheWeb = [];
  gateway.events.on("chat", ({ state, sessionKey, message }) => {
    if (state === "final" && sessionKey === "agent:main:web") onTheWeb.push(message?.content?.[0]?.text);
  });
  const chats = {
    Telegram: [(text) => telegram.send(OWNER, text), () => telegram.messages(OWNER).map(({ text }) => text)],
    "web chat": [(text) => gateway.say(text, "web"), () => onTheWeb],
  };
  const play = async ([chat, [send, replies]]) => {
    const hears = (reply, ms = 120_000) => until(() => replies().includes(reply), `"${reply}" in ${chat}`, ms);
    const say = async (...steps) => {
      await send(gateway.model.script(...steps).prompt);
      await hears(steps.at(-1));
    };
    // The woken turn finds its script in the call's arguments.
    const woken = gateway.model.script("The rows are in.");
    await say(["mill__work", { chat, script: woken.prompt }], "Under way.");
    const messages = Math.floor(SILENT_MS / CHAT_EVERY_MS) - 1;
    for (let n = 0; n < messages; n++) await sleep(CHAT_EVERY_MS).then(() => say(`Hello ${n}.`));
    await hears("The rows are in.", 3 * CHAT_EVERY_MS);
    const seconds = ((performance.now() - ended[chat]) / 1000).toFixed(1);
    await sleep(10_000);
    const wakes = gateway.model.openings.filter((text) => text.includes(woken.prompt));
    const runs = started.filter((each) => each === chat).length;
    if (runs !== 1 || wakes.length !== 1 || !wakes[0].includes("80 rows"))
      throw new Error(`In ${chat} the call ran ${runs} times, and woke with ${JSON.stringify(wakes)}.`);
    console.log(
      `${chat}: silent for ${SILENT_MS / 1000} s, ${messages} messages answered meanwhile, and the reply ${seconds} s after its end.`,
    );
  };
  await Promise.all(Object.entries(chats).map(play));
}
