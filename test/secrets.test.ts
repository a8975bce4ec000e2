import { describe, expect, it } from "vitest";
import { secretsOf } from "../src/config/entry-secrets.ts";
import { serverSchema } from "../src/config/schema.ts";
import { preload, textOf } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, talkative, test } from "./support/test.ts";

const KEY = "k3y9Zq7Lm2Xw8Rt5Vb1N";
const UUID = "123e4567-e89b-12d3-a456-426614174000";
const AWS_KEY = "/JalrXUtnFEMI/K7MDENG/bPxRfiCY3XAMPLEKEY";
const secretsIn = (entry, used = {}) =>
  secretsOf(
    serverSchema.parse(entry),
    {},
    {
      used: new Map(Object.entries(used).map(([name, value]) => [value, name])),
      resolved: new Set(),
      stored: new Set(),
    },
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
    [withEnv({ DB_PASSWORD: "/Hunter2pass" }), "/Hunter2pass"],
    [withEnv({ DB: "postgres://app@srv:Hunter2pass@db/app" }), "Hunter2pass"],
    [withEnv({ DB: "postgres://app:Hunter2/pass@db/app" }), "Hunter2/pass"],
    [withEnv({ X: "app:Hunter2pass@tcp(db:3306)/app" }), "Hunter2pass"],
    [withEnv({ DBPASS: "Hunter2pass" }), "Hunter2pass"],
    [withEnv({ MDB: "mongodb://app:Hunter2pass@a:10255/?ssl=true&appName=@app@" }), "Hunter2pass"],
    [withEnv({ DBS: "postgres://app:Hunter2pass@a/app,postgres://ro:Other3pass@b/app" }), "Hunter2pass"],
    [withEnv({ DBS: "postgres://app:Hunter2pass@a/app,postgres://ro:Other3pass@b/app" }), "Other3pass"],
    [withEnv({ NEO4J_AUTH: "neo4j/letmein" }), "letmein"],
    [withEnv({ ORACLE_CONNECTION_STRING: "scott/letmein@db:1521/orcl" }), "letmein"],
    [withArgs("scott/Hunter2pass@db"), "Hunter2pass"],
    [withEnv({ CONN: "Server=db;Password={Hunter2;pass};" }), "Hunter2;pass"],
    [withEnv({ CONN: "Server=db;Password=Hunt&er 2pass;" }), "Hunt&er 2pass"],
    [{ url: "https://example.com", headers: { "X-Custom": "Hunter2pass" } }, "Hunter2pass"],
  ])("are found in %j", (entry, secret) => {
    expect(secretsIn(entry).redact(`It was ${secret}.`)).toMatch(/^It was \[[\w-]+\]\.$/);
  });

  it.each([
    [withEnv({ AUTH_HEADER: `Bearer ${KEY}` }), KEY],
    [withEnv({ X: `Basic ${btoa(`me:${KEY}`)}` }), KEY],
    [withEnv({ VAULT_SECRET_ID: UUID }), UUID],
    [withEnv({ AWS_SECRET_ACCESS_KEY: AWS_KEY }), AWS_KEY],
    [withEnv({ MNEMONIC: "abandon ability able about" }), "abandon ability able about"],
    [withArgs("-c", `srv --api-key ${KEY}`), KEY],
    [withArgs("-c", `srv -H 'Authorization: ApiKey ${KEY}'`), KEY],
    ...["ApiKey", "Key", "SSWS", "Sentry-Bearer"].flatMap((scheme) => [
      [withArgs("--header", `Authorization: ${scheme} ${KEY}`), KEY],
      [{ url: "https://example.com", headers: { Authorization: `${scheme} ${KEY}` } }, KEY],
    ]),
  ])("are certain in %j", (entry, secret) => {
    expect(secretsIn(entry).redactResult(secret)).toMatch(/^\[[\w-]+\]$/);
  });

  it.each([{ url: "https://example.com?t=a+b/c+d" }, { url: "https://example.com", headers: { Via: "me a+b/c+d" } }])(
    "may be a variable that is filled into %j",
    (entry) => expect(secretsIn(entry, { MINE: "a+b/c+d" }).redact("a+b/c+d")).toBe("[MINE]"),
  );

  // If the time were not linear, these would never end.
  it.each(["key=@", "key={", "a=", "://a:", "a:@", "--key ", "Bearer ", "sk-", "A", "a/", " ", "x-"])(
    "are found after a long run of %j",
    (piece) => {
      const secrets = secretsIn(withEnv({ X: `${piece.repeat(100_000)} postgres://app:Hunter2pass@db` }));
      expect(secrets.redact("Hunter2pass")).toBe("[password]");
    },
  );

  it.each([
    [["--no-auth", "production.sqlite3.db"], "production.sqlite3.db"],
    [["--no-auth", "production"], "production"],
    [["run", "ghcr.io/acme/mcp-auth:latest"], "latest"],
    [["-y", "@acme/server2go@1.2.3"], "server2go"],
    [["http://localhost:3000/users/me@example.com"], "3000/users/me"],
    [["--header", "Authorization:${AUTH_HEADER}"], "${AUTH_HEADER}"],
  ])("are not in the arguments %j", (args, value) => {
    expect(secretsIn(withArgs(...args)).redact(value)).toBe(value);
  });

  it.each([
    ["FIGMA_FILE_KEY", "aB3dE5fG7hI9jK1lM3nO5p"],
    ["JWT_ISSUER", "https://login.example.com"],
    ["GOOGLE_APPLICATION_CREDENTIALS", "service-account.json"],
    ["AUTH_SERVER", "https://login.example.com"],
    ["AUTH_AUDIENCE", "orders-api"],
    ["S3_KEY", "reports/2024/summary.csv"],
    ["KEY_VAULT", "contoso-production-kv"],
    ["SONAR_ORG_KEY", "my-organization-name"],
    ["DB_NAME", "hf_datasets_catalog_2024"],
    ["MONGO_AUTH_DB", "customers"],
    ["SESSION_TIMEOUT_MS", "300000"],
    ["SSH_KEY", "id_ed25519_deploy"],
    ["PLAN", "Basic subscription"],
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

  // Upper-case words with a value are variables, and the others are arguments.
  it.each([
    "GITHUB_PERSONAL_ACCESS_TOKEN=<key> run -i --rm -e GITHUB_PERSONAL_ACCESS_TOKEN ghcr.io/github/github-mcp-server",
    "SLACK_BOT_TOKEN=<key> SLACK_TEAM_ID=T01234567 -y @modelcontextprotocol/server-slack",
    "JIRA_API_TOKEN=<key> JIRA_URL=https://acme.atlassian.net JIRA_USERNAME=me@acme.com JIRA_PERSONAL_TOKEN_COMMAND=get-token",
    "SENTRY_AUTH_TOKEN=<key> -y @sentry/mcp-server@latest --transport stdio",
    "SUPABASE_ACCESS_TOKEN=<key> @supabase/mcp-server-supabase@latest --read-only --project-ref=abcdefghijklmnopqrst",
    "GRAFANA_API_KEY=<key> GRAFANA_URL=http://localhost:3000",
    "postgresql://app:<key>@localhost/orders @modelcontextprotocol/server-postgres",
    "MYSQL_PASSWORD=<key> MYSQL_HOST=localhost MYSQL_USER=reader MYSQL_DATABASE=orders",
    "MDB_MCP_CONNECTION_STRING=mongodb://admin:<key>@db:27017/orders?authSource=admin mongodb-mcp-server",
    "REDIS_PWD=<key> --from git+https://github.com/redis/mcp-redis.git redis-mcp-server --url redis://redis:6379/0",
    "CLICKHOUSE_PASSWORD=<key> CLICKHOUSE_USER=default --with mcp-clickhouse --python 3.10",
    "--api-key=<key> -y @stripe/mcp --tools=customers.create,customers.read",
    "NOTION_TOKEN=<key> -y @notionhq/notion-mcp-server",
    "FIRECRAWL_API_KEY=<key> FIRECRAWL_RETRY_MAX_DELAY=300000 firecrawl-mcp",
    "CONTEXT7_API_KEY=<key> -y @upstash/context7-mcp@latest",
    "BRAVE_API_KEY=<key> -y @brave/brave-search-mcp-server",
    "N8N_API_KEY=<key> N8N_API_URL=https://n8n.acme.com n8n-mcp",
    "DISCORD_BOT_TOKEN_WORK=<key> DISCORD_GUILD_ID=1234567890123456789",
    "AWS_SESSION_TOKEN=<key> AWS_PROFILE=production AWS_REGION=us-east-1 awslabs.s3-tables-mcp-server@latest",
    "--figma-api-key=<key> -y figma-developer-mcp --stdio",
  ])("are all that is hidden of %s", (line) => {
    const filled = line.replace("<key>", KEY);
    const isVariable = (word) => /^[A-Z\d_]+=/.test(word);
    const { true: variables = [], false: args = [] } = Object.groupBy(filled.split(" "), isVariable);
    const secrets = secretsIn({
      ...withArgs(...args),
      env: Object.fromEntries(variables.map((each) => each.split(/=(.*)/))),
    });
    for (const text of [secrets.redact(filled), secrets.redactResult(filled)])
      expect(text.replace(/\[[\w-]+\]/, "<key>")).toBe(line);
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

  test("cannot hide one at the end of a long text", async ({ home, expect }) => {
    const client = await (await home.configure({ s: { ...local(home), env } }).serve()).connect();
    const long = 'A "line" with é.\n'.repeat(20_000);
    const echoed = [await client.text("s__echo", { text: long }), await client.text("s__echo", { text: long + KEY })];
    expect([echoed[0] === long, echoed[1] === `${long}[API_KEY]`]).toEqual([true, true]);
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
