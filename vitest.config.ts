import { defineConfig } from "vitest/config";

// Most tests wait on real processes, so more run at once than there are cores.
export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/run-folder.ts",
    slowTestThreshold: 30_000,
    testTimeout: 120_000,
    hookTimeout: 240_000,
    maxWorkers: 2,
    maxConcurrency: 3,
    expect: { poll: { timeout: 30_000 } },
  },
});
