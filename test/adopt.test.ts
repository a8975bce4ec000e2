import { chmodSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect } from "vitest";
import { ROOT, save } from "./support/basics.ts";
import { actionsOf, notesOf, parsed, text } from "./support/configs.ts";
import { atTerminal, DOWN, ENTER } from "./support/terminal.ts";
import { test } from "./support/test.ts";

const url = "https://a.example/mcp";
const plugins = { entries: { clawspan: { enabled: true } } };
const host = (home, servers, rest = {}) => save(home.hostConfig, { plugins, mcp: { servers }, ...rest });
const READ_ONLY = { env: { OPENCLAW_CONFIG_READONLY: "1" } };

function edit(file, change) {
  const config = parsed(file);
  change(config);
  save(file, config);
}

describe.concurrent("adopt and eject, on the files", () => {
  test("the preview says what stays and why, and changes nothing", async ({ home }) => {
    const before = text(
      host(home, {
        plain: { command: "x", env: { K: "${UNSET}" } },
        signed: { url, auth: "oauth" },
        each: { url, auth: "oauth", oauth: { identity: "per-requester" } },
        profile: { url, auth: "oauth", oauth: { authProfileId: "p" } },
        "a.b": { url },
        "a-b": { url },
        renamed: { url, toolPrefix: "other" },
        preload: { command: "x", env: { NODE_OPTIONS: "-r x" } },
        off: { url, enabled: false },
        taken: { url },
      }),
    );
    home.configure({ taken: { command: "mine" } });
    const result = await home.json("adopt");
    expect(result.servers.filter(({ action }) => action === "adopt").map(({ name }) => name)).toEqual([
      "plain",
      "signed",
    ]);
    const why = {
      plain: "UNSET is not set",
      signed: "clawspan auth signed",
      each: "each sender",
      profile: "auth profiles",
      "a.b": "policy rule",
      renamed: "policy rule",
      preload: "NODE_OPTIONS",
      taken: "another server",
    };
    for (const [name, words] of Object.entries(why)) expect(notesOf(result)[name]).toContain(words);
    expect(result.notes.join()).toContain("agent --local");
    expect([result.applied, text(home.hostConfig), Object.keys(parsed(home.config).servers)]).toEqual([
      false,
      before,
      ["taken"],
    ]);
  });

  test("time-outs are written out, the limit is raised, and eject undoes both", async ({ home }) => {
    const own = text(
      save(home.config, "// mine\n{\n  maxConcurrentServers: 2,\n  servers: {\n    z: { command: 'z' },\n  },\n}\n"),
    );
    const servers = { a: { command: "x", requestTimeoutMs: 5 }, b: { url }, c: { url } };
    const before = text(save(home.hostConfig, `// theirs\n${JSON.stringify({ plugins, mcp: { servers } }, null, 2)}`));
    await home.run("adopt", "--yes", "--share", "b");
    expect(parsed(home.config)).toMatchObject({
      maxConcurrentServers: 4,
      servers: {
        a: { connectionTimeoutMs: 30_000, requestTimeoutMs: 5 },
        b: { connectionTimeoutMs: 30_000, sharing: "shared" },
      },
    });
    expect((await home.json("eject")).applied).toBe(false);
    expect(actionsOf(await home.json("eject", "b", "--yes"))).toEqual({ b: "restore" });
    await home.run("eject", "--yes");
    expect([text(home.hostConfig), text(home.config)]).toEqual([before, own]);
  });

  test("at a terminal, setup shows the preview, and asks whether to adopt and what to share", async ({ home }) => {
    // OpenClaw's own commands are not what is tested here.
    for (const name of ["npm", "openclaw"])
      chmodSync(save(home.file(`bin/${name}`), "#!/bin/sh\necho It loads at the next Gateway start\n"), 0o755);
    home.env.PATH = home.file("bin") + delimiter + home.env.PATH;
    host(home, { a: { url }, b: { url } });

    const declining = atTerminal(home, "setup");
    await declining.answer("Let Clawspan run 2 servers?", "n");
    expect((await declining.ended).text).toMatch(/adopt +a .*adopt +b .*agent --local.*No server was changed/s);
    expect(parsed(home.hostConfig).mcp.servers).toEqual({ a: { url }, b: { url } });

    const agreeing = atTerminal(home, "setup");
    await agreeing.answer("Let Clawspan run 2 servers?", "y");
    await agreeing.answer("Which may all conversations share?", `${DOWN} ${ENTER}`);
    expect((await agreeing.ended).code).toBe(0);
    const { a, b } = parsed(home.config).servers;
    expect([a.sharing, b.sharing]).toEqual([undefined, "shared"]);
  });

  test("eject keeps later restrictions and edits, and brings no removed server back", async ({ home }) => {
    host(home, { a: { url }, b: { url }, gone: { url } });
    await home.run("adopt", "--yes");
    edit(home.hostConfig, ({ mcp }) => Object.assign(mcp.servers.a, { toolFilter: { exclude: ["drop"] } }));
    edit(home.config, ({ servers }) => Object.assign(servers.b, { apiKey: "new" }));
    await home.run("remove", "gone");
    edit(home.hostConfig, (config) => delete config.plugins.entries.clawspan.enabled);
    await home.run("eject", "--yes");
    expect(parsed(home.hostConfig).mcp.servers).toEqual({ a: { url, toolFilter: { exclude: ["drop"] } }, b: { url } });
    expect(parsed(home.config).servers).toEqual({ b: expect.objectContaining({ apiKey: "new", enabled: false }) });
  });

  test("a server whose calls now need approval goes back turned off", async ({ home }) => {
    host(home, { a: { url } });
    await home.run("adopt", "--yes");
    edit(home.config, ({ servers }) => Object.assign(servers.a, { approval: { drop: "deny" } }));
    expect(notesOf(await home.json("eject", "--yes")).a).toContain('its "approval" would no longer hold');
    expect(parsed(home.hostConfig).mcp.servers).toEqual({ a: { url, enabled: false } });
  });

  test("a server that is now confined goes back turned off", async ({ home }) => {
    host(home, { a: { command: "files" } });
    await home.run("adopt", "--yes");
    edit(home.config, ({ servers }) => Object.assign(servers.a, { sandbox: true }));
    expect(notesOf(await home.json("eject", "--yes")).a).toContain('its "sandbox" would no longer hold');
    expect(parsed(home.hostConfig).mcp.servers).toEqual({ a: { command: "files", enabled: false } });
  });

  test("an included mcp section is edited where it is", async ({ home }) => {
    const part = save(join(home.state, "mcp.json5"), { servers: { a: { url } } });
    const before = [text(save(home.hostConfig, { plugins, mcp: { $include: "mcp.json5" } })), text(part)];
    await home.run("adopt", "--yes");
    expect(parsed(part).servers.a.url).toContain("/clawspan/facade/a");
    await home.run("eject", "--yes");
    expect([text(home.hostConfig), text(part)]).toEqual(before);
  });

  test("one step never halves OpenClaw's config", async ({ home }) => {
    const large = { command: "x", args: ["y".repeat(2000)] };
    host(home, { a: large, b: large, c: large });
    expect(actionsOf(await home.json("adopt", "--yes"))).toEqual({ a: "adopt", b: "leave", c: "leave" });
    expect(actionsOf(await home.json("adopt", "--yes"))).toEqual({ b: "adopt", c: "leave" });
  });

  test("without the plugin, nothing is adopted", async ({ home }) => {
    host(home, { a: { url } }, { plugins: {} });
    expect(await home.run("adopt", "--yes")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("clawspan setup"),
    });
    expect(existsSync(home.config)).toBe(false);
  });

  test("setup says why npm could not pack the plugin", async ({ home }) => {
    host(home, {});
    const { code, stderr } = await home.run("setup", { env: { npm_config_cache: `${home.hostConfig}/cache` } });
    expect([code, stderr]).toEqual([1, expect.stringContaining("ENOTDIR")]);
  });

  test("a read-only config is never written, and each command says what to paste", async ({ home }) => {
    host(home, { a: { url } }, { plugins: { allow: ["other"] } });
    expect((await home.json("setup", READ_ONLY)).paste.plugins).toEqual({
      load: { paths: [ROOT] },
      allow: ["other", "clawspan"],
      entries: { clawspan: { enabled: true, hooks: { allowConversationAccess: true } } },
    });
    const before = text(host(home, { a: { url } }));
    expect((await home.run("adopt", "--yes", READ_ONLY)).stdout).toContain("remove these from its mcp.servers: a");
    expect(text(home.hostConfig)).toBe(before);
    host(home, {});
    expect(await home.run("eject", "--yes", READ_ONLY)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("paste servers.a.original"),
    });
    host(home, { a: { url } });
    expect((await home.run("eject", "--yes", READ_ONLY)).code).toBe(0);
    expect(parsed(home.config).servers).toEqual({});
  });
});
