import { join } from "node:path";
import { LOOPBACK_ONLY, ROOT, run } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { test } from "./support/test.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
const FIXTURE = join(ROOT, "test/fixtures/conformance-server.js");

test.concurrent.for([
  ["2025-11-25", 30],
  [MODERN, 37],
])("serve passes every required scenario of %s", async ([revision, required], { home, expect }) => {
  home.configure({ s: { command: process.execPath, args: [FIXTURE, revision, home.mark] } });
  const { url } = await home.serve({ args: ["--no-auth"] });
  const { code, stdout } = await run(
    process.execPath,
    [SUITE, "server", "--url", `${url}/s`, "--requirements", revision],
    {
      cwd: home.folder,
      env: { ...process.env, NODE_OPTIONS: LOOPBACK_ONLY, NO_COLOR: "1" },
    },
  );
  const [scored, unscored] = stdout.split("=== SUMMARY ===")[1].split("Not scored");
  const outcomes = scored.match(/^[✓✗] [^:]+/gm).filter((line) => !unscored.includes(`${line} (`));
  expect(outcomes.filter((line) => line.startsWith("✗"))).toEqual([]);
  expect(outcomes).toHaveLength(required);
  expect(code).toBe(0);
});
