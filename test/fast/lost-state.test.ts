import { expect } from "vitest";
import { Session } from "../../src/hub/session.ts";
import { LostState } from "../../src/openclaw/turns/lost-state.ts";
import { Store } from "../../src/store/store.ts";
import { test } from "../support/test.ts";

test("a conversation hears of lost state even if the gateway never closed", ({ home }) => {
  const usage = { latestOf: () => new Map([["notes", { source: { stateful: true }, claim: { session: before } }]]) };
  const start = () => new LostState(home.keep(new Store(home.folder)), usage);
  const [before, after] = [new Session({ token: "facade" }), new Session({ token: "facade" })];
  start().afterCall("chat", "notes", before);
  start().beforeCall("chat", "notes", after);
  expect(after.takeLostState("notes")).toBe(true);
});
