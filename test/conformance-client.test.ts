import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import * as z from "zod";
import { httpServer, LOOPBACK_ONLY, ROOT, run, until } from "./support/basics.ts";
import { faultsIn, namesIn, requiredBy, SUITE } from "./support/conformance.ts";
import { signIn } from "./support/sign-in.ts";
import { test } from "./support/test.ts";

const CLIENT = join(ROOT, "test/support/conformance-client.js");
const ENV = {
  PATH: process.env.PATH,
  NODE_OPTIONS: `${LOOPBACK_ONLY} --import=${new URL("support/listen-at-once.js", import.meta.url)}`,
};
const suite = (...args) => run(process.execPath, [join(SUITE, "dist/index.js"), ...args], { env: ENV });

/** The scenarios that cannot pass, each with its reason. One that starts to pass fails the test, until it is taken out. */
const CANNOT_PASS = {};

function entryFor({ url, scenario, context }) {
  const auth = {
    clientId: context.client_id,
    clientSecret: context.client_secret,
    privateKey: context.private_key_pem,
    assertion: context.valid_jwt,
    identityProvider: context.idp_issuer && {
      url: context.idp_issuer,
      clientId: context.idp_client_id,
      idToken: context.idp_id_token,
    },
  };
  const oauth = {
    clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
    redirectUrl: "http://127.0.0.1:0/callback",
  };
  return { url, connectTimeoutMs: 120_000, ...(scenario.startsWith("auth/") && { oauth, auth }) };
}

/** One scenario asks to be sent back, as `schema`, the schema that was listed for its other tool. */
function argumentsFor(tool, tools) {
  const { properties = {} } = tool.inputSchema;
  const samples = { number: 2, integer: 2, string: "text", boolean: true };
  const sampleOf = (name, { type }) =>
    name === "schema" ? tools.find((other) => other !== tool).inputSchema : samples[type];
  return Object.fromEntries(Object.entries(properties).map(([name, rules]) => [name, sampleOf(name, rules)]));
}

/** A caller that checks nothing itself, so that it is the hub which must refuse a file that has been tampered with. */
async function useSkills(client, scenario) {
  const { skills } = await client.request({ method: "skills/list" }, z.looseObject({}));
  if (scenario.endsWith("no-prefetch")) return;
  const readAll = async () => {
    for (const { uri } of skills[0].resources) await client.readResource({ uri });
  };
  await expect(readAll()).rejects.toThrow("is not what its own list of skills says");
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
    const list = () => client.listTools(undefined, { cacheMode: "bypass" });
    const listed = await list();
    // It may have got its tools since.
    return listed.tools.length > 0 ? listed : (await home.status(name)).state !== "starting" && list();
  });
  if (name.startsWith("sep-2640")) return useSkills(client, name).finally(client.end);
  const use = async (tools) => {
    for (const call of context.toolCalls ??
      tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool, tools) }))) {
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

/** Plays the `wanted` scenarios among those that `selection` starts. Resolves to the faults that the suite found. */
async function conform(home, wanted, selection) {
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
  const options = ["--command", command, ...selection, "--timeout", "550000", "-o", results];
  const { code, stdout } = await suite("client", ...options);

  expect(faultsIn(results, wanted, CANNOT_PASS), hub.stderr).toEqual([]);
  return { code, stdout };
}

const REQUIRED = { "2025-11-25": 18, "2026-07-28": 32 };

test.for(Object.keys(REQUIRED))(
  "the conformance suite's client scenarios of %s",
  { timeout: 600_000 },
  async (revision, { home }) => {
    expect(requiredBy(revision, "client")).toHaveLength(REQUIRED[revision]);
    const { code, stdout } = await conform(home, requiredBy(revision, "client"), ["--requirements", revision]);
    expect(code, stdout).toBe(0);
  },
);

test("the conformance suite's client scenarios that no revision requires", { timeout: 600_000 }, async ({ home }) => {
  const all = namesIn((await suite("list", "--client")).stdout);
  const rest = [
    ...new Set(all).difference(new Set(Object.keys(REQUIRED).flatMap((revision) => requiredBy(revision, "client")))),
  ];
  expect(rest).toHaveLength(13);
  expect(rest).toEqual(expect.arrayContaining(Object.keys(CANNOT_PASS)));
  await conform(home, rest, ["--suite", "all"]);
});
