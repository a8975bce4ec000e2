import { existsSync } from "node:fs";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** With these, `npm test` would take over 20 minutes on a slow machine. */
const SLOW = [
  // Each starts gateways of its own.
  "test/gateway/{agent,agent-person,background,chat,config,delivery,expose,files,held,install,read-only,scripts,site,watch,why}.test.ts",
  // Each starts hundreds of processes.
  "test/{conformance-client,quirks,sign-in-providers,soak}.test.ts",
  // It fetches uv and Python.
  "test/install-uv.test.ts",
  // It fetches Firefox.
  "test/firefox.test.ts",
];

/** In a fresh clone Vitest starts the largest files first. These take far longer than their size suggests. */
const LONGEST = [/\/test\/gateway\//, /\/test\/(conformance-server|limits|popular-servers|protocol|site)\.test\.ts$/];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const sorted = await super.sort(files);
    const first = LONGEST.flatMap((pattern) => sorted.filter(({ moduleId }) => pattern.test(moduleId)));
    return [...new Set([...first, ...sorted])];
  }
}

// Through the built command.
const built = {
  // A hook may wait 300 s for the installation, and then 300 s for a gateway's start.
  hookTimeout: 600_000,
  maxConcurrency: 2,
  expect: { poll: { timeout: 30_000 } },
};

const withGateway = { ...built, globalSetup: "test/support/run-folder.ts" };

// A third of these tests' time is spent waiting, so it takes more workers than cores to keep the cores busy.
const crowded = { maxWorkers: 4, sequence: { groupOrder: 1 } };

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
    sequence: { sequencer: LongestFirst },
    slowTestThreshold: 30_000,
    // A test may kill a gateway and start it again, which takes up to two minutes on a slow machine.
    testTimeout: 300_000,
    projects: [
      { extends: true, test: { ...fast, name: "fast", include: ["test/fast/*.test.ts"] } },
      // Also in process: pure functions, on generated and very large inputs.
      { extends: true, test: { name: "properties", isolate: false, include: ["test/properties/*.test.ts"] } },
      {
        extends: true,
        test: {
          ...built,
          ...crowded,
          name: "built",
          isolate: false,
          setupFiles: "test/support/low-priority.ts",
          include: ["test/*.test.ts"],
          exclude: SLOW,
        },
      },
      {
        extends: true,
        test: { ...withGateway, ...crowded, name: "gateway", include: ["test/gateway/*.test.ts"], exclude: SLOW },
      },
      { extends: true, test: { ...withGateway, name: "slow", include: SLOW } },
    ],
  },
});
