import { chmodSync, existsSync, statSync } from "node:fs";
import { delimiter } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse } from "smol-toml";
import { describe, expect } from "vitest";
import { save } from "./support/basics.ts";
import { actionsOf, parsed, text } from "./support/configs.ts";
import { local, remote, test } from "./support/test.ts";

const APP_DATA = process.platform === "darwin" ? "Library/Application Support" : ".config";
const url = "https://hub.example/mcp";
const headers = (token) => ({ headers: { Authorization: `Bearer ${token}` } });
const expose = { command: "clawspan", args: ["expose"] };

const CLIENTS = [
  ["claude-code", ".claude.json", "mcpServers", { type: "stdio" }, { type: "http", ...headers("${T}") }],
  ["codex", ".codex/config.toml", "mcp_servers", { required: true }, { bearer_token_env_var: "T", required: true }],
  ["gemini", ".gemini/settings.json", "mcpServers", {}, { type: "http", ...headers("${T}") }],
  [
    "opencode",
    ".config/opencode/opencode.json",
    "mcp",
    { type: "local", command: ["clawspan", "expose"], args: undefined },
    { type: "remote", oauth: false, ...headers("{env:T}") },
  ],
  ["kiro", ".kiro/settings/mcp.json", "mcpServers", {}, headers("${T}")],
  ["cursor", ".cursor/mcp.json", "mcpServers", {}, headers("${env:T}")],
  ["vscode", `${APP_DATA}/Code/User/mcp.json`, "servers", { type: "stdio" }, { type: "http", ...headers("${env:T}") }],
];

function installed(home) {
  save(home.file("bin/clawspan"), "");
  home.env.PATH = home.file("bin") + delimiter + home.env.PATH;
}

describe.concurrent("export", () => {
  test.for(CLIENTS)("%s gets its own dialect, and no secret", async ([client, path, holder, stdio, http], { home }) => {
    installed(home);
    const read = client === "codex" ? parse : JSON.parse;
    const printed = read((await home.run("export", client, "--print")).stdout);
    expect([printed, existsSync(home.file(path))]).toEqual([
      { [holder]: { openclaw: { ...expose, ...stdio } } },
      false,
    ]);
    expect(await home.json("export", client)).toMatchObject({ file: home.file(path), written: true });
    await home.run("export", client, "--url", url, "--token-env", "T");
    expect(read(text(home.file(path)))).toEqual({ [holder]: { ...printed[holder], clawspan: { url, ...http } } });
  });

  test.for([
    [
      "codex",
      ".codex/config.toml",
      '# mine\r\nbig = 9223372036854775807 # kept\r\nf = 1.0\r\n\r\n[mcp_servers.a] # a\r\ncommand = "a"\r\n\r\n# last\r\n[projects."/a b"]\r\nsince = 2026-01-02\r\n',
    ],
    [
      "vscode",
      ".vscode/mcp.json",
      '{\n\t// mine\n\t"big": 9223372036854775807,\n\t"servers": {\n\t\t"a": { "command": "a" }, // a\n\t},\n}\n',
    ],
  ])("every line of a %s file stays", async ([client, path, before], { home }) => {
    const file = save(home.file(path), before);
    chmodSync(file, 0o640);
    for (const flags of [["--hub"], ["--url", url]])
      expect(await home.run("export", client, "--project", ...flags)).toMatchObject({ code: 0 });
    const lines = before.split("\n").filter((line) => line.trim());
    expect(
      text(file)
        .split("\n")
        .filter((line) => lines.includes(line)),
    ).toEqual(lines);
    expect([text(file).includes(url), text(file).includes("--stdio"), statSync(file).mode & 0o777]).toEqual([
      true,
      false,
      0o640,
    ]);
    expect(actionsOf(await home.json("import", file))).toEqual({ a: "add", clawspan: "skip" });
  });

  test("a client can run the entries that it gets", async ({ home }) => {
    const env = { CLAWSPAN_HOME: home.file("moved") };
    save(home.file("moved/config.json"), { servers: { s: local(home) } });
    const { entry } = await home.json("export", "cursor", "--hub", "--print", { env });
    const overStdio = await home.client(
      new StdioClientTransport({ ...entry, env: { HOME: home.folder, ...entry.env } }),
    );
    expect(await overStdio.text("s__echo", { text: "hi" })).toBe("hi");

    const hub = await home.serve({ env });
    const remote = (await home.json("export", "kiro", "--url", hub.url, "--print")).entry;
    const Authorization = remote.headers.Authorization.replace("${CLAWSPAN_TOKEN}", home.token);
    const overHttp = await home.client(
      new StreamableHTTPClientTransport(new URL(remote.url), { requestInit: { headers: { Authorization } } }),
    );
    expect(await overHttp.text("s__echo", { text: "hi" })).toBe("hi");
  });

  test("it keeps what the user set on our entry, and leaves another's entry alone", async ({ home }) => {
    installed(home);
    const ours = { command: "/old/clawspan", args: ["expose"], disabledTools: ["exec"], env: { A: "b" } };
    const file = save(home.file("k.json"), { mcpServers: { openclaw: ours, clawspan: { command: "other" } } });
    await home.run("export", "kiro", "--file", file);
    expect((await home.run("export", "kiro", "--file", file, "--hub")).code).toBe(2);
    expect(parsed(file).mcpServers).toEqual({ openclaw: { ...ours, ...expose }, clawspan: { command: "other" } });
  });

  test("a second export loses nothing without --force, and names an entry with more access", async ({ home }) => {
    const file = home.file(".cursor/mcp.json");
    const narrow = save(home.file("narrow.json"), {});
    await home.run("export", "cursor", "--config", narrow);
    expect(await home.run("export", "cursor")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/would lose --config.*--force/),
    });
    expect(parsed(file).mcpServers.openclaw.args).toContain(narrow);
    await home.run("export", "cursor", "--force");
    expect(parsed(file).mcpServers.openclaw.args.at(-1)).toBe("expose");

    const clawspan = { url, headers: { authorization: "Bearer old", "X-Team": "blue" } };
    save(file, { mcpServers: { ...parsed(file).mcpServers, clawspan } });
    expect((await home.run("export", "cursor", "--url", url)).stderr).toContain('also has "openclaw"');
    expect(parsed(file).mcpServers.clawspan.headers).toEqual({
      "X-Team": "blue",
      Authorization: "Bearer ${env:CLAWSPAN_TOKEN}",
    });
    expect((await home.run("export", "cursor", "--hub")).stderr).toContain("would lose X-Team.");
  });

  test("Codex and Gemini CLI are given the names of the config's variables, and keep the user's own", async ({
    home,
  }) => {
    home.configure({
      a: { command: "x", args: ["${DIR:-.}", "$${PLAIN}"] },
      b: { url, apiKey: { source: "env", id: "KEY" } },
    });
    const ours = 'command = "clawspan"\nargs = ["serve", "--stdio"]';
    const file = save(
      home.file(".codex/config.toml"),
      `[mcp_servers.clawspan]\n${ours}\nenv_vars = ["MINE"]\nrequired = false\n`,
    );
    const env = { KEY: "hush", OPENCLAW_GATEWAY_TOKEN: "hush" };
    await home.run("export", "codex", "--hub", { env });
    expect(parse(text(file)).mcp_servers.clawspan).toMatchObject({ env_vars: ["MINE", "DIR", "KEY"], required: false });
    await home.run("export", "codex", "--url", url);
    expect(parse(text(file)).mcp_servers.clawspan).toEqual({
      url,
      bearer_token_env_var: "CLAWSPAN_TOKEN",
      required: false,
    });
    const exported = async (...flags) => (await home.json("export", "gemini", ...flags, { env })).entry.env;
    expect(await exported("--hub")).toEqual({ DIR: "${DIR}", KEY: "${KEY}" });
    expect(await exported()).toEqual({ OPENCLAW_GATEWAY_TOKEN: "${OPENCLAW_GATEWAY_TOKEN}" });
  });

  test("a client's first list does not wait for a new server while it has others to show", async ({ home }) => {
    await home.configure({ s: local(home) }).run("export", "codex", "--hub");
    const gate = Promise.withResolvers();
    const { url } = await remote(home, { intercept: () => gate.promise });
    home.configure({ s: local(home), late: { url, connectTimeoutMs: 600_000 } });
    const client = await home.limits({ partialListWaitMs: undefined, discoveryWaitMs: 600_000 }).overStdio();
    const servers = async () => [...new Set((await client.names()).map((name) => name.split("__")[0]))];
    expect(await servers()).toEqual(["s"]);
    gate.resolve();
    await client.hears("tools/list_changed");
    expect(await servers()).toEqual(["late", "s"]);
  });

  test("opencode's entry goes in the file and the layout that it has", async ({ home }) => {
    const file = save(home.file("opencode.jsonc"), { mcp: { servers: { a: { type: "local", command: ["a"] } } } });
    await home.run("export", "opencode", "--project");
    expect(Object.keys(parsed(file).mcp.servers)).toEqual(["a", "openclaw"]);
  });

  test("a broken file, and a secret in an option, are refused", async ({ home }) => {
    const file = save(home.file(".claude.json"), '{"mcpServers": ');
    expect([(await home.run("export", "claude-code")).code, text(file)]).toEqual([2, '{"mcpServers": ']);
    for (const flags of [
      ["--url", `${url}?key=hush`],
      ["--url", url, "--token-env", "hush"],
    ]) {
      expect(await home.run("export", "cursor", ...flags)).toMatchObject({
        code: 2,
        stderr: expect.not.stringContaining("hush"),
      });
    }
  });
});
