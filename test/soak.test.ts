import { expect } from "vitest";
import { soak } from "./support/soak.ts";
import { test } from "./support/test.ts";

test("under every kind of fault, each call gets one answer, runs at most once, and leaves nothing", async ({
  home,
}) => {
  const report = await soak(home, { calls: 1600, sessions: 15, faultEvery: 200, seed: 1 });
  expect(Object.keys(report.faults)).toHaveLength(7);
  expect(Object.keys(report.okBy)).toHaveLength(9);
  expect(Math.min(report.questions, report.held, report.restarts)).toBeGreaterThan(0);
}, 240_000);
