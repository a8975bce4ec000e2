import { describe, expect } from "vitest";
import { save } from "./support/basics.ts";
import { parsed } from "./support/configs.ts";
import { local, test } from "./support/test.ts";

describe.concurrent("a server for certain agents", () => {
  test("is the shell's too, but no MCP client's, whatever it calls itself", async ({ home }) => {
    home.configure({ s: local(home), plain: local(home) });
    const hub = await home.serve();
    const client = await hub.connect();
    expect(await client.names()).toContain("s__echo");
    await home.run("set", "s", "agents=test,main");
    await client.hears("tools/list_changed");
    for (const each of [client, await home.overStdio()]) {
      expect((await each.names()).filter((name) => name.endsWith("__echo"))).toEqual(["plain__echo"]);
      const refusal = await each.text("s__slow", { ms: 1, record: home.file("ran") }).catch(String);
      expect([refusal, home.lines("ran")]).toEqual([expect.stringContaining('"agents" keeps it'), []]);
    }
    expect(await (await hub.connect({ path: "/s" })).names()).toEqual([]);
    const typo = (path) => hub.connect({ path }).catch(String);
    expect([await typo("/plian"), await typo("/ss")]).toEqual([
      expect.stringContaining("Did you mean"),
      expect.stringMatching(/There is no server \\?"ss\\?"\.(?! Did)/),
    ]);
    expect((await home.run("call", "s__echo", "text=mine")).stdout).toBe("mine\n");
    expect(await home.json("why", "s__echo", "--config", home.config)).toMatchObject({
      visible: false,
      layer: "agents",
    });
  });

  test("gets a remark for an agent that OpenClaw lacks", async ({ home }) => {
    save(home.hostConfig, { agents: { entries: { main: {}, Work: {} } } });
    home.configure({ s: { ...local(home), agents: ["work", "wrok"] } });
    expect((await home.run("servers")).stderr).toBe(
      `${home.config}: servers.s.agents: OpenClaw has no agent "wrok". Did you mean "work"? It has: main, work.\n`,
    );
  });

  test("goes back to OpenClaw turned off", async ({ home }) => {
    const a = { url: "https://a.example/mcp" };
    save(home.hostConfig, { plugins: { entries: { clawspan: { enabled: true } } }, mcp: { servers: { a } } });
    await home.run("adopt", "--yes");
    home.configure({ a: { ...a, agents: ["main"] } });
    await home.run("eject", "--yes");
    expect(parsed(home.hostConfig).mcp.servers).toEqual({ a: { ...a, enabled: false } });
  });
});
