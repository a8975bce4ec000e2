import assert from "node:assert";
import { randomBytes } from "node:crypto";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { table } from "../src/commands/format.ts";
import { httpCaller } from "./callers.ts";
import { ARGUMENTS, LISTS, RESULTS, SCHEMA } from "./shapes.ts";
import { Stage } from "./stage.ts";

const HUB = join(import.meta.dirname, "stalls-hub.ts");
const SERVER = join(import.meta.dirname, "../test/fixtures/replay-server.js");
const AUDIENCES = { host: "", any: "s__" };
const BOUND = { ms: 50, parses: 3 };
/** Ten times the input may take this many times as long. Below `NOISE_MS`, the ratio says nothing. */
const LINEAR = 20;
const NOISE_MS = 3;

const TOOL = { name: "t", inputSchema: SCHEMA, outputSchema: SCHEMA };
const DONE = { content: [{ type: "text", text: "Done." }], structuredContent: {} };

/** A hub in a process of its own, and one server behind it. */
class Rig extends Stage {
  async start() {
    this.configure();
    this.origin = new URL((await this.listen((port) => [HUB, port])).url).origin;
    return this;
  }

  /** A new credential makes it a new server, whose catalog the hub has yet to read. */
  configure() {
    const args = [SERVER, this.home.file("tools"), this.home.file("result")];
    this.home.configure({ s: { command: process.execPath, args, env: { API_KEY: randomBytes(20).toString("hex") } } });
  }

  write(name, value) {
    writeFileSync(this.home.file(name), JSON.stringify(value));
    return this.home.file(name);
  }

  async probe(name, file = "") {
    return Number(await (await fetch(`${this.origin}/${name}?${new URLSearchParams({ file })}`)).text());
  }

  async caller(audience) {
    return this.home.keep(await httpCaller(`${this.origin}/${audience}`));
  }

  async longestDuring(work) {
    await this.probe("longest");
    await work();
    return this.probe("longest");
  }
}

/** Resolves to a function that takes one sample of a call. */
async function calling(rig, audience, args) {
  const caller = await rig.caller(audience);
  const call = (given) => caller.request("tools/call", { name: `${AUDIENCES[audience]}t`, arguments: given });
  await call({});
  return () => rig.longestDuring(() => call(args));
}

/** For each kind of input: its shapes, and how to set one up. That gives the file of its bytes and a sampler. */
const KINDS = {
  Result: [RESULTS, (rig, result) => [rig.write("result", result), (audience) => calling(rig, audience, {})]],
  Arguments: [
    ARGUMENTS,
    (rig, args) => {
      rig.write("result", DONE);
      return [rig.write("arguments", args), (audience) => calling(rig, audience, args)];
    },
  ],
  Tools: [
    LISTS,
    (rig, tools) => {
      const firstList = async (audience) => {
        rig.configure();
        await rig.probe("reload");
        const caller = await rig.caller(audience);
        let [count, cursor] = [0, undefined];
        do {
          const page = await caller.request("tools/list", { cursor });
          [count, cursor] = [count + page.tools.length, page.nextCursor];
        } while (cursor);
        assert.equal(count, tools.length);
      };
      return [rig.write("tools", { tools }), (audience) => () => rig.longestDuring(() => firstList(audience))];
    },
  ],
};

async function least(rounds, sample) {
  const values = [];
  for (let round = 0; round < rounds; round++) values.push(await sample());
  return Math.min(...values);
}

async function measure(rig, [file, samplerFor], rounds) {
  const blocks = [];
  for (const audience of Object.keys(AUDIENCES)) blocks.push(await least(rounds, await samplerFor(audience)));
  const parse = await least(rounds, () => rig.probe("parse", file));
  return { megabytes: statSync(file).size / 1e6, blocks, bound: Math.max(BOUND.ms, BOUND.parses * parse) };
}

function verdict(usual, tenfold) {
  const over = [usual, tenfold].some(({ blocks, bound }) => Math.max(...blocks) > bound);
  const steep = tenfold.blocks.some((ms, at) => ms > LINEAR * Math.max(NOISE_MS, usual.blocks[at]));
  return [over && "over the bound", steep && "worse than linear"].filter(Boolean).join(", ");
}

export async function stalls({ rounds = 5, only = "" }) {
  const rows = [];
  for (const [kind, [shapes, setUp]] of Object.entries(KINDS)) {
    await using rig = new Rig();
    rig.write("tools", { tools: [TOOL] });
    await rig.start();
    for (const [shape, make] of Object.entries(shapes)) {
      const name = `${kind}: ${shape}`;
      if (!name.includes(only)) continue;
      const sizes = [];
      for (const scale of [1, 10]) sizes.push(await measure(rig, setUp(rig, make(scale)), rounds));
      const cells = sizes.flatMap(({ megabytes, blocks, bound }) => [
        megabytes.toFixed(1),
        ...[...blocks, bound].map((ms) => ms.toFixed(0)),
      ]);
      const failure = verdict(...sizes);
      if (failure) process.exitCode = 1;
      rows.push([name, ...cells, failure || "ok"]);
    }
  }
  const columns = ["MB", ...Object.keys(AUDIENCES), "bound"];
  console.log(`The longest block of the event loop in ms, at a usual size and at ten times that, least of ${rounds}\n`);
  console.log(table([["", ...columns, ...columns, ""], ...rows]));
}
