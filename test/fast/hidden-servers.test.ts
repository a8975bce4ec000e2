import { expect, test } from "vitest";
import { isDenied } from "../../src/config/host-names.ts";
import { allBut, toolsAllowFor } from "../../src/openclaw/turns/hidden-servers.ts";

test("the allow list of a turn leaves out the hidden servers, and no name that is like theirs", () => {
  const patterns = allBut(["readwise__", "read__", "bundle-mcp-x__"]);
  const kept = ["read", "read_", "readwise", "read_x", "readwise2__a", "my-read__a", "Exec", "a.b:c", "x"];
  const hidden = ["read__a", "READ__a", "readwise__resources_read", "bundle-mcp-x__a"];
  expect([...kept, ...hidden].filter((name) => isDenied(patterns, [name]))).toEqual(kept);
  expect(patterns).not.toContain("bundle-mcp");
});

test.each([
  ["db", ["db__ro__query", "db___x", "db__own__x"]],
  ["db__ro", ["db__query", "db___x", "db__own__x"]],
  ["db_", ["db__query", "db__ro__query", "db__ro__drop", "db__own__x"]],
])("to hide the server %s leaves those whose names begin alike", (hidden, kept) => {
  const tools = { db: ["query", "ro__drop"], db__ro: ["query"], db_: ["x"] };
  const all = Object.entries(tools).map(([prefix, realNames]) => {
    const offer = { tools: () => ({ realNames }) };
    return {
      config: { agents: prefix === hidden ? ["work"] : undefined },
      rules: { prefix, hostPrefix: `${prefix}__` },
      catalog: { offerFor: () => offer },
    };
  });
  const facades = Object.keys(tools).map((key) => [key, { url: `http://127.0.0.1:1/clawspan/facade/${key}` }]);
  const host = { config: {}, entries: { ...Object.fromEntries(facades), db__own: { command: "x" } } };
  const patterns = toolsAllowFor({ all }, host, { agentId: "main", trace: {} });
  const names = ["db__query", "db__ro__query", "db__ro__drop", "db___x", "db__own__x"];
  expect(names.filter((name) => isDenied(patterns, [name]))).toEqual(kept);
});
