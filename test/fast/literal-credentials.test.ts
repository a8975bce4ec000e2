// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.

import { expect, test } from "vitest";
import { withReferences } from "../../src/config/literal-credentials.ts";
import { expand } from "../../src/config/variables.ts";

const KEY = "k3y9Zq7Lm2Xw8Rt5Vb1N";
const PEM = `-----BEGIN PRIVATE KEY-----\n${KEY}\n${KEY}\n-----END PRIVATE KEY-----`;
const env = (env) => ({ command: "x", env });
const args = (...args) => ({ command: "x", args });
const remote = (more) => ({ url: "https://a.test/mcp", ...more });

function moved(entry) {
  const names = new Map();
  const result = withReferences(entry, ({ value }) => names.getOrInsert(value, `S${names.size}`));
  return { result, values: new Map(names.entries().map(([value, name]) => [name, value])) };
}

test.for([
  [env({ API_KEY: KEY, REGION: "eu", COPY: KEY }), env({ API_KEY: "${S0}", REGION: "eu", COPY: "${S0}" })],
  [env({ A: "postgres://postgres:postgres@db/postgres" }), env({ A: "postgres://postgres:${S0}@db/postgres" })],
  [env({ A: "mongodb://app:p%40ss$&@db/app" }), env({ A: "mongodb://app:${S0}@db/app" })],
  [
    env({ H: `{"Authorization": "Bearer ${KEY}", "V": "1"}` }),
    env({ H: '{"Authorization": "Bearer ${S0}", "V": "1"}' }),
  ],
  [env({ PRIVATE_KEY: PEM }), env({ PRIVATE_KEY: "${S0}" })],
  [args("--password", "app", "--user", "app"), args("--password", "${S0}", "--user", "app")],
  [args(`--api-key=${KEY}`, "-e", "TOKEN=abc"), args("--api-key=${S0}", "-e", "TOKEN=${S1}")],
  [args("--header", `Authorization: Bearer ${KEY}`), args("--header", "Authorization: Bearer ${S0}")],
  [remote({ apiKey: "short" }), remote({ apiKey: "${S0}" })],
  [
    remote({ headers: { Authorization: `Basic ${btoa("u:a")}` } }),
    remote({ headers: { Authorization: "Basic ${S0}" } }),
  ],
  [
    remote({ auth: { clientId: "me", clientSecret: KEY } }),
    remote({ auth: { clientId: "me", clientSecret: "${S0}" } }),
  ],
  [{ url: `https://u:pw@a.test/?id=\${ID}&api_key=${KEY}` }, { url: "https://u:${S0}@a.test/?id=${ID}&api_key=${S1}" }],
  [{ url: `https://a.test/s/${KEY}/mcp` }, { url: "https://a.test/s/${S0}/mcp" }],
])("a credential makes way for a reference, and the entry reads the same: %j", async ([entry, expected]) => {
  const { result, values } = moved(entry);
  expect(result).toEqual(expected);
  const read = async (each) =>
    (await expand(each, { get: (name) => values.get(name) ?? "1", isStored: () => true })).expanded;
  expect(await read(result)).toEqual(await read(entry));
});

test.for([
  env({ API_KEY: "${MINE}", TOKEN: "${MINE:-none}", SECRET: "$${LATER}", PASSWORD: "" }),
  env({ API_KEY: "<YOUR_KEY>", TOKEN: "your-token-here", SECRET: "sk-...", KEY_FILE: "/etc/a/key.pem" }),
  env({ PAGE: "123e4567-e89b-12d3-a456-426614174000", TOKEN: { source: "store", id: KEY } }),
  args("-c", "run --token $TOKEN postgres://u:$PASS@db/app"),
  remote({ apiKey: { source: "store", id: "KEY" }, headers: { Authorization: "Bearer ${MINE}", "X-Team": "blue" } }),
])("what is no credential stays: %j", (entry) => {
  expect(moved(entry).result).toEqual(entry);
});
