import { expect } from "vitest";
import { runCommand } from "../../src/commands/run.ts";
import { test } from "../support/memory-hub.ts";

test.for(["servers", "tools"])("%s shows a guest no path when there are no servers", async (name, { world }) => {
  await world.configure({});
  const caller = world.caller("ann", { guest: true });
  const { text } = await runCommand({ hub: world.hub, caller, face: "chat" }, name, []);
  expect(text).toBe("You have no servers.");
});

test("where each has their own account, servers says who has yet to sign in", async ({ world }) => {
  await world.configure({ s: { url: "http://127.0.0.1:1/mcp", auth: "oauth", oauth: { identity: "per-requester" } } });
  const caller = world.caller("ann", { sender: "ann" });
  const { data } = await runCommand({ hub: world.hub, caller, face: "chat" }, "servers", []);
  expect(data).toMatchObject([{ name: "s", state: "needs sign-in" }]);
});
