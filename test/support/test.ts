import { test as base } from "vitest";
import { remoteServer } from "../fixtures/http-server.js";
import { fixture, preload } from "./basics.ts";
import { Home, MODERN } from "./hub.ts";

/** Each test gets a home of its own, and fails if it leaves a hub or a server process behind. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  home: async ({}, use) => {
    const home = new Home();
    await use(home);
    await home.close();
  },
});

export const remote = async (home, options) => home.keep(await remoteServer(options));
export const local = (home, options) => fixture(options, home.mark);

/** The bare-wire server as a process that also asks, logs and runs tasks. */
export const talkative = (home, options) => ({
  command: process.execPath,
  args: [preload("talkative"), ...local(home, options).args],
});

/** The config entry of the bare-wire server, on one transport. */
export async function entryFor(home, transport, options = {}) {
  if (transport === "stdio") return local(home, options);
  return { url: (await remote(home, { ...options, sse: transport === "sse" })).url };
}

/** Each transport with each revision that has it. */
export const SPEECHES = [
  ...["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN].map((version) => ["stdio", version]),
  ...["2025-03-26", "2025-06-18", "2025-11-25", MODERN].map((version) => ["streamable-http", version]),
  ...["2024-11-05", "2025-11-25"].map((version) => ["sse", version]),
].map(([transport, version]) => ({ transport, version }));
