import { existsSync } from "node:fs";
import { defineConfig } from "vitest/config";

/** Each of these starts gateways of its own. With them, `npm test` would take over 20 minutes on a slow machine. */
const SLOW = [
  "test/gateway/{agent,agent-person,background,chat,config,delivery,expose,files,held,install,read-only,scripts,site,watch,why}.test.ts",
  // It fetches uv and Python.
  "test/install-uv.test.ts",
  // It fetches Firefox.
  "test/firefox.test.ts",
];

// Through the built command. These wait on real processes, so more run at once than there are cores.
const built = {
  globalSetup: "test/support/run-folder.ts",
  // A hook may wait 200 s for the installation, and then 300 s for a gateway's start.
  hookTimeout: 500_000,
  maxConcurrency: 3,
  expect: { poll: { timeout: 30_000 } },
};

// In process, from the source, with no build.
const fast = {
  isolate: false,
  setupFiles: "test/support/memory-mocks.ts",
  // On a disk, much of its time would go to waiting for the stores' writes.
  env: existsSync("/dev/shm") ? { TMPDIR: "/dev/shm" } : {},
};

export default defineConfig({
  test: {
    maxWorkers: 2,
    slowTestThreshold: 30_000,
    // A test may kill a gateway and start it again, which takes up to two minutes on a slow machine.
    testTimeout: 300_000,
    projects: [
      { extends: true, test: { ...fast, name: "fast", include: ["test/fast/*.test.ts"] } },
      // Also in process: pure functions, on generated and very large inputs.
      { extends: true, test: { name: "properties", isolate: false, include: ["test/properties/*.test.ts"] } },
      {
        extends: true,
        test: { ...built, name: "built", include: ["test/*.test.ts", "test/gateway/*.test.ts"], exclude: SLOW },
      },
      { extends: true, test: { ...built, name: "slow", include: SLOW } },
    ],
  },
});
