// npm run bench -- [name…] [--rounds N] [--servers N] [--corpus FOLDER] [--only TEXT] [--baseline FOLDER] [--wait]

import { availableParallelism, cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { atRest } from "./at-rest.ts";
import { features, methods, relay, remote, stdio } from "./calls.ts";
import { coldStart } from "./cold-start.ts";
import { chores, commands, expose } from "./commands.ts";
import { files } from "./files.ts";
import { find } from "./find.ts";
import { firstCall } from "./first-call.ts";
import { freshClone } from "./fresh-clone.ts";
import { held } from "./held.ts";
import { large } from "./large.ts";
import { load } from "./load.ts";
import { longCall } from "./long-call.ts";
import { sandbox } from "./sandbox.ts";
import { catalog, idle } from "./scale.ts";
import { firstRequest, firstRequestHanging } from "./session-start.ts";
import { stalls } from "./stalls.ts";
import { storedCalls } from "./stored-calls.ts";
import { turn } from "./turn.ts";
import { watches } from "./watches.ts";

const BENCHMARKS = {
  relay,
  methods,
  features,
  remote,
  stdio,
  large,
  stalls,
  commands,
  chores,
  expose,
  catalog,
  find,
  idle,
  watches,
  held,
  "stored-calls": storedCalls,
  "long-call": longCall,
  load,
  "first-request": firstRequest,
  "first-request-hanging": firstRequestHanging,
  turn,
  "first-call": firstCall,
  "cold-start": coldStart,
  "fresh-clone": freshClone,
  "at-rest": atRest,
  sandbox,
  files,
};

function refuse(problem) {
  console.error(
    `${problem}\nUsage: npm run bench -- [${Object.keys(BENCHMARKS).join(" | ")}]… [--rounds N] [--servers N] [--corpus FOLDER] [--only TEXT] [--baseline FOLDER] [--wait]`,
  );
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        rounds: { type: "string" },
        servers: { type: "string" },
        corpus: { type: "string" },
        only: { type: "string" },
        baseline: { type: "string" },
        wait: { type: "boolean" },
      },
    });
  } catch (error) {
    refuse(error.message);
  }
}

const {
  values: { corpus, only, baseline, wait, ...values },
  positionals,
} = readArguments();
for (const name of positionals) if (!Object.hasOwn(BENCHMARKS, name)) refuse(`There is no benchmark "${name}".`);
for (const [name, value] of Object.entries(values)) {
  if (!/^[1-9]\d*$/.test(value)) refuse(`--${name} takes a whole number from 1 up.`);
}
const options = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, Number(value)]));

console.log(`${cpus()[0]?.model}, ${availableParallelism()} cores, Node ${process.version}, load ${loadavg()[0]}`);
for (const name of positionals.length > 0 ? positionals : Object.keys(BENCHMARKS)) {
  console.log(`\n## ${name}\n`);
  await BENCHMARKS[name]({ ...options, corpus, only, baseline, wait });
}
