import { chmodSync, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { ROOT, save } from "./support/basics.ts";
import { parsed, text } from "./support/configs.ts";
import { atTerminal } from "./support/terminal.ts";
import { test } from "./support/test.ts";

// What needs no OpenClaw. The rest is in gateway/install.test.ts.

const { version } = parsed(join(ROOT, "package.json"));
const url = "https://a.example/mcp";

test.concurrent("a command says when its hub runs another version, and what to do", async ({ home }) => {
  await home.configure({}).serve();
  const folder = join(home.state, "clawspan/hubs");
  const [name] = readdirSync(folder);
  const card = parsed(join(folder, name));
  const noticeOf = async (...args) => (await home.run(...args)).stderr;
  expect([card.version, await noticeOf("servers")]).toEqual([version, ""]);
  save(join(folder, name), { ...card, version: "0.10.0" });
  expect(await noticeOf("token", "list")).toContain(`This command is Clawspan ${version}, but the hub runs 0.10.0.`);
  save(join(folder, name), { ...card, version: undefined, config: undefined });
  expect(await noticeOf("servers")).toContain('the hub still runs 0.1.0. Restart "clawspan serve"');
  // The same card, as a gateway's.
  save(join(folder, name.replace("-1-", "-0-")), { ...card, version: undefined, config: undefined });
  expect(await noticeOf("servers")).toMatch(/the gateway still runs 0\.1\.0\..*"clawspan setup"/);
  save(join(home.state, "clawspan/setup.json"), { version });
  expect(await noticeOf("servers")).toMatch(/the gateway still runs 0\.1\.0\..*"openclaw gateway restart"/);
});

test.concurrent("doctor says that OpenClaw has an older copy while no gateway runs", async ({ home }) => {
  save(home.hostConfig, { plugins: { entries: { clawspan: { enabled: true } } } });
  save(join(home.state, "clawspan/setup.json"), { version: "0.1.5" });
  expect((await home.run("doctor")).stdout).toContain('OpenClaw was last given 0.1.5. Run "clawspan setup".');
});

describe.concurrent("uninstall", () => {
  const stateOf = (home) => join(home.configure({ added: { url } }).state, "clawspan");

  test("needs --yes without a terminal, and then keeps state and says how to delete it", async ({ home }) => {
    const state = stateOf(home);
    save(home.hostConfig, { mcp: { servers: { theirs: { url } } } });
    const before = parsed(home.hostConfig);
    await home.run("setup", "--node");
    const installed = text(home.hostConfig);
    const unasked = await home.run("uninstall");
    expect([unasked.code, unasked.stderr, text(home.hostConfig)]).toEqual([
      2,
      expect.stringContaining("--yes"),
      installed,
    ]);
    const { code, stdout } = await home.run("uninstall", "--yes");
    expect([code, parsed(home.hostConfig), parsed(home.config)]).toEqual([0, before, { servers: { added: { url } } }]);
    expect(stdout).toContain(`stay in ${home.config}: added.`);
    expect(stdout).toContain(`rm -r ${state}`);
  });

  test.for(["y", "n"])("deletes state only on a yes at a terminal: %s", async (key, { home }) => {
    const state = stateOf(home);
    const terminal = atTerminal(home, "uninstall");
    await terminal.answer("Remove Clawspan from OpenClaw", "y");
    await terminal.answer("Delete", key);
    expect([(await terminal.ended).code, existsSync(state)]).toEqual([0, key === "n"]);
  });

  test("keeps the plugin's block as it was meant, and an entry that it overruled", async ({ home }) => {
    const mine = { url, approval: "always" };
    home.configure({ files: mine });
    const files = { command: "files", roots: ["workspace", "~/docs", "${DOCS}"], sandbox: { write: ["./out"] } };
    save(home.hostConfig, { plugins: { entries: { clawspan: { config: { servers: { files }, debug: true } } } } });
    // This OpenClaw has lost the plugin already.
    chmodSync(save(home.file("openclaw"), "#!/bin/sh\necho Plugin not found >&2\nexit 1\n"), 0o755);
    const env = { PATH: `${dirname(home.file("openclaw"))}:${process.env.PATH}` };
    const { code, stderr } = await home.run("uninstall", "--yes", { env });
    expect([code, stderr, parsed(home.hostConfig)]).toEqual([0, expect.stringContaining('stays as "files-old"'), {}]);
    const roots = [join(home.state, "workspace"), "~/docs", "${DOCS}"];
    expect(parsed(home.config)).toEqual({
      servers: {
        files: { ...files, roots, sandbox: { write: [join(home.state, "out")] } },
        "files-old": { ...mine, enabled: false },
      },
      debug: true,
    });
  });

  test("never offers a folder that holds more than our state", async ({ home }) => {
    const { stdout } = await home.run("uninstall", "--yes", { env: { CLAWSPAN_HOME: home.folder } });
    expect([stdout.includes("files of others"), stdout.includes("rm -r")]).toEqual([true, false]);
  });

  test("leaves a read-only config alone", async ({ home }) => {
    const before = text(save(home.hostConfig, { plugins: { entries: { clawspan: { enabled: true } } } }));
    const { code, stderr } = await home.run("uninstall", "--yes", { env: { OPENCLAW_CONFIG_READONLY: "1" } });
    expect([code, stderr, text(home.hostConfig)]).toEqual([2, expect.stringContaining("read-only"), before]);
  });
});
