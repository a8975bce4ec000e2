import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { quote } from "shlex";
import { noteProblems, readShape, unplaced, withDraft } from "../../commands/adding/inspect.ts";
import { isChange, type Placement, place, savePlaced } from "../../commands/adding/placement.ts";
import { outcome } from "../../commands/adding/plan.ts";
import type { Output } from "../../commands/command.ts";
import type { Arrival } from "../../config/clients/gather.ts";
import { RUNNERS, readTyped } from "../../config/clients/snippet.ts";
import { OwnFile } from "../../config/own-file.ts";
import { findPaths, type Paths } from "../../config/paths.ts";
import { completeArrival } from "../../config/popular/needs.ts";
import { Fault, messageOf } from "../../errors.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import { statusOf } from "../../hub/pool/status.ts";
import type { JsonObject } from "../../json.ts";
import { membersOf } from "../../json.ts";
import { plural } from "../../plural.ts";
import { prepareData } from "../../sources/process/earlier-data.ts";
import { awaitDelivery, describeDelivery } from "../applied.ts";
import type { Common } from "../common-options.ts";
import { toStderr, withHub } from "../own-hub.ts";
import { OwnTerminal } from "../terminal.ts";
import { withSandbox, withSandboxOf } from "./sandbox-offer.ts";

export interface AddOptions extends Common {
  env?: JsonObject;
  header?: JsonObject;
  probe?: boolean;
  sandbox?: boolean;
  force?: boolean;
}

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u;

/** Tells `add files npx …` from `add npx …`. A `--` settles it, but the parser has taken that out of `words`. */
function splitName(words: string[]): [string | undefined, string[]] {
  const [first = "", second] = words;
  const dashes = process.argv.indexOf("--");
  const before = dashes === -1 ? 0 : words.length - (process.argv.length - dashes - 1);
  if (before > 1) throw new Fault("usage", 'Only the name goes before "--".');
  if (dashes !== -1) return before === 1 ? [first, words.slice(1)] : [undefined, words];
  const startsServer = (word: string): boolean => RUNNERS.has(word) || /^(https?:|[{`"]|-$)|\s/.test(word);
  const named = second !== undefined && NAME.test(first) && (!RUNNERS.has(first) || startsServer(second));
  return named ? [first, words.slice(1)] : [undefined, words];
}

function withOptions(arrival: Arrival, { env, header }: AddOptions): Arrival {
  if (!arrival.entry) return arrival;
  const entry = { ...arrival.entry };
  if (entry.command ? header : env) throw new Fault("usage", "--env goes with a command, and --header with a URL.");
  const [option, more] = entry.command ? ["env", env] : ["headers", header];
  if (more) entry[option] = { ...membersOf(entry[option]), ...more };
  return { ...arrival, entry };
}

function refuse(step: Placement, reason: string): void {
  step.action = "skip";
  step.notes.push(reason);
}

async function connect(hub: Hub, server: Server): Promise<void> {
  const terminal = new OwnTerminal();
  using _ = server.installation?.onProgress((message) => terminal.progress(message));
  await hub.discovery.connect(server).finally(() => terminal.close());
}

/** Connects to each server once, on a hub of its own, and turns down those that do not work. */
function probe(paths: Paths, steps: Placement[], json = false): Promise<void> {
  return withDraft(paths, steps, (draft) =>
    withHub(draft, { info: () => {}, warn: () => {} }, async (hub, stop) => {
      stop.addEventListener("abort", () => hub.close());
      for (const step of steps) {
        const { name } = step;
        const { config, problem } = hub.config.current.entries.find((entry) => entry.name === name) ?? {};
        if (problem) refuse(step, unplaced(problem, draft.config, name));
        if (!config || stop.aborted) continue;
        if (!json) toStderr(`Trying ${name}…`);
        try {
          await connect(hub, hub.servers.get(name));
          const { tools = 0, transport, version } = statusOf(hub, { name });
          if (version) step.notes.unshift(`version ${version} is installed`);
          step.notes.unshift(`it works: ${plural(tools, "tool")}, over ${transport}`);
          await hub.pool.close(hub.servers.get(name).name);
        } catch (error) {
          // A server that turns down a key which it was given will not be helped by signing in.
          const canSignIn = config.target.transport !== "stdio" && config.target.signIn;
          const wantsIt = error instanceof Fault && error.kind === "unauthorized";
          if (wantsIt && canSignIn) step.notes.unshift(`it needs you to sign in: clawspan auth ${quote(name)}`);
          else refuse(step, messageOf(error).replace(`Server "${name}": `, ""));
        }
      }
      if (stop.aborted) throw new Fault("rejected", "Stopped. Nothing was saved.");
    }),
  );
}

export async function add(args: string[], options: AddOptions): Promise<Output> {
  const paths = findPaths(options);
  const [name, words] = splitName(args);
  const arrivals = readTyped(`${words}` === "-" ? [legacyHookDecode(await buffer(process.stdin))] : words);
  if (name !== undefined && arrivals.length > 1) {
    throw new Fault("usage", `The snippet has ${plural(arrivals.length, "server")}, so it cannot take one name.`);
  }
  const own = new OwnFile(paths);
  const named = arrivals.map((arrival) => withOptions({ ...arrival, name: name ?? arrival.name }, options));
  const completed = named.map((arrival) => {
    const existing = options.force ? undefined : own.get(arrival.name);
    return completeArrival(paths, withSandboxOf(existing, arrival), existing);
  });
  // What is there already stays as it is, so it is offered nothing.
  const confined: Arrival[] = [];
  for (const arrival of completed) {
    const stays = own.get(arrival.name) !== undefined && !options.force && !options.sandbox;
    confined.push(stays ? arrival : await withSandbox(arrival, options));
  }
  const steps = await Promise.all(confined.map((arrival) => place(own, arrival, options.force)));
  for (const step of steps.filter(isChange)) {
    const { problem } = await readShape(step.name, step.entry ?? {});
    if (problem) refuse(step, problem);
  }

  const tried = steps.filter(isChange);
  await (options.probe ? probe(paths, tried, options.json) : noteProblems(paths, tried));
  const saved = steps.some(isChange);
  for (const [at, { assessment }] of completed.entries()) {
    const step = steps[at];
    if (assessment && step && isChange(step)) step.notes.push(...(await prepareData(paths, assessment)));
  }
  if (saved) savePlaced(paths, steps);
  const wanted = steps
    .filter(({ action, entry }) => action !== "skip" && entry?.enabled !== false)
    .map(({ name }) => name);
  const delivery = wanted.length > 0 ? await awaitDelivery(paths, wanted) : undefined;
  const plan = {
    heading: saved ? `Saved in ${own.file}:` : "Nothing was saved:",
    steps,
    notes: tried.every(isChange) ? [] : ["--no-probe saves a server without trying it."],
    data: { config: own.file, delivery },
  };
  const failed = steps.some(({ action }) => action === "skip") || !!delivery?.problems.length;
  return { ...outcome(plan, saved, wanted.length > 0 ? describeDelivery(paths, delivery) : ""), failed };
}
