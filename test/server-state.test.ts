// What `servers` and the console's cards say of a server, as it breaks, is mended and outlives a hub.
import { describe } from "vitest";
import { freePort, save, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { mockProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { local, remote, test } from "./support/test.ts";

/** A server that runs a shell script first, which a test can change with no edit of the config. */
function scripted(home, options) {
  const { command, args } = local(home, options);
  save(home.file("first.sh"), "");
  return { command: "sh", args: ["-c", `. ${home.file("first.sh")}; exec "$@"`, "sh", command, ...args] };
}

const reaches = (home, state) =>
  until(async () => {
    const status = await home.status("s");
    return status.state === state && status;
  }, `the state "${state}"`);

describe.concurrent("a server's state", () => {
  test("its last error outlasts a restart, in plain text, until it works again", async ({ home, expect }) => {
    const first = await home.configure({ s: scripted(home) }).serve();
    await reaches(home, "idle");
    save(home.file("first.sh"), String.raw`printf '\033[32mINFO\033[0m no database\n' >&2; exit 3`);
    expect((await home.run("connect", "s")).stderr).toContain("\nINFO no database");
    await first.close();

    const broken = { state: "failed", error: expect.stringMatching(/exited with code 3.*\nINFO no database$/s) };
    expect(await home.status("s")).toMatchObject(broken);
    expect((await home.json("logs", "s")).map(({ text }) => text)).toContain("stderr: INFO no database");
    const second = await home.serve();
    expect(await home.status("s")).toMatchObject(broken);
    await second.close();

    save(home.file("first.sh"), "");
    const third = await home.serve();
    await reaches(home, "idle");
    await third.close();
    expect(await home.status("s")).not.toHaveProperty("error");
  });

  test("an edit that mends a server clears its error, and one that does not leaves it", async ({ home, expect }) => {
    const s = scripted(home);
    await home.configure({ s }).serve();
    await reaches(home, "idle");
    save(home.file("first.sh"), "sleep 1");
    home.configure({ s: { ...s, connectTimeoutMs: 200 } });
    expect((await home.run("connect", "s")).code).toBe(1);
    home.configure({ s: { ...s, connectTimeoutMs: 200, approval: "always" } });
    expect(await home.status("s")).toMatchObject({ state: "failed" });
    await until(() => home.running().length === 0);
    home.configure({ s });
    expect(await reaches(home, "idle")).not.toHaveProperty("error");
  });

  test("a refused refresh token outlasts a restart, until the next sign-in", async ({ home, expect }) => {
    let refuses = false;
    const misbehave = (path) => (refuses && path === "/token" ? [400, { error: "invalid_grant" }] : undefined);
    const provider = home.keep(await mockProvider({ misbehave }));
    await signIn(home.configure({ s: { url: provider.url } }), "s");
    refuses = true;
    provider.expire();
    const first = await home.serve();
    await home.run("call", "s__echo", "text=hi");
    await first.close();

    const second = await home.serve();
    expect(await home.status("s")).toMatchObject({ state: "needs sign-in", error: expect.stringContaining("auth s") });
    await second.close();
    refuses = false;
    await signIn(home, "s");
    expect(await home.status("s")).toMatchObject({ state: "idle" });
  });

  test.for([
    ["with a session", {}],
    ["with none", { stateless: true }],
    ["of 2026", { version: MODERN }],
  ])("a remote server %s is seen to go and to come back, with no call", async ([, kind], { home, expect }) => {
    const options = { ...kind, port: await freePort() };
    const server = await remote(home, options);
    await home.configure({ s: { url: server.url } }).serve();
    await home.run("connect", "s");
    await server.close();
    expect((await reaches(home, "failed")).error).toContain("cannot be reached");
    await remote(home, options);
    await until(async () => !(await home.status("s")).error);
  });

  test("connect tells that a connected server has gone, and reaches one that has restarted", async ({
    home,
    expect,
  }) => {
    const port = await freePort();
    const server = await remote(home, { port });
    await home.configure({ s: { url: server.url } }).serve();
    await home.run("connect", "s");
    await server.close();
    expect((await home.run("connect", "s")).stderr).toContain("cannot be reached");
    await remote(home, { port });
    expect(await home.json("connect", "s")).toMatchObject({ state: "connected", connections: 1 });
  });
});
