import { join } from "node:path";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { textOf } from "../support/basics.ts";
import { Gateway } from "../support/gateway.ts";

/**
 * One gateway for the tests of a file, with the plugin installed and the other bundled plugins off. `prepare` runs
 * before it starts, and may return options for the start. A test that fails prints what the gateway logged meanwhile.
 */
export async function sharedGateway(extra = {}, prepare = () => {}) {
  const gateway = await Gateway.create({ plugins: { allow: ["clawspan"], slots: { memory: "none" } }, ...extra });
  beforeAll(async () => {
    await gateway.install();
    await gateway.start(await prepare(gateway));
  });
  beforeEach(({ onTestFailed }) => {
    const before = gateway.log;
    onTestFailed(() => console.error(gateway.log.replace(before, "").slice(-4000)));
  });
  afterAll(() => gateway.destroy());
  return gateway;
}

/** The text of an MCP result, out of what OpenClaw wraps it in for the model. */
export function unwrap(result) {
  const [, inner = result] = /\n---\n(.*)\n<<<END_EXTERNAL/s.exec(result) ?? [];
  return inner.startsWith('{\n  "tool"') ? textOf(JSON.parse(inner).result) : inner;
}

/** One turn. Resolves to the text of each call's result. */
export async function calls(gateway, session, ...steps) {
  return (await gateway.turn(session, ...steps)).results.map(unwrap);
}

/** The plugin "box", whose sandbox backend "local" needs no Docker. */
export const SANDBOX_PLUGIN = join(import.meta.dirname, "sandbox-plugin");
