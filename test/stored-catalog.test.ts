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

  test("of a sender's own account is shown to that sender alone, also after a restart", async ({ home }) => {
    const { url } = home.keep(await mockProvider({ server: { instructions: "You work for Ada." } }));
    home.configure({ s: { url, auth: "oauth", oauth: { identity: "per-requester" } } });
    const { token } = await home.json("token", "create", "--tools", "*");
    expect((await signIn(home, "s", "--as", "serve")).stdout).toMatch(/as serve: [1-9]\d* tools/);
    for (const era of ["legacy", "modern"]) {
      const hub = await home.serve();
      const [own, other] = [await hub.connect({ era }), await hub.connect({ era, token })];
      expect(await own.text("s__echo", { text: "hi" })).toBe("hi");
      expect([await own.names(), own.getInstructions()]).toEqual([
        expect.arrayContaining(["s__echo"]),
        expect.stringContaining("Ada"),
      ]);
      expect([await other.names(), other.getInstructions()]).toEqual([["s__sign_in"], undefined]);
      expect((await other.listPrompts()).prompts).toEqual([]);
      expect((await home.run("tools")).stdout).not.toContain("s__echo");
      await hub.close();
    }
  });
});
