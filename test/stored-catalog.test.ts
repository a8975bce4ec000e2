import { describe, expect } from "vitest";
import { mockProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { remote, test } from "./support/test.ts";

describe.concurrent("a stored catalog", () => {
  test("is read again when the server is offered other capabilities", async ({ home }) => {
    const { url, requests } = await remote(home);
    const asks = async (options) => {
      requests.length = 0;
      expect((await home.configure({ s: { url, ...options } }).run("tools", "s")).code).toBe(0);
      return requests.some(({ message }) => message?.method === "tools/list");
    };
    const edits = [{}, { sampling: "allow" }, { sampling: "deny" }, { sampling: "deny", roots: ["."] }];
    const asked = [];
    for (const options of edits) asked.push(await asks(options));
    expect(asked).toEqual([true, false, true, true]);
  });

  test.for([
    ["shared", true],
    ["per-requester", false],
  ])("holds instructions only for a shared account: %s", async ([identity, shown], { home }) => {
    const { url } = home.keep(await mockProvider({ server: { instructions: "You work for Ada." } }));
    await signIn(home.configure({ s: { url, auth: "oauth", oauth: { identity } } }), "s");
    const client = await (await home.serve()).connect();
    expect(await client.names()).toContain("s__echo");
    expect(`${client.getInstructions()}`.includes("Ada")).toBe(shown);
  });
});
