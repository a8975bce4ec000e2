import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fixture, save, until } from "../support/basics.ts";
import { calls, sharedGateway } from "./shared.ts";

const READ_ONLY = { env: { OPENCLAW_CONFIG_READONLY: "1" } };
const gateway = await sharedGateway({ commands: { mcp: true } }, ({ ownFile }) => {
  save(ownFile, { servers: { notes: fixture() } });
  return READ_ONLY;
});

test("with commands.mcp on, /mcp stays the host's and /clawspan is ours", async () => {
  expect(await gateway.say("/mcp")).toMatch(/No MCP servers configured/);
  expect(await gateway.say("/clawspan servers")).toContain("• notes: ");
});

test("a read-only config is left alone, and the printed entries work once pasted", async () => {
  const [, secretFile, dotenv, file] = await until(() =>
    /Add the line in (\S+) to (\S+)\. Paste .* also in (\S+)\.$/m.exec(gateway.log),
  );
  const [entries] = /^\{.*^\}/ms.exec(await gateway.say("/clawspan servers"));
  expect(readFileSync(file, "utf8")).toBe(`${entries}\n`);
  expect(gateway.config.mcp).toBeUndefined();
  expect(dotenv).toBe(join(gateway.state, ".env"));
  const line = readFileSync(secretFile, "utf8");
  expect(gateway.log + entries).not.toContain(line.trim().split("=")[1]);

  expect(await gateway.clawspan("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("it is read-only"),
  });

  await gateway.stop();
  save(dotenv, line);
  gateway.edit((config) => (config.mcp = { servers: JSON.parse(entries) }));
  await gateway.start(READ_ONLY);
  expect(await calls(gateway, "pasted", ["notes__echo", { text: "hi" }])).toEqual(["hi"]);
  expect(await gateway.say("/clawspan servers")).not.toContain("Paste");
});
