import { expect, test } from "vitest";
import { retryWhenAllowed } from "../../src/hub/calls/host-approvals.ts";

test("a confined server that has failed is tried again once for each host that it is allowed", () => {
  const all = ["a", "b"].map((name) => ({ name, config: { confinement: {} }, health: { error: "blocked" } }));
  const [items, listeners, tried] = [[], [], []];
  const latelyWithTopic = (topic) => items.filter(({ server }) => topic.startsWith(`hosts ${server} `));
  const inbox = { latelyWithTopic, changes: { listen: (listener) => listeners.push(listener) } };
  retryWhenAllowed({ all }, { tryRead: (read) => read() }, inbox, ({ name }) => tried.push(name));
  for (const [server, words] of [
    ["a", undefined],
    ["a", "Deny"],
    ["b", "Allow once"],
    ["a", "Allow always"],
  ]) {
    items.push({ id: `${items.length}`, kind: "host", server, answered: words && { words } });
    listeners[0]();
  }
  expect(tried).toEqual(["b", "a"]);
});
