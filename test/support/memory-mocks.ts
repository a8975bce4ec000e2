// For every file of the fast project, since they share their modules: local servers live in memory, and waits follow the fake clock.
import { vi } from "vitest";

vi.mock("../../src/sources/transports/stdio.ts", async () => ({
  StdioTransport: (await import("./memory-transport.ts")).MemoryTransport,
}));
vi.mock("node:timers/promises", async (original) => ({
  ...(await original()),
  setTimeout: (ms, value, { signal } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason));
      setTimeout(resolve, ms, value);
    }),
}));
vi.mock("../../src/sources/process/process-table.ts", async (original) => {
  const { memory } = await import("./memory-transport.ts");
  const processTable = async () => (memory.blind ? Promise.reject(new Error("No ps")) : memory.processes);
  return { ...(await original()), processTable, processIds: async () => (await processTable()).map(({ pid }) => pid) };
});
