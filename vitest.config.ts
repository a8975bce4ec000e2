import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    maxWorkers: 2,
    slowTestThreshold: 30_000,
    testTimeout: 120_000,
    projects: [
      // In process, from the source, with no build.
      { extends: true, test: { name: "fast", include: ["test/fast/*.test.ts"] } },
      // Through the built command. These wait on real processes, so more run at once than there are cores.
      {
        extends: true,
        test: {
          name: "built",
          include: ["test/*.test.ts", "test/gateway/*.test.ts"],
          globalSetup: "test/support/run-folder.ts",
          hookTimeout: 240_000,
          maxConcurrency: 3,
          expect: { poll: { timeout: 30_000 } },
        },
      },
    ],
  },
});
