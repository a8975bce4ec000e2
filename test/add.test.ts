import { existsSync, lstatSync, statSync, symlinkSync } from "node:fs";
import { describe, expect } from "vitest";
import { freePort, save } from "./support/basics.ts";
import { actionsOf, notesOf, parsed, text } from "./support/configs.ts";
import { local, remote, test } from "./support/test.ts";

const COMMENTED = `// Mine.
{
  servers: {
    // Why it is here.
    old: { command: 'old' }, // And a remark.
  },
  /* The end. */
}
`;

describe.concurrent("add and remove", () => {
  test("a command line and a URL are tried, saved owner-only, and can be called", async ({ home }) => {
    const { command, args } = local(home);
    const server = await remote(home, { sse: true });
    const added = await home.run("add", "one", "--env", "A=b=c", "--", command, ...args);
    expect(added).toMatchObject({ code: 0, stdout: expect.stringMatching(/it works: \d+ tools, over stdio/) });
    const result = await home.json("add", "two", server.url, "--header", "X-Key: s3cret-value");
    expect(notesOf(result).two).toContain("over sse");
    expect(parsed(home.config).servers).toEqual({
      one: { command, args, env: { A: "b=c" } },
      two: { url: server.url, headers: { "X-Key": "${MCP_TWO_X_KEY}" } },
    });
    expect(statSync(home.config).mode & 0o777).toBe(0o600);
    expect((await home.run("call", "two__echo", "text=hi")).stdout).toBe("hi\n");
  });

  test.for([
    [["npx", "-y", "foo"], { command: "npx", args: ["-y", "foo"] }],
    [["$ npx -y foo"], { command: "npx", args: ["-y", "foo"] }],
    [['{"command": "npx -y foo", "args": []}'], { command: "npx", args: ["-y", "foo"] }],
    [['{"context_servers": {"z": {"command": "foo"}}}'], { command: "foo" }],
    [["localhost:3000/mcp"], { url: "http://localhost:3000/mcp" }],
    [["node ~/s.js"], { args: [expect.stringMatching(/^\/.*\/s\.js$/)] }],
    [["claude mcp add x -- npx foo"], undefined],
  ])("%j is read as its author meant it", async ([words, entry], { home }) => {
    await home.configure({}).run("add", "--no-probe", "x", ...words);
    expect(parsed(home.config).servers).toEqual(entry ? { x: expect.objectContaining(entry) } : {});
  });

  test("a server that does not work is not saved", async ({ home }) => {
    const closed = `http://127.0.0.1:${await freePort()}/mcp`;
    for (const [words, cause] of [
      [["x", closed], "cannot be reached"],
      [["x", "--", "no-such-program"], '"no-such-program" was not found'],
      [["x", closed, "--header", "Authorization: Bearer ${UNSET}"], "UNSET is not set"],
      [['{"x": {"command": "y", "sharing": "all"}}', "--no-probe"], "sharing: expected"],
    ]) {
      expect(await home.run("add", ...words)).toMatchObject({ code: 1, stdout: expect.stringContaining(cause) });
    }
    expect(existsSync(home.config)).toBe(false);
  });

  test("a server that needs sign-in is saved with advice, and one that turns its key down is not", async ({ home }) => {
    const { url } = await remote(home, { intercept: (_, response) => response.writeHead(401).end() });
    expect(await home.run("add", "locked", url)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("clawspan auth locked"),
    });
    expect((await home.run("add", "keyed", url, "--header", "Authorization: Bearer wrong-key")).code).toBe(1);
    expect(parsed(home.config).servers).toEqual({ locked: { url } });
  });

  const npx = { command: "npx", args: ["-y", "@acme/server-notes@1.2"] };
  const json = JSON.stringify(npx);
  test.for([
    ["a desktop snippet in a fence", [["```json", `{"mcpServers": {"n": ${json},}}`, "```"].join("\n")], { n: npx }],
    ["one member", [`// in your config\n"n": ${json},`], { n: npx }],
    ["a holder without braces", [`"mcpServers": {"n": ${json}}`], { n: npx }],
    ["a bare entry", [json], { notes: npx }],
    ["a snippet with a name", ["mine", `{"n": ${json}}`], { mine: npx }],
    ["TOML", ['[mcp_servers.n]\ncommand = "npx"\nargs = ["-y", "@acme/server-notes@1.2"]'], { n: npx }],
    ["a quoted command line", ["K='a b' npx -y \\\n @acme/server-notes@1.2"], { notes: { ...npx, env: { K: "a b" } } }],
    ["a line from a web page", ["npx\u00a0-y @acme/server-notes@1.2"], { notes: npx }],
    [
      "words with no name",
      ["uvx", "mcp-server-fetch"],
      { fetch: { command: "uvx", args: ["mcp-server-fetch"], sharing: "shared" } },
    ],
    ["words after --", ["--", "my-tool", "stdio"], { "my-tool": { command: "my-tool", args: ["stdio"] } }],
    ["a URL", ["https://mcp.acme.example/mcp"], { acme: { url: "https://mcp.acme.example/mcp" } }],
    [
      "VS Code's settings",
      [
        '{"mcp": {"servers": {"n": {"type": "http", "url": "https://a.example", "headers": {"K": "${input:apiKey}"}}}}}',
      ],
      { n: { url: "https://a.example", headers: { K: "${API_KEY}" } } },
    ],
    [
      "arguments that the server fills in itself",
      ['{"n": {"command": "x", "args": ["${H}", "${OTHER}"], "env": {"H": "${KEY}"}}}'],
      { n: { command: "x", args: ["$${H}", "${OTHER}"], env: { H: "${KEY}" } } },
    ],
  ])("it takes %s", async ([, words, servers], { home }) => {
    expect(await home.run("add", "--no-probe", ...words)).toMatchObject({ code: 0 });
    expect(parsed(home.config).servers).toEqual(servers);
  });

  test("a snippet on standard input saves the servers that work", async ({ home }) => {
    const input = `\uFEFF${JSON.stringify({ mcpServers: { good: local(home), bad: { command: "no-such-program" } } })}`;
    const { code, stdout } = await home.run("add", "-", "--json", { input });
    expect([code, actionsOf(JSON.parse(stdout))]).toEqual([1, { good: "add", bad: "skip" }]);
    expect(Object.keys(parsed(home.config).servers)).toEqual(["good"]);
  });

  test("a relative path keeps its meaning, and no secret is shown", async ({ home }) => {
    save(home.file("s.js"), "");
    const { stdout } = await home.run(
      "add",
      "--no-probe",
      "s",
      "--env",
      "K=hush-hush",
      "--",
      "node",
      "s.js",
      "--token=quiet-now",
    );
    expect(parsed(home.config).servers.s.cwd).toBe(home.folder);
    expect(stdout).toContain("node s.js");
    expect(stdout).not.toMatch(/hush-hush|quiet-now/);
  });

  test("comments and a symbolic link survive, and a taken name needs --force", async ({ home }) => {
    const link = home.file("link.json5");
    symlinkSync(save(home.config, COMMENTED), link);
    await home.run("add", "--no-probe", "--config", link, "new", "https://a.example");
    expect(text(home.config)).toContain('    new: {\n      url: "https://a.example",\n    },\n');
    expect((await home.run("add", "--no-probe", "new", "https://b.example")).code).toBe(1);
    await home.run("add", "--no-probe", "--force", "new", "https://b.example");
    expect(parsed(home.config).servers.new.url).toBe("https://b.example");
    expect(await home.run("remove", "neww")).toMatchObject({ code: 1, stderr: expect.stringContaining('mean "new"') });
    expect(await home.json("remove", "new")).toEqual({ removed: "new", config: home.config });
    expect([text(home.config), lstatSync(link).isSymbolicLink()]).toEqual([COMMENTED, true]);
  });

  test.for([
    ["does not parse", "{ servers: { old: {"],
    ["not UTF-8", Buffer.from('{ servers: { old: { command: "caf\xe9" } } }', "latin1")],
    ["expected an object", "{ servers: [] }"],
  ])("a file is left alone with the error %j", async ([cause, content], { home }) => {
    const before = text(save(home.config, content));
    for (const words of [
      ["add", "--no-probe", "https://a.example"],
      ["remove", "old"],
    ]) {
      expect(await home.run(...words)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    }
    expect(text(home.config)).toBe(before);
  });

  test("a server in the plugin's block is not touched", async ({ home }) => {
    save(home.hostConfig, { plugins: { entries: { clawspan: { config: { servers: { s: { command: "x" } } } } } } });
    expect((await home.run("remove", "s")).stderr).toContain("plugins.entries.clawspan.config.servers.s");
    expect((await home.run("add", "--no-probe", "--force", "s", "https://a.example")).code).toBe(1);
  });

  test("commands that run at once lose nothing", async ({ home }) => {
    const names = ["a", "b", "c", "d", "e"];
    save(home.config, { mcpServers: { z: { command: "z" } } });
    await Promise.all(names.map((name) => home.run("add", "--no-probe", name, "https://a.example")));
    expect(Object.keys(parsed(home.config).mcpServers).sort()).toEqual([...names, "z"]);
  });
});
