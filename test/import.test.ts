import { existsSync } from "node:fs";
import { describe, expect } from "vitest";
import { freePort, save } from "./support/basics.ts";
import { actionsOf, notesOf, parsed } from "./support/configs.ts";
import { realProvider } from "./support/providers.ts";
import { signIn } from "./support/sign-in.ts";
import { local, test } from "./support/test.ts";

const APP_DATA = process.platform === "darwin" ? "Library/Application Support" : ".config";
const url = "https://a.example/mcp";
const bearer = (token) => ({ Authorization: `Bearer ${token}` });

/** For each client: its files, the servers that must come of them, and what the notes must name. */
const CLIENTS = {
  "claude-desktop": () => ({
    files: {
      [`${APP_DATA}/Claude/claude_desktop_config.json`]: {
        theme: "dark",
        mcpServers: { a: { command: "x", args: ["Key:${K}"], env: { K: "pa$$w0rd$HOME" } } },
      },
    },
    servers: { a: { command: "x", args: ["Key:$${K}"], env: { K: "pa$$w0rd$HOME" } } },
  }),
  "claude-code": (home) => ({
    files: {
      ".claude.json": {
        mcpServers: { a: { command: "user" }, off: { command: "x" }, ws: { type: "ws", url: "wss://a.example" } },
        projects: {
          [home.file("project")]: { mcpServers: { a: { command: "local" } }, disabledMcpServers: ["off"] },
          "/elsewhere": { mcpServers: { z: { command: "z" } } },
        },
      },
      "project/.mcp.json": {
        mcpServers: {
          a: { command: "project" },
          b: {
            type: "http",
            url: "${BASE:-https://a.example}/mcp",
            headers: bearer("${token}"),
            headersHelper: "h",
            timeout: 9000,
            oauth: { clientId: "id", scopes: "r w", callbackPort: 4567 },
          },
        },
      },
      ".claude/settings.json": { permissions: { deny: ["Bash", "mcp__b__drop"], ask: ["mcp__a"] } },
    },
    servers: {
      a: { command: "local", cwd: home.file("project"), approval: { "*": "ask" } },
      off: { command: "x", enabled: false },
      b: {
        url: "${BASE:-https://a.example}/mcp",
        headers: bearer("${TOKEN}"),
        requestTimeoutMs: 9000,
        auth: { clientId: "id", scopes: ["r", "w"] },
        oauth: { redirectUrl: "http://localhost:4567/callback" },
        toolFilter: { exclude: ["drop"] },
      },
    },
    named: ["headersHelper", "wss://", "/elsewhere", "token is TOKEN"],
  }),
  cursor: (home) => ({
    files: {
      ".cursor/mcp.json": {
        mcpServers: { b: { url, headers: { K: "${env:K}" }, auth: { CLIENT_ID: "id", CLIENT_SECRET: "${env:S}" } } },
      },
      "project/.cursor/mcp.json": {
        mcpServers: { a: { command: "x", args: ["${workspaceFolder}${/}s", "${userHome}"], envFile: ".env" } },
      },
    },
    servers: {
      a: { command: "x", args: [home.file("project/s"), home.folder], cwd: home.file("project"), enabled: false },
      b: { url, headers: { K: "${K}" }, auth: { clientId: "id", clientSecret: "${S}" } },
    },
    named: ["envFile"],
  }),
  vscode: () => ({
    files: {
      [`${APP_DATA}/Code/User/mcp.json`]: {
        inputs: [{ id: "api-token", type: "promptString" }],
        servers: {
          a: { type: "stdio", command: "x", env: { N: 1, GONE: null }, sandboxEnabled: true },
          b: { type: "sse", url, headers: bearer("${input:api-token}") },
        },
      },
      ".copilot/mcp-config.json": {
        mcpServers: { c: { type: "local", command: "x", env: { K: "${K}" }, tools: ["read"] } },
      },
    },
    servers: {
      a: { command: "x", env: { N: 1 }, enabled: false },
      b: { transport: "sse", url, headers: bearer("${API_TOKEN}") },
      c: { command: "x", env: { K: "${K}" }, toolFilter: { include: ["read"] } },
    },
    named: ["sandbox", "API_TOKEN is not set"],
  }),
  codex: () => ({
    files: {
      ".codex/config.toml": `model = "m"
[mcp_servers.a]
command = "x"
args = ["\${LITERAL}"]
env_vars = ["T"]
env = { K = "v" }
startup_timeout_sec = 2.5
tool_timeout_sec = 90
enabled = false
[mcp_servers.b]
url = "${url}"
bearer_token_env_var = "T"
env_http_headers = { X-Key = "KEY" }
http_headers = { X-Plain = "p" }
enabled_tools = ["read", "drop"]
disabled_tools = ["drop"]
required = true
tools.read.approval_mode = "prompt"
`,
    },
    servers: {
      a: {
        command: "x",
        args: ["$${LITERAL}"],
        env: { T: "${T:-}", K: "v" },
        connectTimeoutMs: 2500,
        requestTimeoutMs: 90_000,
        enabled: false,
      },
      b: {
        url,
        apiKey: "${T}",
        headers: { "X-Key": "${KEY}", "X-Plain": "p" },
        toolFilter: { include: ["read", "drop"], exclude: ["drop"] },
        approval: { read: "ask" },
      },
    },
    named: ["required"],
  }),
  kiro: (home) => ({
    files: {
      ".kiro/settings/mcp.json": { mcpServers: { a: { command: "user", args: ["gone"] } } },
      "project/.kiro/settings/mcp.json": {
        mcpServers: {
          a: { command: "x", env: { K: "${K}" }, disabled: true, autoApprove: ["read"], disabledTools: ["drop"] },
        },
      },
    },
    servers: {
      a: {
        command: "x",
        cwd: home.file("project"),
        env: { K: "${K}" },
        enabled: false,
        toolFilter: { exclude: ["drop"] },
      },
    },
    named: ["autoApprove"],
  }),
  gemini: () => ({
    files: {
      ".gemini/settings.json": {
        mcp: { excluded: ["b"] },
        mcpServers: {
          a: { command: "x", args: ["$1"], env: { K: "$K" }, trust: true, includeTools: ["r"], excludeTools: ["w"] },
          b: { httpUrl: url, timeout: 5000 },
        },
      },
    },
    servers: {
      a: { command: "x", args: ["$1"], env: { K: "${K}" }, toolFilter: { include: ["r"], exclude: ["w"] } },
      b: { url, requestTimeoutMs: 5000, enabled: false },
    },
    named: ["trust"],
  }),
  windsurf: () => ({
    files: {
      ".codeium/windsurf/mcp_config.json": {
        mcpServers: { b: { serverUrl: url, headers: { A: "${env:A}", B: "${file:~/b.key}" } } },
      },
    },
    servers: { b: { url, headers: { A: "${A}", B: "${B_KEY}" } } },
    named: ["${file:~/b.key}"],
  }),
  opencode: () => ({
    files: {
      ".config/opencode/opencode.jsonc": {
        tools: { a_drop: false, "b*": false, bash: false },
        mcp: {
          a: { type: "local", command: ["x", "y"], environment: { K: "{env:K}" }, timeout: 8000 },
          b: { type: "remote", url, oauth: false },
        },
      },
    },
    servers: {
      a: { command: "x", args: ["y"], env: { K: "${K}" }, connectTimeoutMs: 8000, toolFilter: { exclude: ["drop"] } },
      b: { url, toolFilter: { exclude: ["*"] } },
    },
  }),
  mcporter: () => ({
    files: {
      ".mcporter/mcporter.json": {
        mcpServers: {
          a: { command: "x 'y z'", env: { K: "$env:K" }, allowedTools: [], lifecycle: "keep-alive" },
          b: { baseUrl: url, auth: "oauth", oauthClientId: "id", oauth_scope: "r", blockedTools: ["w"] },
        },
      },
    },
    servers: {
      a: { command: "x", args: ["y z"], env: { K: "${K}" }, toolFilter: { exclude: ["*"] } },
      b: { url, auth: { clientId: "id", scopes: ["r"] }, toolFilter: { exclude: ["w"] } },
    },
    named: ["lifecycle", "other clients"],
  }),
  openclaw: () => {
    const old = { url: "stdio://local", transport: "stdio", command: "x", toolPrefix: "p", env: { K: "${K}" } };
    const config = { servers: { old }, maxConcurrentServers: 5 };
    return {
      files: {
        ".openclaw/openclaw.json": {
          mcp: { servers: { b: { url } } },
          plugins: { entries: { "plugin-mcp-client": { config } } },
        },
      },
      servers: { old, b: { url, connectionTimeoutMs: 30_000 } },
      settings: { maxConcurrentServers: 5 },
      named: ["plugins disable plugin-mcp-client", "clawspan adopt"],
    };
  },
};

describe.concurrent("import", () => {
  test.for(Object.keys(CLIENTS))("%s", async (client, { home }) => {
    const { files, servers, settings, named = [] } = CLIENTS[client](home);
    save(home.file("project/.keep"), "");
    for (const [file, content] of Object.entries(files)) save(home.file(file), content);
    const { stdout, stderr } = await home.run("import", client, "--yes", {
      cwd: home.file("project"),
      env: { K: "resolved" },
    });
    expect(stderr).toBe("");
    expect(parsed(home.config)).toEqual({ servers, ...settings });
    for (const words of named) expect(stdout).toContain(words);
    expect(stdout).not.toMatch(/unknown option|expected/);
  });

  test("with no terminal and no --yes, it shows the plan, runs nothing and writes nothing", async ({ home }) => {
    const touch = `require("fs").writeFileSync(${JSON.stringify(home.file("ran"))}, "")`;
    const file = save(home.file("any.json"), {
      mcpServers: {
        a: { command: "node", args: ["-e", touch] },
        b: { url: "https://me:hush-hush@a.example/?k=quiet" },
      },
    });
    const { code, stdout } = await home.run("import", file);
    expect([code, existsSync(home.state), existsSync(home.file("ran"))]).toEqual([0, false, false]);
    expect(stdout).toMatch(/add +a +node -e .*writeFileSync[\s\S]*--yes/);
    expect(stdout).not.toMatch(/hush-hush|quiet/);
  });

  test("an untidy file reads as a clean one, and its literal text arrives as it was", async ({ home }) => {
    const entry = JSON.stringify({ ...local(home), env: { K: "${HOME} $HOME $${HOME}" } });
    const untidy = `\uFEFF// mine\r\n{"mcpServers": {\r\n/* s */ "s": ${entry},\r\n},}\r\n`;
    for (const encoding of ["utf8", "utf16le"]) {
      const file = save(home.file("claude_desktop_config.json"), Buffer.from(untidy, encoding));
      expect(actionsOf(await home.json("import", file, "--yes"))).toEqual({
        s: encoding === "utf8" ? "add" : "unchanged",
      });
    }
    const { stdout } = await home.run("call", "s__inspect", "env=true");
    expect(JSON.parse(stdout).env.K).toBe("${HOME} $HOME $${HOME}");
  });

  test("it skips Clawspan itself, and a name that is taken", async ({ home }) => {
    home.configure({ a: { command: "mine" } });
    const mcpServers = {
      a: { command: "theirs" },
      us: { command: "npx", args: ["-y", "clawspan@1", "serve", "--stdio"] },
      docs: { command: "fs", args: ["/src/clawspan"] },
    };
    const result = await home.json("import", save(home.file("f.json"), { mcpServers }), "--yes");
    expect(actionsOf(result)).toEqual({ a: "skip", us: "skip", docs: "add" });
    expect([notesOf(result).us, parsed(home.config).servers.a]).toEqual(["it is Clawspan itself", { command: "mine" }]);
  });

  test("a Microsoft Store install of Claude Desktop wins over the usual file", async ({ home }) => {
    const name = "Claude/claude_desktop_config.json";
    save(home.file(`${APP_DATA}/${name}`), { mcpServers: { stale: { command: "x" } } });
    const live = save(home.file(`local/Packages/Claude_abc/LocalCache/Roaming/${name}`), {
      mcpServers: { live: { command: "x" } },
    });
    const result = await home.json("import", "claude-desktop", { env: { LOCALAPPDATA: home.file("local") } });
    expect([result.files, actionsOf(result)]).toEqual([[live], { live: "add" }]);
  });

  test("errors name the cause, and quote no line of the file", async ({ home }) => {
    const broken = save(home.file("c.toml"), '[mcp_servers.a]\nkey = "hush-hush\n');
    const { code, stderr } = await home.run("import", broken);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/c\.toml does not parse: .* at 2:\d+/)]);
    expect(stderr).not.toContain("hush-hush");
    expect((await home.run("import", "cursr")).stderr).toContain('mean "cursor"');
    expect((await home.run("import", "cursor")).stderr).toContain(home.file(".cursor/mcp.json"));
  });
});

test("the tools that Gemini CLI excludes for all servers stay hidden", async ({ home }) => {
  const settings = {
    mcpServers: { db: { command: "db" } },
    excludeTools: ["drop"],
    tools: { exclude: ["db__wipe", "other__x"] },
  };
  await home.run("import", save(home.file("settings.json"), settings), "--yes");
  expect(parsed(home.config).servers.db.toolFilter).toEqual({ exclude: ["drop", "wipe"] });
});

test.for([
  ["ask", { approval: { "*": "ask" } }],
  ["deny", { toolFilter: { exclude: ["*"] } }],
  [{ db_drop: { "*": "deny" } }, { toolFilter: { exclude: ["drop"] } }],
])("opencode's permission %j still holds", async ([permission, options], { home }) => {
  const file = save(home.file("opencode.json"), { permission, mcp: { db: { type: "local", command: ["db"] } } });
  await home.run("import", file, "--yes");
  expect(parsed(home.config).servers.db).toEqual({ command: "db", cwd: home.folder, ...options });
});

const db = { command: "db" };
const OPENCODE = { mcp: { servers: { db: { type: "local", command: ["db"] } } } };
const rule = (action, effect, resource = "*") => ({ action, resource, effect });
const hidden = (...exclude) => ({ toolFilter: { exclude } });
const opencode = (settings) => ["opencode", { "project/opencode.json": { ...OPENCODE, ...settings } }];
const beside = (client, file) => (files) => [client, { [file]: { mcpServers: { db } }, ...files }];
const gemini = beside("gemini", "project/.gemini/settings.json");
const claude = (settings) => beside("claude-code", "project/.mcp.json")({ ".claude/settings.json": settings });
const cursor = beside("cursor", ".cursor/mcp.json");
const policy = (text) => gemini({ ".gemini/policies/mine.toml": text });
const anyones = (settings, entry) => [
  "any.json",
  { "project/any.json": { mcpServers: { db: { ...db, ...entry } }, ...settings } },
];

/** What `import` is given, and what `db` must then have: these options, or for a RegExp, the reason that it is off. */
const RESTRICTIONS = {
  "opencode's permissions": [
    opencode({ permissions: [rule("db_work", "deny"), rule("*b_dr?p", "deny"), rule("*", "deny", "*.env")] }),
    hidden("work", "*b_dr*p", "dr*p"),
  ],
  "opencode's exceptions": [
    opencode({ permissions: [rule("*", "deny"), rule("db_get*", "ask"), rule("db_get_one", "allow")] }),
    { toolFilter: { include: ["get*", "get_one"] }, approval: { "get*": "ask", get_one: "allow" } },
  ],
  "opencode's later denial": [opencode({ permissions: [rule("db_a", "allow"), rule("db_*", "deny")] }), hidden("*")],
  "opencode's usual agent": [opencode({ agents: { build: { permissions: [rule("db_a", "deny")] } } }), hidden("a")],
  "opencode's tool policy": [opencode({ policies: [rule("tool.use", "deny", "db_a:*")] }), hidden("a")],
  "opencode's server policy": [opencode({ policies: [rule("mcp.use", "deny")] }), /"policies" deny it/],
  "opencode's unknown effect": [opencode({ permissions: [rule("db_a", "review")] }), /not understood/],
  "opencode's file under another name": [
    ["x.json", { "project/x.json": { ...OPENCODE, plugins: [], permissions: [rule("db_a", "deny")] } }],
    hidden("a"),
  ],
  "opencode's project file, which lifts nothing": [
    [
      "opencode",
      {
        ".config/opencode/opencode.json": { mcp: { db }, permission: { db_a: "deny" } },
        "project/.opencode/opencode.json": { mcp: { db: { enabled: false } }, permission: "allow" },
      },
    ],
    { enabled: false, ...hidden("a") },
  ],
  "Gemini's enablement file": [
    gemini({ ".gemini/mcp-server-enablement.json": { db: { enabled: false } } }),
    /disables it/,
  ],
  "Gemini's lists, in any case": [gemini({ ".gemini/settings.json": { mcp: { excluded: ["DB"] } } }), /mcp.excluded/],
  "Gemini's policies": [
    policy(`[[rule]]\nmcpName = "db"\ntoolName = "get"\ndecision = "allow"\npriority = 9
[[rule]]\ntoolName = "mcp_*"\ndecision = "deny"\npriority = 1
[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\npriority = 20`),
    { toolFilter: { include: ["get"] } },
  ],
  "Gemini's policy on a bare name": [policy('[[rule]]\ntoolName = ["drop"]\ndecision = "deny"'), hidden("drop")],
  "Gemini's policy on arguments": [
    policy('[[rule]]\nmcpName = "db"\nargsPattern = "x"\ndecision = "deny"'),
    /argsPattern/,
  ],
  "Claude Code's deny list": [claude({ deniedMcpServers: [{ serverCommand: ["db"] }] }), /deniedMcpServers/],
  "Claude Code's allow list": [claude({ allowedMcpServers: [{ serverName: "other" }] }), /allowedMcpServers/],
  "Claude Code's hook": [claude({ hooks: { PreToolUse: [{ matcher: "Bash|mcp__(db|x)__.*" }] } }), /may refuse/],
  "Claude Code's rules on other things": [
    claude({
      allowedMcpServers: [{ serverName: "db" }],
      deniedMcpServers: [{ serverUrl: "*" }],
      hooks: { PreToolUse: [{ matcher: "Bash" }, { matcher: "mcp__x__.*" }] },
    }),
    {},
  ],
  "Cursor's deny list": [
    cursor({ ".cursor/cli-config.json": { permissions: { deny: ["Mcp(*:drop)", "Mcp(x:a)"] } } }),
    hidden("drop"),
  ],
  "Cursor's hook": [
    cursor({ ".cursor/hooks.json": { hooks: { beforeMCPExecution: [{ command: "x" }] } } }),
    /hooks\.json/,
  ],
  "Kiro's permissions": [
    beside(
      "kiro",
      ".kiro/settings/mcp.json",
    )({ ".kiro/settings/permissions.yaml": "rules:\n- capability: mcp\n  effect: deny" }),
    /permissions\.yaml/,
  ],
  "Codex's user file, under a project's": [
    [
      "codex",
      {
        ".codex/config.toml": 'approval_policy = "never"\n[mcp_servers.db]\ncommand = "old"\ndisabled_tools = ["a"]',
        "project/.codex/config.toml": '[mcp_servers.db]\ncommand = "db"',
      },
    ],
    hidden("a"),
  ],
  "another OpenClaw's tools.deny": [
    [
      "x.json",
      { "project/x.json": { gateway: {}, tools: { deny: ["DB__dropAll", "exec"] }, mcp: { servers: { db } } } },
    ],
    { ...hidden("dropAll"), connectionTimeoutMs: 30_000 },
  ],
  "an entry's map of tools": [
    anyones({}, { disabledTools: "a, b", tools: { c: false }, toolFilter: { exclude: ["d"] } }),
    hidden("a", "b", "c", "d"),
  ],
  "an entry's unknown option": [anyones({}, { users: ["ada"] }), /"users" looks like a restriction/],
  "an unknown list of rules": [anyones({ permissions: [rule("db_a", "deny")] }), /"permissions" looks like/],
  "an unknown list of servers": [anyones({ security: { blockedItems: ["db"] } }), /"security.blockedItems"/],
  "an unknown map of verdicts": [anyones({ plugins: [], tools: { db_drop: false } }), /"tools.db_drop"/],
  "settings on other things": [
    anyones({ userID: "u", agent: { model: "m" }, "files.exclude": { a: true }, telemetry: { enabled: false } }),
    {},
  ],
};

test.concurrent.for(Object.keys(RESTRICTIONS))("import keeps to %s", async (title, { home }) => {
  const [[source, files], wanted] = RESTRICTIONS[title];
  save(home.file("project/.keep"), "");
  for (const [file, content] of Object.entries(files)) save(home.file(file), content);
  const result = await home.json("import", source, "--yes", { cwd: home.file("project") });
  const isOff = wanted instanceof RegExp;
  const { cwd: _cwd, ...entry } = parsed(home.config).servers.db;
  expect(entry).toEqual({ ...db, ...(isOff ? { enabled: false } : wanted) });
  if (isOff) expect(notesOf(result).db).toMatch(wanted);
});

test("a tool that opencode denies cannot be called after the import", async ({ home }) => {
  const { command, args } = local(home);
  const s = { type: "local", command: [command, ...args], timeout: { startup: 20_000 } };
  const file = save(home.file("opencode.json"), { mcp: { servers: { s } }, permissions: [rule("s_echo", "deny")] });
  await home.run("import", file, "--yes");
  expect((await home.run("call", "s__inspect")).code).toBe(0);
  expect(await home.run("call", "s__echo")).toMatchObject({ code: 1, stderr: expect.stringContaining("no tool") });
});

test("a project's server runs in that project, and finds a file in the home folder", async ({ home }) => {
  const { command, args } = local(home);
  save(home.file("server.js"), `import(${JSON.stringify(args[0])});`);
  const file = save(home.file("project/.mcp.json"), { mcpServers: { s: { command, args: ["~/server.js", "{}"] } } });
  await home.run("import", file, "--yes");
  expect(JSON.parse((await home.run("call", "s__inspect")).stdout).cwd).toBe(home.file("project"));
});

test("a client that Claude Code had signs in at the redirect address that its provider knows", async ({ home }) => {
  const callbackPort = await freePort();
  const redirect_uris = [`http://localhost:${callbackPort}/callback`];
  const clients = [{ client_id: "mine", token_endpoint_auth_method: "none", redirect_uris }];
  const { url } = home.keep(await realProvider({ clients }));
  const s = { type: "http", url, oauth: { clientId: "mine", callbackPort } };
  await home.run("import", save(home.file(".mcp.json"), { mcpServers: { s } }), "--yes");
  expect(await signIn(home, "s")).toMatchObject({ code: 0 });
});

test("a plugin's setting and Gemini's $HOME reach the server as values", async ({ home }) => {
  const files = { "plugin/.mcp.json": "${user_config.token}", ".gemini/settings.json": "$HOME" };
  home.env.S_TOKEN = home.folder;
  for (const [file, GIVEN] of Object.entries(files)) {
    const mcpServers = { s: { ...local(home), env: { GIVEN: `${GIVEN}/x` } } };
    await home.run("import", save(home.file(file), { mcpServers }), "--yes", "--force");
    expect(parsed(home.config).servers.s.env.GIVEN).toMatch(/^\$\{(S_TOKEN|HOME)\}/);
    expect((await home.run("call", "s__inspect", "env=true")).stdout).toMatch(/"GIVEN": ?"[^$"]+\/x"/);
  }
});
