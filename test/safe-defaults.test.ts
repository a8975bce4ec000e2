import { local, test } from "./support/test.ts";

test.concurrent("a guessed restriction keeps its server from being called", async ({ home, expect }) => {
  home.configure({ guessed: { ...local(home), users: ["ada"] }, plain: local(home) });
  const { code, stderr } = await home.run("call", "guessed__slow", "ms=1", `record=${home.file("ran")}`);
  expect([code === 0, home.lines("ran")]).toEqual([false, []]);
  expect(stderr).toMatch(/"guessed" is off.*servers\.guessed\.users: unknown option/);
  expect((await home.run("call", "plain__count")).stdout).toBe("1\n");
});

test.concurrent("an approval shows an entry's ordinary values, and hides its key", async ({ home, expect }) => {
  const env = { DATA_DIR: "/srv/not-there-yet", API_KEY: "k3y9Zq7Lm2Xw8Rt5Vb1N" };
  home.configure({ s: { ...local(home), env, approval: "always" } });
  await home.run("call", "s__echo", `text=${env.DATA_DIR}/production.db ${env.API_KEY}`);
  expect(await home.json("inbox")).toMatchObject([
    { arguments: { text: "/srv/not-there-yet/production.db [API_KEY]" } },
  ]);
});
