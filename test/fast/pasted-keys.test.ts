// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.

import { expect, test } from "vitest";
import { holdsKey } from "../../src/openclaw/chat/pasted-keys.ts";

const KEY = "k3y9Zq7Lm2Xw8Rt5Vb1N";
const UUID = "123e4567-e89b-12d3-a456-426614174000";
function holds(line) {
  const [command, ...words] = line.split(" ");
  return holdsKey(command, words.join(" "), command === "add" || command === "set");
}

test.for([
  "secret set NAME hunter",
  "secret set NAME=hunter",
  `secret set ${KEY}`,
  "secret NAME hunter22",
  "secret set AKIAIOSFODNN7EXAMPL3",
  `add x --env FOO=sk-${KEY} -- npx foo`,
  "add x —env API_KEY=hunter — npx foo",
  "add npx foo --password hunter",
  "add npx foo postgres://app:hunter@db/app",
  "add https://a.test/mcp?token=hunter",
  `add https://a.test/s/${KEY}/mcp`,
  'add https://a.test --header "X-Api-Key: hunter"',
  "add https://a.test --header Authorization: Bearer hunter",
  'add {"command":"npx","env":{"API_TOKEN":"hunter"}}',
  "add {“command”: “npx”, “args”: [“--token”, “hunter”]",
  "add {url:'https://a.test',auth:{clientId:'me',clientSecret:'hunter'}}",
  "add x --set apiKey=hunter",
  "set x apiKey=hunter",
  `set x apiKey ${KEY}`,
  `set SEARCH_KEY ${KEY}`,
  "set x apikey=“hunter two”",
  "set x apiKey= hunter22",
  "set x env.TOKEN=hunter",
  `set x headers.Authorization="Bearer ${KEY}"`,
  "set x auth.clientSecret=hunter",
  "set x args+=--token args+=hunter",
  "set x args=--token,hunter",
  `answer k7m2xq4 key=${KEY}`,
  `search ghp_${KEY}`,
  `auth wiki sk-${KEY}`,
])("a key is seen in: %s", (line) => {
  expect(holds(line)).toBe(true);
});

test.for([
  "secret set SEARCH_KEY",
  "secret Set search_key",
  "secret set POSTGRES_K3Y9ZQ7L_PASSWORD",
  "secret remove S3_KEY_2",
  "secret list",
  "add x --env API_KEY=${SEARCH_KEY} --env MAX_TOKENS=4000 -- npx -y @scope/mcp-auth@1.2.3 --auth oauth",
  'add https://a.test/mcp?key=${KEY} --header "Authorization: Bearer ${TOKEN}"',
  "add docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server:latest",
  "add npx foo postgres://app:${PASSWORD}@db/app --key-file /etc/a/key.pem",
  'add {"command":"npx","env":{"API_KEY":"<YOUR KEY>","TOKEN":"your-token-here","SECRET":"${A}","PASSWORD":""}}',
  'add {"url":"https://a.test","apiKey":{"source":"store","provider":"default","id":"search"}}',
  'add {"mcpServers": {"secrets": {"command": "npx", "args": ["-y", "foo"]}, "api-key": {"url": "https://a.test"}}}',
  "add io.github.someone/secrets-manager --set env.TOKEN=${TOKEN}",
  "set x apiKey={source:store,id:SEARCH}",
  "set x apiKey= requestTimeoutMs=5000",
  "set x apiKey=${SEARCH_KEY:-none} env.TOKEN=“${MCP_X_TOKEN_2}”",
  "set x approval.get_token=deny approval.rotate_key=allow toolFilter.exclude+=get_secret",
  'set x auth={"grant":"device_code","clientId":"me"}',
  `set x env.PAGE=${UUID} env.PROJECT_KEY=OPS env.USE_TOKEN=1 clientKey=~/client.key`,
  "answer k7m2xq4 key=OPS-12 name=hunter2",
  "find password manager token: refresh",
  `auth wiki http://127.0.0.1/callback?code=eyJ${KEY}&session_state=${UUID}`,
])("no key is seen in: %s", (line) => {
  expect(holds(line)).toBe(false);
});
