import { expect, test, vi } from "vitest";
import { originOf, Runs } from "../../src/openclaw/turns/runs.ts";

test("a harness's turn does not wait for the host's list of tools, and gets a notice in place of a wake", async () => {
  const request = vi.fn(() => new Promise(() => {}));
  const runs = new Runs({ config: {}, isOwner: () => true, request });
  const context = { runId: "1", sessionId: "a", sessionKey: "agent:main:a", agentId: "main", trigger: "user" };
  await runs.begin(context, "", { servers: ["s"], tools: ["s__erase"] }, undefined, true);
  expect(request).not.toHaveBeenCalled();
  expect(originOf(runs.of(context))).toMatchObject({ sessionKey: "agent:main:a", noticeOnly: true });
});
