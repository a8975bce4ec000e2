import { expect } from "vitest";
import { findOwner } from "../../src/commands/diagnosis/subject.ts";
import { PREFIXED } from "../../src/hub/catalog/naming.ts";
import { View } from "../../src/hub/view.ts";
import { entry, test } from "../support/memory-hub.ts";
import { memory } from "../support/memory-transport.ts";

const REFUSED = 'its option "agents" keeps it';

function agent(world, id, holder = "ann") {
  const session = world.hub.sessions.open({ token: "facade", role: "agents" });
  return world.caller(holder, { wakes: true, session, agent: id && `openclaw:${id}` });
}

test("only the named agents and the owner reach a server, by tool, prompt or resource", async ({ world }) => {
  await world.configure({ s: entry({ agents: ["Work"] }) });
  const owner = world.caller("shell", { session: world.hub.sessions.open({ token: "shell", role: "owner" }) });
  const client = world.caller("client", { agent: "openclaw:work" });
  const requests = [
    { method: "tools/call", params: { name: "s__pay", arguments: { text: "x" } } },
    { method: "prompts/get", params: { name: "s__greet" } },
    { method: "resources/read", params: { uri: "note://common" } },
  ];
  const view = new View(world.hub, PREFIXED, "s");
  for (const caller of [agent(world, "main"), agent(world, undefined), client]) {
    for (const request of requests) await expect(view.call(request, caller)).rejects.toThrow(REFUSED);
  }
  expect(world.runs).toEqual([]);
  for (const caller of [agent(world, "work"), owner]) await world.call(caller, "s__pay", { text: "x" });
  expect(world.runs).toHaveLength(2);
  for (const list of ["tools", "resources"]) {
    expect(await view.list(list, client.session)).toEqual([]);
    expect(await view.list(list, owner.session)).not.toEqual([]);
  }
});

test.for([false, true])(
  "a held call of an agent that loses the server never runs; restart: %s",
  async (restart, { world }) => {
    await world.configure({ s: entry({ approval: "always" }) });
    await world.call(agent(world, "main"), "s__pay", { text: "main's" });
    await world.call(agent(world, "work", "bob"), "s__pay", { text: "work's" });
    if (restart) await world.restart();
    await world.configure({ s: entry({ approval: "always", agents: ["work"] }) });
    await world.pass(2000);
    expect(world.woken).toMatchObject([
      { state: "not run", outcome: { fault: { message: expect.stringContaining(REFUSED) } } },
    ]);
    expect(world.waiting).toHaveLength(1);
    await world.answer(world.waiting[0], "once");
    expect(JSON.stringify(world.runs)).toMatch(/^(?!.*main's).*work's/);
  },
);

test("a background call ends when its agent loses the server", async ({ world }) => {
  await world.configure({ s: entry({ backgroundAfterMs: 1000 }) });
  await world.call(agent(world, "main"), "s__slow", { ms: 500_000 });
  expect(world.woken).toEqual([]);
  await world.configure({ s: entry({ backgroundAfterMs: 1000, agents: ["work"] }) });
  await world.pass(2000);
  expect(world.woken).toMatchObject([{ state: "unknown" }]);
});

test("a watch ends when its agent loses the server, and tells no later change", async ({ world }) => {
  await world.configure({ s: entry() });
  await world.watch(agent(world, "main"), { resource: "note://common" });
  await world.configure({ s: entry({ agents: ["work"] }) });
  memory.change("a secret");
  await world.pass(30_000, 1000);
  expect(world.notices.map(({ words, quoted }) => [words, quoted])).toEqual([
    [expect.stringContaining(REFUSED), undefined],
  ]);
  await expect(world.watch(agent(world, "main"), { resource: "note://common" })).rejects.toThrow(REFUSED);
});

test("a diagnosis finds the server of a tool, though another's name begins alike", async ({ world }) => {
  await world.configure({ db: entry(), db__ro: entry() });
  const host = { servers: [["db__own", { command: "x" }]] };
  const owners = await Array.fromAsync(["db__pay", "db__ro__pay", "db__own__pay"], (name) =>
    findOwner(world.hub, host, name),
  );
  expect(owners.map(({ key }) => key)).toEqual(["db", "db__ro", "db__own"]);
});
