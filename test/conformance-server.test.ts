import { join } from "node:path";
import { conformanceServer } from "./fixtures/conformance-server.js";
import { LOOPBACK_ONLY, preload, run } from "./support/basics.ts";
import { faultsIn, namesIn, requiredBy, SUITE } from "./support/conformance.ts";
import { MODERN } from "./support/hub.ts";
import { test } from "./support/test.ts";

const env = {
  PATH: process.env.PATH,
  NODE_OPTIONS: `${LOOPBACK_ONLY} ${preload("suite-agent-preload")}`,
  NO_COLOR: "1",
};
const suite = (...args) => run(process.execPath, [join(SUITE, "dist/index.js"), ...args], { env });

/** The scenarios that cannot pass, each with its reason. One that starts to pass fails the test, until it is taken out. */
const CANNOT_PASS = {
  "server-sse-polling":
    "It checks only a stream that can be resumed. The hub answers a quick call as JSON, and resumes no stream.",
  "tasks-required-task-error":
    "It wants a caller without the extension to be refused. The hub follows the task for it, and gives it the result.",
  "tasks-status-notifications": "The suite skips its only check, whatever the server does.",
};

/** Runs the suite on a hub in front of the fixture. Every test has the same config, with no option. */
async function conform(home, ...selection) {
  home.configure({ s: { url: home.keep(await conformanceServer()).url } });
  const { url } = await home.serve({ args: ["--no-auth"] });
  const results = home.file("results");
  return { results, ...(await suite("server", "--url", `${url}/s`, "-o", results, ...selection)) };
}

// Each runs in 2025-11-25 here, unless only 2026 has it.
test.concurrent("serve passes every scenario", async ({ home, expect }) => {
  const all = namesIn((await suite("list", "--server")).stdout);
  expect(all).toHaveLength(65);
  expect(all).toEqual(expect.arrayContaining([...Object.keys(CANNOT_PASS), ...requiredBy("2025-11-25", "server")]));
  expect(faultsIn((await conform(home, "--suite", "all")).results, all, CANNOT_PASS)).toEqual([]);
});

test.concurrent("serve passes every scenario of 2026-07-28 in that revision", async ({ home, expect }) => {
  const required = requiredBy(MODERN, "server");
  const { results, code } = await conform(home, "--requirements", MODERN);
  expect(required).toHaveLength(37);
  expect(faultsIn(results, [...required, "json-schema-2020-12"], {})).toEqual([]);
  expect(code).toBe(0);
});
