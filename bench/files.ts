import assert from "node:assert";
import { hash, randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { table } from "../src/commands/format.ts";
import { freePort, LOOPBACK_ONLY } from "../test/support/basics.ts";
import { Gateways } from "./gateways.ts";
import { median } from "./measure.ts";
import { rssMiB, Stage } from "./stage.ts";

const SERVER = join(import.meta.dirname, "files-server.js");
const PROBE = import.meta.resolve("./files-probe.ts");
const [SMALL, LARGE] = [1000, 50e6];
const BOUND_MB = (4 * LARGE) / 1e6;

const savedDigest = (result) =>
  hash("sha256", readFileSync(/\[File: (\S+) \(/.exec(result)?.[1] ?? assert.fail(result)));
const giving = (caption) => [(server, { uri }) => [`${server}__give`, { uri, caption }], savedDigest];

/** The agent's call, and the digest of what arrived, from the result that the model read. */
const WAYS = {
  "into a tool": [
    (server, { path }) => [`${server}__take`, { data: `clawspan-file:${path}` }],
    (result) => /\b[\da-f]{64}\b/.exec(result)?.[0] ?? assert.fail(result),
  ],
  "out, as a blob": giving("Here it is."),
  // One such character has V8 keep a whole text at two bytes a character.
  "out, beside an emoji": giving("Here it is ✅"),
  "out, twice in one result": [(server, { uri }) => [`${server}__repeat`, { uri }], savedDigest],
  "out, by resources_read": [(server, { uri }) => [`${server}__resources_read`, { uri }], savedDigest],
};

function randomFile(folder, size) {
  const [path, bytes] = [join(folder, `${size}.bin`), randomBytes(size)];
  mkdirSync(folder, { recursive: true });
  writeFileSync(path, bytes);
  return { path, uri: pathToFileURL(path).href, digest: hash("sha256", bytes) };
}

/** One turn, measured from the model's request for the call to its reading of the result. */
async function cross(gateway, probe, server, [callFor, digestIn], file) {
  const { pid } = gateway.child;
  let [before, start, sample] = [];
  const begin = async () => {
    // Garbage that the call's own collections free would otherwise hide what it adds.
    await probe("collect");
    await probe("longest");
    writeFileSync(`/proc/${pid}/clear_refs`, "5");
    [before, start] = [rssMiB(pid), performance.now()];
  };
  const end = async () => {
    const [ms, added] = [performance.now() - start, rssMiB(pid, "VmHWM") - before];
    sample = { ms, megabytes: (added * 2 ** 20) / 1e6, block: await probe("longest") };
  };
  const { results } = await gateway.turn("files", begin, callFor(server, file), end);
  assert.equal(digestIn(results[0]), file.digest, "The bytes differ.");
  return sample;
}

export async function files({ rounds = 3, only = "" }) {
  await using stage = new Stage();
  await using gateways = new Gateways();
  const [{ url }, port] = [await stage.listen((port) => [SERVER, port]), await freePort()];
  const apiKey = randomBytes(20).toString("hex");
  const servers = {
    stdio: { command: process.execPath, args: [SERVER], env: { API_KEY: apiKey } },
    json: { url, apiKey },
    events: { url: new URL("/events", url).href, apiKey },
  };
  const env = { NODE_OPTIONS: `${LOOPBACK_ONLY} --import=${PROBE}`, PROBE_PORT: `${port}` };
  const gateway = await gateways.clawspan(
    servers,
    0,
    { plugins: { allow: ["clawspan"], slots: { memory: "none" } } },
    env,
  );
  const probe = async (name) => Number(await (await fetch(`http://127.0.0.1:${port}/${name}`)).text());
  const [small, large] = [SMALL, LARGE].map((size) => randomFile(join(gateway.home, "workspace"), size));

  const rows = [];
  for (const server of Object.keys(servers)) {
    for (const [label, way] of Object.entries(WAYS)) {
      const name = `${server}: ${label}`;
      if (!name.includes(only)) continue;
      const warmUp = await cross(gateway, probe, server, way, small);
      const samples = [];
      while (samples.length < rounds) samples.push(await cross(gateway, probe, server, way, large));
      const all = (key) => samples.map((sample) => sample[key]).toSorted((a, b) => a - b);
      const most = all("megabytes").at(-1);
      if (most > BOUND_MB) process.exitCode = 1;
      const figures = [most, median(all("ms")), median(all("block")), warmUp.block].map((value) => value.toFixed(0));
      rows.push([name, ...figures, most > BOUND_MB ? `over ${BOUND_MB} MB` : "ok"]);
    }
  }
  console.log(`A file of ${LARGE / 1e6} MB in ${rounds} rounds: the most added memory, and the median times\n`);
  console.log(table([["", "added MB", "ms", "longest block, ms", "block in the warm-up", ""], ...rows]));
}
