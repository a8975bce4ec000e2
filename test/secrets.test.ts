import { describe, expect, it } from "vitest";
import { secretsOf } from "../src/config/entry-secrets.ts";
import { serverSchema } from "../src/config/schema.ts";
import { preload, textOf } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, talkative, test } from "./support/test.ts";

const KEY = "k3y9Zq7Lm2Xw8Rt5Vb1N";
const secretsIn = (entry, used = {}) =>
  secretsOf(
    serverSchema.parse(entry),
    {},
    new Map(Object.entries(used).map(([name, value]) => [value, name])),
    new Set(),
  );
const withEnv = (env) => ({ command: "x", env });
const withArgs = (...args) => ({ command: "x", args });

describe("an entry's credentials", () => {
  it.each([
    [withEnv({ DATABASE_URL: "postgres://app:Hunter2pass@db/app" }), "Hunter2pass"],
    [withEnv({ MONGO_URI: "mongodb://app:p%40ss%2Fword@a,b/app" }), "p@ss/word"],
    [withEnv({ REDIS_URL: "redis://:with@sign@cache:6379" }), "with@sign"],
    [withEnv({ CONNECTION_STRING: "Server=db;User Id=app;Password=Hunter2@pass;" }), "Hunter2@pass"],
    [withEnv({ DSN: "host=db user=app password=Hunter2pass" }), "Hunter2pass"],
    [withEnv({ PGPASSWORD: "letmein" }), "letmein"],
    [withEnv({ AWS_SECRET_ACCESS_KEY: `/${KEY}/${KEY}` }), `/${KEY}/${KEY}`],
    [withEnv({ OPENAPI_MCP_HEADERS: '{"Authorization": "Bearer abcdefgh", "Version": "1"}' }), "abcdefgh"],
    [withEnv({ NOTION: KEY }), KEY],
    [withEnv({ SLACK_WEBHOOK_URL: `https://hooks.example.com/services/T1/${KEY}` }), KEY],
    [withEnv({ SENTRY_DSN: `https://${KEY}@o1.example.com/2` }), KEY],
    [withArgs("postgresql://app:Hunter2pass@db/app"), "Hunter2pass"],
    [withArgs("--api-key", "abcdefgh"), "abcdefgh"],
    [withArgs("--access-token=abcdefgh"), "abcdefgh"],
    [withArgs("run", "-e", "GITHUB_PAT=abcdefgh"), "abcdefgh"],
    [withArgs("--header", "Authorization: Bearer abcdefgh"), "abcdefgh"],
    [withArgs("ghp_0123456789abcdefghij"), "ghp_0123456789abcdefghij"],
    [{ url: "https://example.com/mcp?tavilyApiKey=abcdefgh&profile=x" }, "abcdefgh"],
    [{ url: `https://example.com/s/${KEY}/mcp` }, KEY],
    [{ url: "https://example.com", headers: { "X-Api-Key": "abcdefgh" } }, "abcdefgh"],
    [{ url: "https://example.com", headers: { Authorization: `Basic ${btoa("me:letmein")}` } }, "letmein"],
    [{ url: "https://example.com", apiKey: "abcdefgh" }, "abcdefgh"],
  ])("are found in %j", (entry, secret) => {
    expect(secretsIn(entry).redact(`It was ${secret}.`)).toMatch(/^It was \[[\w-]+\]\.$/);
  });

  it.each([
    ["DB_NAME", "orders"],
    ["DATA_DIR", "/srv/not-there-yet"],
    ["ENVIRONMENT", "production"],
    ["BASE_URL", "https://api.example.com/v2/organizations"],
    ["TOKEN_URL", "https://login.example.com/token"],
    ["GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/account.json"],
    ["JIRA_PROJECT_KEY", "PLATFORM"],
    ["MAX_TOKENS", "100000"],
    ["AUTH_MODE", "password"],
    ["TEAM_ID", "123e4567-e89b-12d3-a456-426614174000"],
    ["DEPLOYMENT", "claude-sonnet-4-5-20250929"],
    ["KEYBOARD", "dvorak-programmer"],
  ])("do not include %s=%s", (name, value) => {
    const entries = [
      withEnv({ [name]: value }),
      withArgs(`--${name}`, value),
      { url: "https://example.com", headers: { [name]: value } },
    ];
    for (const entry of entries)
      expect(secretsIn(entry, { [name]: value }).redact(`${value}_2024`)).toBe(`${value}_2024`);
  });

  it("are replaced in a success only if they are long and certain", () => {
    const commit = "3f786850e387550fdab836ed7e6dc881de23001b";
    const secrets = secretsIn(withEnv({ PGPASSWORD: "postgres", API_KEY: KEY, PIN_TO: commit }));
    const result = { rows: ["postgres", commit] };
    expect(secrets.redactResult(result)).toBe(result);
    expect(secrets.redactResult({ [KEY]: [`a ${KEY}`] })).toEqual({ "[API_KEY]": ["a [API_KEY]"] });
    expect(secrets.redactAll(result)).toEqual({ rows: ["[PGPASSWORD]", "[PIN_TO]"] });
  });
});

describe.concurrent("a server that quotes its credentials", () => {
  const env = { API_KEY: KEY, DATABASE_URL: "postgres://app:Hunter2pass@db/app", DB_NAME: "orders" };
  const words = `${KEY} Hunter2pass orders_2024`;
  const redacted = "[API_KEY] [password] orders_2024";

  test.for(["2025-11-25", MODERN])("in %s reaches nobody with them", async (version, { home, expect }) => {
    const tools = [{ name: "told", description: `Uses ${KEY}.` }];
    const hub = await home.configure({ s: { ...talkative(home, { version, tools }), env } }).serve();
    const heard = [];
    const answer = ({ params }) => heard.push(params.message) && { action: "decline" };
    const client = await hub.connect({ capabilities: { elicitation: {} }, handlers: { "elicitation/create": answer } });
    const content = [{ type: "text", text: words }];
    expect(await client.text("s__reply", { result: { content, isError: true } })).toBe(redacted);
    expect(await client.text("s__reply", { result: { content } })).toBe("[API_KEY] Hunter2pass orders_2024");
    const error = { code: 1, message: words, data: { [words]: 1 } };
    await expect(client.call("s__reply", { error })).rejects.toMatchObject({ data: { [redacted]: 1 } });
    const onprogress = ({ message }) => heard.push(message);
    await client.call("s__ticket", { ticket: words, record: home.file("ran"), ms: 50, asks: true }, { onprogress });
    expect(heard).toEqual([`[s] ${redacted}`, redacted]);
    expect(await client.text("s__crash", { words })).toContain(redacted);
    const rest = JSON.stringify([await client.listTools(), client.heard, await home.run("logs"), hub.stderr]);
    expect(rest).toContain("Uses [API_KEY].");
    expect(rest).not.toMatch(new RegExp(`${KEY}|Hunter2pass`));
  });

  test("cannot hide one in the first of two members with one key", async ({ home, expect }) => {
    const { command, args } = local(home);
    const hub = await home
      .configure({ s: { command, args: [preload("raw-preload"), ...args], env } })
      .serve({ args: ["--no-auth"] });
    const block = `{"type":"text","text":"${KEY.replace("k", "\\u006b")}","text":"${"x".repeat(5000)}"}`;
    const line = `{"jsonrpc":"2.0","id":ID,"result":{"content":[${block}]}}`;
    const post = (body, headers) =>
      fetch(hub.url, {
        method: "POST",
        headers: { "content-type": "application/json", ...headers },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...body }),
      });
    const session = (await post({ method: "initialize", params: {} })).headers.get("mcp-session-id");
    const reply = await post(
      { method: "tools/call", params: { name: "s__raw", arguments: { line } } },
      { "mcp-session-id": session },
    );
    const text = await reply.text();
    expect([text.includes(KEY.slice(1)), textOf(JSON.parse(text).result).length]).toEqual([false, 5000]);
  });
});
