import { rmSync } from "node:fs";
import { scratch } from "./basics.ts";

/** Vitest's global setup: a folder that the test files of one run share. */
export default function setup() {
  const folder = scratch();
  process.env.CLAWSPAN_TEST_RUN = folder;
  return () => rmSync(folder, { recursive: true, force: true });
}
