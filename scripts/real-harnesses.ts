// Runs the packed plugin on a real gateway under OpenClaw's claude-cli and Codex harnesses, both from npm, against a mock
// model, with an owner and a guest on Telegram. Name harnesses or checks as arguments to run only those.
import assert from "node:assert/strict";
import { startTelegram } from "../test/support/telegram.ts";
import { chosenAmong } from "./real-clients/chosen.ts";
import { CLIENTS } from "./real-clients/clients.ts";
import { install } from "./real-clients/install.ts";
import { CHECKS, SERVERS } from "./real-harnesses/checks.ts";
import { HARNESSES, harnessGateway } from "./real-harnesses/gateway.ts";
import { startScriptedModel } from "./real-harnesses/model.ts";

const [harnesses, checks] = chosenAmong(HARNESSES, CHECKS);
install([CLIENTS["claude-code"].npm]);
const [model, telegram] = await Promise.all([startScriptedModel(), startTelegram()]);
const gateway = await harnessGateway(model, telegram, SERVERS);
try {
  await gateway.start();
  await Promise.all([telegram.ready(), gateway.hasEntries(...Object.keys(SERVERS))]);
  const inboxChat = Object.values(HARNESSES)[0].owner;
  for (const id of harnesses) {
    for (const check of checks) {
      try {
        await CHECKS[check]({ gateway, model, telegram, inboxChat, id, ...HARNESSES[id] });
        console.log(`ok      ${id}: ${check}`);
      } catch (error) {
        process.exitCode = 1;
        console.log(`FAILED  ${id}: ${check}: ${error.message}\n${gateway.log.slice(-2000)}`);
      }
    }
  }
  assert.deepEqual([...model.refused], [], "a harness tried to reach other hosts");
} finally {
  await gateway.destroy();
  await Promise.all([model.close(), telegram.close()]);
}
