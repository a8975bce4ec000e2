import { expect } from "vitest";
import { runCommand } from "../../src/commands/run.ts";
import { test } from "../support/memory-hub.ts";

test.for(["servers", "tools"])("%s shows a guest no path when there are no servers", async (name, { world }) => {
  await world.configure({});
  const caller = world.caller("ann", { guest: true });
  const { text } = await runCommand({ hub: world.hub, caller, face: "chat" }, name, []);
  expect(text).toBe("You have no servers.");
});
