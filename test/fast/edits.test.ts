import { expect, test } from "vitest";
import { checkEdit, readShape } from "../../src/commands/adding/inspect.ts";

const url = "https://a.test/mcp";
const broken = { url, requestTimeoutMs: "soon" };

test.for([
  [broken, { sharing: "everyone" }, "sharing: expected one of"],
  [broken, { sandbox: true }, "can be confined"],
  [broken, { url: undefined }, 'needs a "command" or a "url"'],
  [{ ...broken, disabled: true }, { sharing: "everyone" }, "sharing: expected one of"],
  [{ url, sandbox: true }, { sharing: "everyone" }, "sharing: expected one of"],
])("%j cannot get another fault by %j", async ([before, change, message]) => {
  const after = JSON.parse(JSON.stringify({ ...before, ...change }));
  await expect(checkEdit("s", before, after)).rejects.toThrow(message);
});

test.for([
  [broken, { sharing: "shared" }],
  [{ ...broken, sharing: "everyone" }, { sharing: "shared" }],
  [{ ...broken, sandbox: true }, { requestTimeoutMs: 5000 }],
  [{ requestTimeoutMs: "soon" }, { requestTimeoutMs: 5000 }],
  [{ requestTimeoutMs: "soon" }, { url }],
])("%j can be mended in part by %j", async ([before, change]) => {
  await expect(checkEdit("s", before, { ...before, ...change })).resolves.toBeUndefined();
});

test("an entry that is off by another client's word is read all the same", async () => {
  const { config } = await readShape("s", { url, apiKey: "a-long-secret-value", disabled: true });
  expect(config.secrets.redact("a-long-secret-value")).not.toContain("long-secret");
});
