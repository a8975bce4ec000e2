import { expect, onTestFinished, vi } from "vitest";
import { runCommand } from "../../src/commands/run.ts";
import { LIMITS } from "../../src/limits.ts";
import { entry, test } from "../support/memory-hub.ts";

const GUARDED = { s: entry({ approval: { pay: "ask" } }) };

function lower(limits) {
  const before = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => void Object.assign(LIMITS, before));
}

/** Holds a call. Resolves to its id, and with `once`, leaves its outcome uncollected. */
async function hold(world, caller, n, ...answer) {
  await world.call(caller, "s__pay", { n });
  const item = world.waiting.at(-1);
  if (answer.length > 0) await world.answer(item, ...answer);
  return item.id;
}

test("calls lists all that wait and each person's latest outcomes, and an older one is collected", async ({
  world,
}) => {
  lower({ listedOutcomes: 2 });
  await world.configure(GUARDED);
  const [ann, bob] = ["ann", "bob"].map((sender) => world.caller(sender, { sender, guest: true }));
  const ids = [await hold(world, ann, 0), await hold(world, bob, 1, "once")];
  for (const n of [2, 3]) ids.push(await hold(world, ann, n, "once"));
  const listedFor = async (caller) => {
    const { data, notes = [] } = await runCommand({ hub: world.hub, caller, face: "chat" }, "calls", []);
    return [...data.map(({ id }) => ids.indexOf(id)), ...notes];
  };
  expect(await listedFor({})).toEqual([0, 2, 3, "Only the latest 2 uncollected calls are listed."]);
  expect([await listedFor(ann), await listedFor(bob)]).toEqual([[0, 2, 3], [1]]);
  await hold(world, ann, 4, "once");
  expect((await runCommand({ hub: world.hub, caller: ann, face: "chat" }, "calls", [])).text).toContain("latest 2");
  expect(await world.call(bob, "s__pay", { n: 1 })).toContain("It was not run again");
});

test("an item that does not matter is opened once, and again when it changes", async ({ world }) => {
  const id = await hold(await world.configure(GUARDED), world.caller("ann"), 1, "once");
  const { inbox, cipher } = world.hub;
  const open = vi.spyOn(cipher, "open");
  const current = inbox.sieve(({ warning }) => !!warning);
  expect([await current(), await current(), open.mock.calls.length]).toEqual([[], [], 1]);
  await inbox.write(() => inbox.change(id, () => ({ warning: "Look." })));
  expect(await current()).toMatchObject([{ id }]);
});

test("an item that did not open is listed once the key is back", async ({ world }) => {
  const id = await hold(await world.configure(GUARDED), world.caller("ann"), 1);
  const { inbox, cipher } = world.hub;
  await inbox.write(() => {
    inbox.change(id, () => ({}));
    vi.spyOn(cipher, "open").mockReturnValue(undefined);
    expect(inbox.waiting).toEqual([]);
    cipher.open.mockRestore();
  });
  expect(inbox.waiting).toMatchObject([{ id }]);
});

test("a caller with nothing in a full inbox is told that it is full", async ({ world }) => {
  lower({ waitingQuestions: 1 });
  await hold(await world.configure(GUARDED), world.caller("ann"), 1);
  expect(await world.call(world.caller("bob"), "s__pay", { n: 2 })).toContain("the owner's inbox is full");
});
