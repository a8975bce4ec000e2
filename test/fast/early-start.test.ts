import { expect } from "vitest";
import { entry, test } from "../support/memory-hub.ts";

test("a test of two copies outranks what was seen, is kept, and is forgotten with the command", async ({ world }) => {
  await world.configure({ s: entry() });
  const copies = () => world.hub.servers.get("s").copies;
  expect(copies().work).toBeUndefined();
  copies().note(false);
  await world.restart();
  copies().seen();
  expect(copies().work).toBe(false);
  await world.configure({ s: entry({ label: "other" }) });
  copies().seen();
  expect(copies().work).toBe(true);
});
