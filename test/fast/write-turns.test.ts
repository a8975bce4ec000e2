import { expect } from "vitest";
import { entry, test } from "../support/memory-hub.ts";

const serial = (options) => ({ s: entry({ supportsParallelToolCalls: false, ...options }) });

test.for([
  [{ toolFilter: { exclude: ["slow"] } }, /^Server "s": it has no tool/],
  [{ enabled: false }, /^Server "s" is turned off/],
  [{ approval: "always" }, /awaiting_approval/],
])("a call that waits its turn obeys a config edit: %j", async ([edit, told], { world }) => {
  const ann = (await world.configure(serial())).caller("ann");
  const calls = [1, 2].map((n) => world.start(ann, "s__slow", { n, ms: 1000 }));
  await world.settle();
  await world.configure(serial(edit));
  await world.pass(1000);
  await world.pass(11_000);
  expect([calls[0].text, calls[1].text, world.runs.length]).toEqual(["slow is done", expect.stringMatching(told), 1]);
});

test("a cancelled call keeps its turn a little, since its server may still be writing", async ({ world }) => {
  const ann = (await world.configure(serial())).caller("ann");
  const [first] = [1, 2].map((n) => world.start(ann, "s__slow", { n, ms: 1000 }));
  await world.settle();
  first.call.cancel();
  await world.settle();
  await world.pass(1000);
  expect(world.runs).toHaveLength(1);
  await world.pass(1500);
  expect(world.runs).toHaveLength(2);
});
