import { expect } from "vitest";
import { Continuity } from "../src/openclaw/continuity.ts";
import { Store } from "../src/store/store.ts";
import { test } from "./support/test.ts";

test("a conversation hears of lost state even if the gateway never closed", ({ home }) => {
  const start = () => new Continuity({ store: home.keep(new Store(home.folder)) });
  const connections = new Map([["notes", { source: { stateful: true }, session: { id: "before" } }]]);
  start().afterCall("chat", "notes", { connections });
  const session = { id: "after", lost: new Set() };
  start().beforeCall("chat", "notes", session);
  expect([...session.lost]).toEqual(["notes"]);
});
