import { spawn } from "node:child_process";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { everything, filesystem, processes, ROOT, save, stop, until } from "../support/basics.ts";
import { Gateway } from "../support/gateway.ts";

const gateway = await Gateway.create();
/** Another machine's OpenClaw, which runs no gateway. */
const machine = await Gateway.create();

afterAll(async () => {
  await Promise.all([gateway.destroy(), machine.destroy()]);
});

const published = async () =>
  (await gateway.client.request("node.list", {})).nodes
    .flatMap((each) => each.nodePluginTools ?? [])
    .map((tool) => tool.name);

test("an agent calls servers behind a paired node host, and a new one needs no restart", {
  timeout: 300_000,
}, async () => {
  const theirs = { command: "unused", enabled: false };
  machine.edit((config) => {
    config.gateway.port = gateway.port;
    config.nodeHost = { mcp: { servers: { theirs } } };
  });
  save(machine.ownFile, { servers: { demo: everything(machine.home) } });
  const [setup] = await Promise.all([machine.clawspan("setup-node"), gateway.start()]);
  expect(setup).toMatchObject({ code: 0, stdout: expect.stringContaining(machine.ownFile) });
  expect(machine.config.nodeHost.mcp.servers.theirs).toEqual(theirs);

  const args = ["node", "run", "--host", "127.0.0.1", "--port", `${gateway.port}`];
  const env = { ...machine.env, OPENCLAW_GATEWAY_TOKEN: gateway.token };
  const node = spawn(process.execPath, [join(ROOT, "node_modules/openclaw/openclaw.mjs"), ...args], {
    env,
    stdio: "ignore",
  });
  onTestFinished(() => stop(node));
  const pending = async () => (await gateway.client.request("node.pair.list", {})).pending[0];
  const { requestId } = await until(pending, "the node to ask for pairing", 120_000);
  await gateway.client.request("node.pair.approve", { requestId });
  await until(async () => (await published()).includes("clawspan_demo__echo"), "the node's tools", 60_000);
  const first = await gateway.turn("chat", ["clawspan_demo__echo", { message: "from afar" }]);
  expect(first.results[0]).toContain("Echo: from afar");

  const note = save(join(machine.home, "docs/note.txt"), "kept on the node");
  save(machine.ownFile, { servers: { demo: everything(machine.home), files: filesystem(join(machine.home, "docs")) } });
  await until(async () => (await published()).includes("clawspan_files__read_text_file"), "the new server's tools");
  const second = await gateway.turn("chat", ["clawspan_files__read_text_file", { path: note }]);
  expect(second.results[0]).toContain("kept on the node");

  await stop(node);
  await until(() => processes(machine.home).length === 0, "the node's servers to end");
});
