import { expect, test } from "vitest";
import { inFormFor, setCommand, withServerName } from "../../src/advice.ts";
import { assign } from "../../src/config/assignments.ts";
import { wordsIn } from "../../src/words.ts";

test.each([
  [{}, "requestTimeoutMs=120000", { requestTimeoutMs: 120000 }],
  [{}, "enabled=False", { enabled: false }],
  [{}, "toolPrefix=2024", { toolPrefix: "2024" }],
  [{}, "env.PORT=08080", { env: { PORT: "08080" } }],
  [{}, "env.a.b=true", { env: { "a.b": "true" } }],
  [{}, "headers.X-Key=a=b", { headers: { "X-Key": "a=b" } }],
  [{}, "roots=/a, /b", { roots: ["/a", "/b"] }],
  [{}, "args=8080", { args: ["8080"] }],
  [{}, 'args=["--only","a,b"]', { args: ["--only", "a,b"] }],
  [{}, "auth.resource=false", { auth: { resource: false } }],
  [{}, "auth.authorizationServerUrl=${ISSUER}", { auth: { authorizationServerUrl: "${ISSUER}" } }],
  [{ auth: "oauth" }, "auth.clientId=123", { auth: { clientId: "123" } }],
  [{ sandbox: true }, "sandbox.read+=/a,b", { sandbox: { read: ["/a,b"] } }],
  [{ sandbox: { read: ["/a"] } }, "sandbox.read=", { sandbox: {} }],
  [{ sandbox: true }, "sandbox.read=", { sandbox: true }],
  [{ args: ["-v"] }, "args+=-v", { args: ["-v", "-v"] }],
  [{ toolFilter: { exclude: ["a", "b"] } }, "toolFilter.exclude-=a", { toolFilter: { exclude: ["b"] } }],
  [{ args: ["-y", "a@1", "b"] }, "args.1=a@2", { args: ["-y", "a@2", "b"] }],
  [{ toolFilter: { exclude: ["a"] } }, "toolFilter.exclude+=a,b,c", { toolFilter: { exclude: ["a", "b", "c"] } }],
  [{}, 'toolFilter.exclude+=["a"]', { toolFilter: { exclude: ["a"] } }],
  [{ agents: ["a", "b", "c"] }, "agents-=a,c", { agents: ["b"] }],
  [{}, "args+=—isolated", { args: ["--isolated"] }],
  [{}, 'args=["—port","1","a — b"]', { args: ["--port", "1", "a — b"] }],
  [{ command: "a", apiKey: "b" }, "apiKey=", { command: "a" }],
  [{ args: ["a", "b"] }, "args.0=", { args: ["b"] }],
  [{ disabled: true }, "enabled=true", { enabled: true }],
  [{ connectionTimeoutMs: 5 }, "connectTimeoutMs=", {}],
  [{ typo: 1, sharing: "wrong" }, "typo=", { sharing: "wrong" }],
  [{ sharing: "wrong" }, "enabled=false", { sharing: "wrong", enabled: false }],
])("%j with %s is %j", (before, word, after) => {
  expect(assign(before, [word])).toEqual(after);
});

test.each([
  [{}, "requestTimeoutMs=1,5", /requestTimeoutMs: expected number/],
  [{}, "requestTimeoutMs=-5", /requestTimeoutMs: Too small/],
  [{}, "requestTimeout=5", /nearest known one is "requestTimeoutMs"/],
  [{}, "requestTimeout=", /nearest known one is "requestTimeoutMs"/],
  [{}, "sharing=all", /sharing: expected one of/],
  [{}, 'args=["a"', /args: expected array/],
  [{}, "__proto__.enabled=false", /unknown option/],
  [{}, "sk-secret", /^Expected key=value/],
  [{ approval: "always" }, "approval.read=allow", /Set all of approval/],
  [{ args: ["a"] }, "args.1=x", /has 1 item, counted from 0/],
  [{ sandbox: { network: ["a.b"] } }, "sandbox.network.0=localhost", /needs a port/],
  [{ toolFilter: { include: ["a"] } }, "toolFilter.include-=a", /hides no tool/],
  [{ toolFilter: { include: ["a"] } }, "toolFilter.include.0=", /hides no tool/],
  [{ command: "a" }, "apiKey=${KEY}", /no effect .* env\.NAME=/],
  [{ command: "a" }, "url=https://a.test", /no effect .* command=/],
  [{ url: "https://a.test" }, "env.KEY=${KEY}", /no effect .* apiKey/],
  [{}, "auth.clientId=…", /in the place of "…"/],
  [{ args: [] }, "args-=x", /does not have that/],
])("%j with %s is refused", (before, word, message) => {
  expect(() => assign(before, [word])).toThrow(message);
});

test("a local server becomes a remote one in one command", () => {
  expect(assign({ command: "a" }, ["url=https://a.test", "command="])).toEqual({ url: "https://a.test" });
});

test.for([
  ["use `clawspan set maxConcurrentServers=40`.", "use `maxConcurrentServers=40` in the Options of the hub."],
  ["it is not set; run `clawspan secret set A_KEY`, or", "it is not set; store A_KEY under Keys, or"],
  ["stored, until `clawspan secret remove A_KEY`.", "stored, until you remove A_KEY under Keys."],
  ["sign in: `clawspan auth mail`", "sign in: press Sign in on the card of mail"],
  ["To search the registry: `clawspan find psql`", "To search the registry: `psql` in the search field"],
  ["as a server: `clawspan add -- psql`", "as a server: `-- psql` in the field Server"],
])("the console names a place for %s", ([advice, place]) => {
  expect(inFormFor("console", advice)).toBe(place);
});

test("advice takes its reader's form, and a server's text stays text in it", () => {
  const advice = withServerName(setCommand({ "sandbox.read+": "/my files" }), "my server");
  expect(wordsIn(inFormFor("chat", advice).slice(1, -1))).toEqual([
    "/clawspan",
    "set",
    "my server",
    "sandbox.read+=/my files",
  ]);
  expect(inFormFor("console", advice)).toBe('`sandbox.read+="/my files"` in the Options of "my server"');
  for (const value of ["$(id)", 'a" command="b', "a`b", "a\nb", "a” b"])
    expect(setCommand({ url: value }, "a")).toBe("`clawspan set a url=…`");
});
