import { homedir } from "node:os";
import { expect } from "vitest";
import { readFile } from "../../src/config/clients/read.ts";
import { withHome } from "../../src/config/home-paths.ts";
import { FOREVER_MS } from "../../src/time.ts";
import { save } from "../support/basics.ts";
import { test } from "../support/test.ts";

const url = "https://a.example/mcp";
const one = (entry) => ({ mcpServers: { s: entry } });
const read = (home, path, content) => readFile(save(home.file(`project/${path}`), content)).servers;

const codex = (oauth, top = "") => `${top}\n[mcp_servers.s]\nurl = "${url}"\noauth = { client_id = "id", ${oauth} }`;
test.for([
  [".mcp.json", one({ url, oauth: { callbackPort: 4567 } }), "http://localhost:4567/callback"],
  ["opencode.json", { mcp: { s: { url, oauth: { callbackPort: 9 } } } }, "http://127.0.0.1:9/mcp/oauth/callback"],
  [".kiro/settings/mcp.json", one({ url, oauth: { redirectUri: "127.0.0.1:7778" } }), "http://127.0.0.1:7778"],
  ["a.toml", codex('callback_url = "http://127.0.0.1/callback/x"'), "http://127.0.0.1:0/callback/x"],
  ["a.toml", codex('callback_port = 9, callback_url = "http://127.0.0.1/c"'), "http://127.0.0.1:9/c"],
  ["a.toml", codex('callback_url = "http://127.0.0.1/c"', "mcp_oauth_callback_port = 8"), "http://127.0.0.1:8/c"],
])("%s keeps its redirect address: %j", ([path, content, redirectUrl], { home }) => {
  expect(read(home, path, content)[0].entry.oauth).toEqual({ redirectUrl });
});

test("a sign-in keeps its authorization server, and a client with no redirect address is remarked on", ({ home }) => {
  const oauth = { clientId: "id", authServerMetadataUrl: "https://id.example/t/.well-known/openid-configuration" };
  const [{ entry, notes }] = read(home, ".mcp.json", one({ url, oauth }));
  expect(entry.auth).toEqual({ clientId: "id", authorizationServerUrl: "https://id.example/t" });
  expect(notes).toEqual([expect.stringContaining("redirect address")]);
});

test.for([
  [".mcp.json", { args: ["mcp", "start"] }, "project"],
  [".cursor/mcp.json", { args: ["build/main.js"] }, "project"],
  [".roo/mcp.json", {}, "project"],
  [".vscode/mcp.json", { cwd: "sub" }, "project/sub"],
  ["any.json", { args: ["./not-built.js"] }, "project"],
  ["any.json", { args: ["@scope/server"] }, undefined],
])("a server in %s with %j runs in %s", ([path, options, folder], { home }) => {
  expect(read(home, path, one({ command: "x", ...options }))[0].entry.cwd).toBe(folder && home.file(folder));
});

test.for([
  [".mcp.json", "${user_config.apiToken}", "${S_API_TOKEN}", "${user_config.apiToken}"],
  [".mcp.json", "${CLAUDE_PLUGIN_ROOT}/s", "<project>/s", "${CLAUDE_PLUGIN_ROOT}"],
  [".mcp.json", "${CLAUDE_PROJECT_DIR:-.}/s", "<project>/s"],
  [".mcp.json", "${PWD}:/work", "<project>:/work"],
  [".mcp.json", "$HOME/s", "$HOME/s", "$HOME"],
  [".gemini/settings.json", "$HOME/s", "${HOME}/s"],
  [".gemini/settings.json", "for f in *; do echo $f; done", "for f in *; do echo $f; done", "$f"],
  [".gemini/settings.json", "A=1; echo $A", "A=1; echo $A", "$A"],
  ["gemini-extension.json", "${extensionPath}${/}s", "<project>/s"],
  [".vscode/mcp.json", "${workspaceFolder:other}", "${workspaceFolder:other}", "${workspaceFolder:other}"],
  ["claude_desktop_config.json", "%APPDATA%", "%APPDATA%", "%APPDATA%"],
  ["any.json", "${{ secrets.my-key }}", "${MY_KEY}"],
  ["any.json", "${env://KEY:-a}", "${KEY:-a}"],
])("in %s, the argument %s becomes %s", ([path, written, wanted, named], { home }) => {
  const [{ entry, notes }] = read(home, path, one({ command: "x", args: [written] }));
  expect(entry.args).toEqual([wanted.replace("<project>", home.file("project"))]);
  if (named) expect(notes.join()).toContain(named);
});

test("no note quotes part of a password", ({ home }) => {
  const env = { A: "pa$$w0rd$HOME", B: "$ECRET1" };
  expect(read(home, "any.json", one({ command: "x", env }))).toEqual([
    { name: "s", entry: { command: "x", env }, notes: [] },
  ]);
});

test.for([
  ['startup_timeout_sec = "20"', { connectTimeoutMs: 20_000 }],
  ['timeout = "9000"', { requestTimeoutMs: 9000 }],
  ["tool_timeout_sec = inf", { requestTimeoutMs: FOREVER_MS }],
  ['tool_timeout_sec = "long"', {}],
])("%s becomes %j", ([line, options], { home }) => {
  const [{ entry, notes }] = read(home, "a.toml", `[mcp_servers.s]\ncommand = "x"\n${line}`);
  expect([entry, notes.length]).toEqual([{ command: "x", ...options }, Object.keys(options).length > 0 ? 0 : 1]);
});

const s = { command: "x", args: ["y"] };
test.for([
  ["no holder", { s }],
  ["a list", { mcpServers: [{ id: "s", ...s }] }],
  ["Zed's command", { context_servers: { s: { source: "custom", command: { path: "x", args: ["y"], env: null } } } }],
  ["Amp's key", { "amp.mcpServers": { s } }],
  ["a workspace's settings", { folders: [], settings: { mcp: { servers: { s } }, "editor.tabSize": 2 } }],
  ["the name of another file", { name: "plugin", mcpServers: "./other.json" }],
])("a file with %s is read", ([, content], { home }) => {
  save(home.file("project/other.json"), { s });
  expect(read(home, "any.json", content)).toEqual([{ name: "s", entry: s, notes: [] }]);
});

test("a list that has one name twice is refused", ({ home }) => {
  expect(() => read(home, "any.json", { servers: [s, s].map((each) => ({ name: "s", ...each })) })).toThrow(/one key/);
});

test("a bundle's manifest gives its server, with the defaults of its settings", ({ home }) => {
  const env = { K: "${user_config.key}", G: "${user_config.groups}" };
  const server = { mcp_config: { command: "node", args: ["${__dirname}/s.js"], env } };
  const user_config = { key: { required: true }, groups: { default: "a,b" } };
  expect(read(home, "manifest.json", { name: "s", tools: [{ name: "t" }], server, user_config })[0].entry).toEqual({
    command: "node",
    args: [home.file("project/s.js")],
    env: { K: "${S_KEY}", G: "${S_GROUPS:-a,b}" },
  });
});

test.for([
  [
    "node",
    ["~/a", "~", "--dir=~/a", "--sep=~", "a~/b", "~other"],
    ["@/a", "@", "--dir=@/a", "--sep=~", "a~/b", "~other"],
  ],
  ["ssh", ["-i", "~/key", "host", "~/server"], ["-i", "@/key", "host", "~/server"]],
  ["docker", ["run", "-v", "~/a:/a", "image", "~/a"], ["run", "-v", "@/a:/a", "image", "~/a"]],
  ["/bin/bash", ["-lc", "~/a b"], ["-lc", "~/a b"]],
])("~ in the arguments of %s", ([command, args, wanted]) => {
  const launch = withHome({ command, args, env: { FILE: "~/a" } });
  expect(launch.args).toEqual(wanted.map((word) => word.replace("@", homedir())));
  expect(launch.env.FILE).toBe(/ssh|docker/.test(command) ? "~/a" : `${homedir()}/a`);
});

test.for([
  ["any.json", { command: "", cwd: "", url }, { url }],
  ["any.json", { url, oauth: { clientId: "id", clientSecret: null, scope: "" } }, { url, auth: { clientId: "id" } }],
  ["any.json", { type: "http", url, command: "old", args: ["x"] }, { url }],
  [".gemini/settings.json", { httpUrl: url, url: `${url}/sse` }, { url }],
  ["any.json", { transport: { type: "stdio", command: "x", args: ["a"] } }, { command: "x", args: ["a"] }],
  ["any.json", { command: "npx -y notes", args: ["--x"] }, { command: "npx", args: ["-y", "notes", "--x"] }],
  ["any.json", { command: "x", env: ["A=b=c", "D="] }, { command: "x", env: { A: "b=c", D: "" } }],
  ["any.json", { command: "npx", args: "-y notes" }, { command: "npx", args: ["-y notes"] }, "one argument"],
  ["any.json", { command: "/bin/sh run" }, { command: "/bin/sh", args: ["run"] }],
  ["any.json", { command: "/opt/My App/run" }, { command: "/opt/My App/run" }],
  ["any.json", { command: "cd /srv && x" }, { command: "cd /srv && x" }, "a shell"],
  ["any.json", { command: "A=b x" }, { command: "A=b x" }, "a shell"],
  ["any.json", { url, headers: { a: "$(cat key)" } }, { url, headers: { a: "$(cat key)" } }, "not filled in"],
  ["any.json", { url, timeout: 1800 }, { url }, "seconds or milliseconds"],
  ["opencode.json", { url, timeout: 120 }, { url }, "seconds or milliseconds"],
])("in %s, %j becomes %j", ([path, written, wanted, remark], { home }) => {
  const [{ entry, notes }] = read(home, path, one(written));
  expect(entry).toEqual(wanted);
  if (remark) expect(notes.join()).toContain(remark);
});

test("a Windows path with single backslashes is refused, and not misread", ({ home }) => {
  const file = (path) => `{ "mcpServers": {\n"s": { "command": "${path}" } } }`;
  expect(() => read(home, "any.json", file(String.raw`C:\Users\tom\x.exe`))).toThrow(/line 2: .*backslash/);
  expect(read(home, "any.json", file(String.raw`C:\\Users\\x.exe`))[0].entry.command).toBe(String.raw`C:\Users\x.exe`);
});
