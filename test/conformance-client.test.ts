import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { httpServer, LOOPBACK_ONLY, ROOT, run, until } from "./support/basics.ts";
import { signIn } from "./support/sign-in.ts";
import { test } from "./support/test.ts";

const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance");
const CLIENT = join(ROOT, "test/support/conformance-client.js");
/** Extensions that the suite does not require, and that we have. */
const ALSO = ["auth/client-credentials-jwt", "auth/client-credentials-basic"];

function entryFor({ url, scenario, context }) {
  const { client_id: clientId, client_secret: clientSecret, private_key_pem: privateKey } = context;
  const oauth = {
    clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
    redirectUrl: "http://127.0.0.1:0/callback",
  };
  return {
    url,
    connectTimeoutMs: 120_000,
    ...(scenario.startsWith("auth/") && { oauth, auth: { clientId, clientSecret, privateKey } }),
  };
}

function argumentsFor({ inputSchema: { properties = {} } }) {
  const samples = { number: 2, integer: 2, string: "text", boolean: true };
  return Object.fromEntries(Object.entries(properties).map(([name, { type }]) => [name, samples[type]]));
}

/** What a user does: they use all that the server has, and sign in when they are told to. */
async function play(home, hub, name, { context }) {
  const client = await until(() =>
    hub
      .connect({
        path: `/${name}`,
        capabilities: { elicitation: { form: {} } },
        handlers: { "elicitation/create": () => ({ action: "accept", content: {} }) },
      })
      .catch(() => undefined),
  );
  let signIns = 0;
  const { tools } = await until(async () => {
    const listed = await client.listTools(undefined, { cacheMode: "bypass" });
    return (listed.tools.length > 0 || (await home.status(name)).state !== "starting") && listed;
  });
  const use = async (tools) => {
    for (const call of context.toolCalls ?? tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool) }))) {
      const result = await client.callTool(call).catch((error) => error.message);
      if (!/clawspan auth/.test(JSON.stringify(result)) || ++signIns > 3) continue;
      const { code, stderr } = await signIn(home, name);
      if (code === 0 || /clawspan auth/.test(stderr))
        await use((await client.listTools(undefined, { cacheMode: "bypass" })).tools);
      return;
    }
  };
  await use(tools);
  const { prompts, resources } = client.getServerCapabilities();
  const ignore = () => {};
  for (const { name } of prompts ? (await client.listPrompts()).prompts : [])
    await client.getPrompt({ name }).catch(ignore);
  for (const { uri } of resources ? (await client.listResources()).resources : [])
    await client.readResource({ uri }).catch(ignore);
  await client.end();
}

test.for([
  ["2025-11-25", 18],
  ["2026-07-28", 32],
])("the conformance suite's client scenarios of %s", { timeout: 600_000 }, async ([revision, count], { home }) => {
  const listed = /^client:\n((?: +.*\n)+)/m.exec(readFileSync(join(SUITE, `requirements/${revision}.yaml`), "utf8"))[1];
  const required = [...listed.matchAll(/^ +- (\S+)/gm)].map((match) => match[1]);
  expect(required).toHaveLength(count);
  const wanted = [...required, ...ALSO];

  const hub = await home.configure({}).serve();
  // The suite starts every scenario at once. They take turns, so that the one that times a reconnection is not disturbed.
  let turn = Promise.resolve();
  const driver = home.keep(
    await httpServer(async (request, response) => {
      const job = await json(request);
      if (!wanted.includes(job.scenario)) return void response.end();
      const name = job.scenario.replace("auth/", "");
      turn = turn
        .then(() => play(home.configure({ [name]: entryFor(job) }), hub, name, job))
        .then(
          () => response.end(),
          (error) => response.writeHead(500).end(error.stack),
        );
    }),
  );
  const results = home.file("results");
  const command = `${process.execPath} ${CLIENT} ${driver.origin}`;
  const options = ["--command", command, "--requirements", revision, "--timeout", "550000", "-o", results];
  const env = {
    PATH: process.env.PATH,
    NODE_OPTIONS: `${LOOPBACK_ONLY} --import=${new URL("support/listen-at-once.js", import.meta.url)}`,
  };
  const { code, stdout } = await run(process.execPath, [join(SUITE, "dist/index.js"), "client", ...options], { env });

  const files = readdirSync(results, { recursive: true }).filter((file) => file.endsWith("checks.json"));
  const faults = wanted.flatMap((scenario) => {
    const file = files.find((each) => each.replace(/-\d{4}-\d\d-\d\dT.*/, "") === scenario);
    if (!file) return `${scenario}: did not run`;
    const checks = JSON.parse(readFileSync(join(results, file), "utf8"));
    const failed = checks.filter(({ status }) => status === "FAILURE" || status === "WARNING");
    if (!checks.some(({ status }) => status === "SUCCESS")) return `${scenario}: no check passed`;
    return failed.map(({ id, errorMessage, description }) => `${scenario} ${id}: ${errorMessage ?? description}`);
  });
  expect(faults, hub.stderr).toEqual([]);
  expect(code, stdout).toBe(0);
});
