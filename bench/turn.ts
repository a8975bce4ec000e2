import { randomUUID } from "node:crypto";
import { published, runNode } from "../test/gateway/nodes.ts";
import { BIN, save } from "../test/support/basics.ts";
import { Gateway } from "../test/support/gateway.ts";
import { stdioCaller } from "./callers.ts";
import { Gateways } from "./gateways.ts";
import { against, interleave, mapValues, quiet, report } from "./measure.ts";
import { ECHO, milliseconds, Stage } from "./stage.ts";

/** The time for each of a turn's calls, from the model's request for it to the model's reading of its result. */
async function timeCalls(gateway, session, count, args, expected, tool = "s__echo") {
  const marks = [];
  const mark = () => marks.push(performance.now());
  await quiet();
  const { results } = await gateway.turn(session, mark, ...Array(count).fill([tool, args]), mark);
  if (!results.every((result) => result.includes(expected))) throw new Error(`A call failed: ${results[0]}`);
  return (marks[1] - marks[0]) / count;
}

/** Calls on the real gateway: an agent's to a server, and an outside client's to one of OpenClaw's own tools. */
export async function turn({ rounds = 7 }) {
  await using gateways = new Gateways();
  const servers = { s: { command: process.execPath, args: [ECHO] } };
  const all = { Clawspan: await gateways.clawspan(servers), "built-in client": await gateways.builtIn(servers) };
  const compare = async (title, arms) => {
    const results = await interleave(arms, { rounds, warmups: 1 });
    report(`${title}, ${rounds} rounds`, "ms", results, against(results));
  };
  for (const [title, session, ...calls] of [
    ["An agent's first call in a session", randomUUID, 1, { text: "hello" }, "hello"],
    ["Its later calls", () => "warm", 10, { text: "hello" }, "hello"],
    ["A later call with a result of 1 MB", () => "warm", 1, { bytes: 1e6 }, "A line of"],
  ]) {
    await compare(
      title,
      mapValues(all, (gateway) => () => timeCalls(gateway, session(), ...calls)),
    );
  }

  const [stored] = (await all.Clawspan.turn("warm", ["s__echo", { bytes: 1e7 }])).results;
  const search = { handle: /clawspan-result:\w+/.exec(stored)[0], search: "no such words" };
  await compare("A search through a stored result of 10 MB", {
    Clawspan: () => timeCalls(all.Clawspan, "warm", 1, search, "No match", "clawspan_result"),
  });

  all.Clawspan.events.on("question.requested", ({ id }) =>
    all.Clawspan.client.request("question.resolve", { id, answers: { answers: { answer: ["Ada"] } } }),
  );
  await compare("A call whose question is answered at once in web chat", {
    Clawspan: () => timeCalls(all.Clawspan, "warm", 1, { text: "hello", asks: "elicitation/create" }, "hello"),
  });

  await using stage = new Stage();
  const machine = await Gateway.create({
    plugins: { enabled: false },
    nodeHost: { mcp: { servers: { own: servers.s } } },
  });
  stage.home.keep({ close: () => machine.destroy() });
  machine.edit((config) => (config.gateway.port = all.Clawspan.port));
  save(machine.ownFile, { servers });
  await machine.clawspan("setup", "--node");
  await runNode(stage.home, machine, all.Clawspan);
  const onNode = { Clawspan: "clawspan_s__echo", "the node host's client": "own_echo" };
  for (const tool of Object.values(onNode)) await published(all.Clawspan, tool);
  await compare(
    "A call to a server on a node host",
    mapValues(onNode, (tool) => () => timeCalls(all.Clawspan, "node", 10, { text: "hello" }, "hello", tool)),
  );

  const { port, token } = all["built-in client"];
  const origin = `http://127.0.0.1:${port}`;
  const env = { OPENCLAW_GATEWAY_URL: origin, OPENCLAW_GATEWAY_TOKEN: token, OPENCLAW_MCP_TOOLS: "agents_list" };
  const exposed = await stdioCaller(stage.spawn([BIN, "expose"], env));
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const direct = async () => {
    const reply = await fetch(`${origin}/tools/invoke`, { method: "POST", headers, body: '{"tool":"agents_list"}' });
    if (!(await reply.json()).ok) throw new Error(`The gateway answered ${reply.status}.`);
  };
  const each = (call) => async () => {
    const ms = await milliseconds(async () => {
      for (let n = 0; n < 20; n++) await call();
    });
    return ms / 20;
  };
  await compare("A call to one of OpenClaw's tools", {
    Clawspan: each(() => exposed.request("tools/call", { name: "agents_list" })),
    "/tools/invoke itself": each(direct),
  });
}
