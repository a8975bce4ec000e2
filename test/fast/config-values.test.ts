import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { readTyped } from "../../src/config/clients/snippet.ts";
import { Document } from "../../src/config/document.ts";
import { ConfigFiles } from "../../src/config/files.ts";
import { isGuard } from "../../src/config/guards.ts";
import { save } from "../support/basics.ts";
import { test } from "../support/test.ts";

const ID = "1234567890123456789";
const entry = { command: "x", args: [ID, "1.0", 8080, "a 1.0"], env: { GUILD_ID: ID, FAR: "1e400" } };
const args = `[${ID}, 1.0, 8080, "a 1.0"]`;

test.for([
  ["a.json", `{"servers": {"s": {"command": "x", "args": ${args}, "env": {"GUILD_ID": ${ID}, "FAR": 1e400}}}}`],
  ["a.json5", `// It's mine.\n{servers: {s: {command: 'x', args: ${args}, env: {GUILD_ID: ${ID}, FAR: 1e400,}}}}`],
  ["a.toml", `# It's mine.\n[mcp_servers.s]\ncommand = 'x'\nargs = ${args}\nenv = { GUILD_ID = ${ID}, FAR = 1e400 }\n`],
])("unquoted numbers in %s are read, pasted and left as written", ([name, text], { home }) => {
  const file = save(home.file(name), text);
  const holder = name === "a.toml" ? "mcp_servers" : "servers";
  if (holder === "servers") expect(new ConfigFiles().document(file)).toEqual({ servers: { s: entry } });
  expect(readTyped([text], ".")[0].entry).toEqual(entry);
  const document = new Document(file);
  expect(document.value[holder].s).toEqual(entry);
  document.set([holder, "other"], { command: "y" });
  document.save();
  for (const kept of [args, ` ${ID},`, " 1e400", "other"]) expect(readFileSync(file, "utf8")).toContain(kept);
});

it("keeps a header's number as written, and an option's number a number", () => {
  const [{ entry }] = readTyped(
    [`{servers: {env: {url: "http://a", requestTimeoutMs: 1e4, headers: {V: 2.10}}}}`],
    ".",
  );
  expect(entry).toMatchObject({ requestTimeoutMs: 10_000, headers: { V: "2.10" } });
});

it.each([
  ["network", false, true],
  ["for", ["work"], true],
  ["profiles", ["work"], true],
  ["network", true, false],
  ["profiles", ["*"], false],
])("%s: %j on an entry is a restriction: %s", (key, value, restricts) => {
  expect(isGuard({ path: [key], value, message: "" })).toBe(restricts);
  expect(readTyped([JSON.stringify({ command: "x", [key]: value })], ".")[0].entry.enabled === false).toBe(restricts);
});
