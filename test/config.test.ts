import { describe, expect } from "vitest";
import { ConfigLoader } from "../src/config/loader.ts";
import { save } from "./support/basics.ts";
import { test } from "./support/test.ts";

const load = ({ config, hostConfig, dotenv, folder }) =>
  new ConfigLoader({ home: folder, config, hostConfig, dotenv }).load();
const entry = async (home, value) => (await load(home.configure({ s: value }))).entries[0];
const inBlock = (config) => ({ plugins: { entries: { clawspan: { config } } } });
const url = "https://example.com/mcp";

describe("options", () => {
  test("defaults", async ({ home }) => {
    const config = await load(home.configure({ far: { url }, near: { command: "x" } }));
    expect(config).toMatchObject({ toolDiscoveryInterval: 300_000, maxConcurrentServers: 20, debug: false });
    const common = { requestTimeoutMs: 30_000, sharing: "session" };
    expect(config.entries).toMatchObject([
      { prefix: "far", config: { ...common, connectTimeoutMs: 10_000, target: { transport: "detect" } } },
      { prefix: "near", config: { ...common, connectTimeoutMs: 60_000 } },
    ]);
  });

  test("an entry of OpenClaw's mcp.servers is taken as it stands", async ({ home }) => {
    const options = { toolFilter: { exclude: ["x"] }, supportsParallelToolCalls: true, codex: { agents: ["main"] } };
    const remote = { url, transport: "sse", sslVerify: false, clientCert: "/c", clientKey: "/k", auth: "oauth" };
    expect(await entry(home, { ...remote, oauth: { scope: "a" }, connectionTimeoutMs: 5, ...options })).toMatchObject({
      warnings: [],
      config: { ...options, connectTimeoutMs: 5, target: { transport: "sse", sslVerify: false, clientCert: "/c" } },
    });
    expect((await entry(home, { command: "x", workingDirectory: "/w" })).config.target.cwd).toBe("/w");
  });

  test("servers, mcpServers and mcp.servers all hold servers, and the plugin's block wins", async ({ home }) => {
    save(home.config, { servers: { a: { url } }, mcpServers: { b: { url } }, mcp: { servers: { c: { url } } } });
    save(home.hostConfig, inBlock({ servers: { a: { command: "block" } }, debug: true }));
    const { entries, debug } = await load(home);
    expect([entries.map(({ name }) => name), entries[0].config.target.command, debug]).toEqual([
      ["a", "b", "c"],
      "block",
      true,
    ]);
  });

  test("tools.deny in our own file counts, and only what stands beside it is called unknown", async ({ home }) => {
    expect(await load(home.configure({}, { tools: { deny: ["s__x"], allow: ["s__y"] } }))).toMatchObject({
      deny: ["s__x"],
      warnings: [expect.stringContaining("tools.allow: unknown option")],
    });
  });

  test("variables come from .env, and an escaped one stays text", async ({ home }) => {
    save(home.dotenv, '\uFEFF# note\r\nexport GRAFT_TOKEN="grft_1"\r\n');
    const headers = { Authorization: "Bearer ${GRAFT_TOKEN}", literal: "$${GRAFT_TOKEN}" };
    const { target } = (await entry(home, { url, headers })).config;
    expect(target.headers).toEqual({ authorization: "Bearer grft_1", literal: "${GRAFT_TOKEN}" });
  });

  const text = `// Mine\n{ servers: { "é": { url: '${url}', }, }, }\n`;
  test.for([
    ["a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le")],
  ])("a file with %s reads as a clean one", async ([, content], { home }) => {
    save(home.config, content);
    expect(await load(home)).toMatchObject({ errors: [], entries: [{ name: "é", config: { target: { url } } }] });
  });
});

describe("bad input", () => {
  test.for([
    [
      { url, apiKey: "${NO_SUCH_KEY}" },
      /servers\.s\.apiKey: the variable NO_SUCH_KEY is not set; run `clawspan secret set NO_SUCH_KEY`, or add NO_SUCH_KEY=… to .*\.env/,
    ],
    [{ url, apiKey: "${input:key}" }, /servers\.s\.apiKey: \$\{input:key\} is not a variable/],
    [{ url, sharing: "all" }, /servers\.s\.sharing: expected one of "session"/],
    [{ url, requestTimeoutMs: "5s" }, /servers\.s\.requestTimeoutMs: expected number/],
    [{ url: "example.com" }, /servers\.s\.url: expected an http/],
    [{ url, headers: { a: "x\ny" } }, /servers\.s\.headers\.a: holds a line break/],
    [{ command: "x", tools: ["echo"] }, /looks like a restriction/],
    [{ command: "x", denyTools: ["echo"] }, /looks like a restriction/],
    ...[
      ...[{ users: ["ada"] }, { agnets: ["work"] }, { allowFrom: [] }, { readOnly: true }, { ownerOnly: true }],
      ...[{ disabeld: true }, { active: false }, { requireApproval: true }, { root: "/srv" }, { auth: { scope: "r" } }],
    ].map((guess) => [{ url, ...guess }, /looks like a restriction/]),
    [{ command: "x", oauth: { identity: "per-requester" } }, /oauth\.identity: only a server that is signed in to/],
    [{ serverUrl: "http://127.0.0.1:9/" }, /nearest known one is "url"/],
    [{ url, agents: [] }, /servers\.s\.agents: name an agent/],
    [{ url, agents: ["*"] }, /expected an agent id/],
    [{ comand: "x" }, /needs a "command" or a "url".*nearest known one is "command"/],
    [{ url, toolFiltr: { exclude: ["x"] } }, /"toolFilter"\. The server is off/],
    ["x", /servers\.s: expected an object/],
  ])("%j disables that server alone, and names the file, the key and the fix", async ([bad, problem], { home }) => {
    const { entries } = await load(home.configure({ good: { url }, s: bad }));
    expect(entries[0].config).toBeDefined();
    expect([entries[1].config, entries[1].problem]).toEqual([undefined, expect.stringMatching(problem)]);
    expect(entries[1].problem).toContain(home.config);
  });

  test.for([
    { agents: ["work"] },
    { agents: { work: ["s"] } },
    { approval: "always" },
    { toolFilter: { exclude: ["x"] } },
    { tools: { allow: ["s__read"] } },
    { tools: { deny: { s__drop: true } } },
    { mcp: { excluded: ["s"] } },
    { enabled: false },
  ])("%j beside the servers turns them all off", async (guess, { home }) => {
    const { entries } = await load(home.configure({ s: { url } }, guess));
    expect(entries.map(({ config, problem }) => [config, problem])).toEqual([
      [undefined, expect.stringMatching(/config\.json: .*Every server is off/)],
    ]);
  });

  test("a guess in the plugin's block turns off the servers of our own file too", async ({ home }) => {
    save(home.hostConfig, { plugins: { entries: { clawspan: { config: { tools: { deny: ["s__drop"] } } } } } });
    const { entries } = await load(home.configure({ s: { url } }));
    expect(entries[0].problem).toContain("clawspan.config.tools: unknown option");
  });

  test("an unknown option that takes nothing away leaves the server on", async ({ home }) => {
    const harmless = { description: "d", autoApprove: ["a"], disabledTools: [], readOnly: false, tools: ["*"] };
    const { entries } = await load(home.configure({ s: { url, ...harmless } }, { inputs: [], comment: "c" }));
    expect(entries[0].config).toBeDefined();
  });

  test("values of an odd type cost only their own entry", async ({ home }) => {
    const odd = { toString: 1 };
    const config = await load(home.configure({ a: { transport: odd }, b: { url } }, { tools: { deny: [odd, "x"] } }));
    expect(config).toMatchObject({
      deny: ["x"],
      entries: [{ problem: expect.stringContaining("a.transport") }, { config: {} }],
    });
    expect((await load(home.configure({ $include: [odd] }))).errors).toEqual([
      expect.stringContaining("$include takes"),
    ]);
  });

  test("a no-break space in a header, and an empty file, are named", async ({ home }) => {
    const { problem } = await entry(home, { url, headers: { Authorization: "Bearer\u00a0key" } });
    expect(problem).toContain("headers.authorization: holds a no-break space");
    save(home.config, "\n");
    expect((await load(home)).errors).toEqual([expect.stringContaining("is empty")]);
  });

  test("an unknown option is named with the nearest known one", async ({ home }) => {
    const { warnings, entries } = await load(home.configure({ s: { url, requestTimeout: 5 } }, { debgu: true }));
    expect(warnings).toEqual([expect.stringMatching(/debgu.*"debug"/), expect.stringMatching(/"requestTimeoutMs"/)]);
    expect(entries[0].config).toBeDefined();
  });

  test("a file that does not parse, or is missing, is exit code 2", async ({ home }) => {
    save(home.config, "{\n  servers: { a: }\n}");
    expect(await home.run("servers")).toMatchObject({ code: 2, stderr: expect.stringMatching(/does not parse.*2:17/) });
    expect(await home.run("servers", "--config", "nope.json")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("nope.json does not exist"),
    });
  });
});
