import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { type IsSet, isSetIn, missingKeysIn } from "../../commands/adding/keys.ts";
import type { ListingPlace } from "../../commands/adding/listed.ts";
import { isChange } from "../../commands/adding/placement.ts";
import { outcome } from "../../commands/adding/plan.ts";
import { type Addition, planAdditions } from "../../commands/adding/planning.ts";
import { type AddOptions, candidatesFor, splitName } from "../../commands/adding/request.ts";
import { namesToDeliver, type Saving, tryAndSave } from "../../commands/adding/saving.ts";
import type { TrialPlace } from "../../commands/adding/trial.ts";
import type { Output } from "../../commands/command.ts";
import { findPaths } from "../../config/paths.ts";
import { referencesIn } from "../../config/variables.ts";
import { Fault } from "../../errors.ts";
import { valueAt } from "../../json.ts";
import { Registry } from "../../registry/registry.ts";
import { type LoadedConfig, withConfig } from "../../store/secrets.ts";
import { askGateway, awaitDelivery, describeDelivery } from "../applied.ts";
import type { Common } from "../common-options.ts";
import { untilSignal } from "../own-hub.ts";
import { canPrompt, OwnTerminal } from "../terminal.ts";
import { whether } from "./preview.ts";

// `add` in a shell. It stays in the shell's own process, whose folder, variables and input a running hub does not have.

type Options = AddOptions & Common;

/** The words as they were typed: with the `--` that the parser has taken out, and standard input for `-`. */
async function typedWords(parsed: string[]): Promise<string[]> {
  const dashes = process.argv.indexOf("--");
  const after = process.argv.length - dashes - 1;
  const args = dashes === -1 ? parsed : parsed.toSpliced(Math.max(0, parsed.length - after), 0, "--");
  return `${splitName(args).words}` === "-" ? args.with(-1, legacyHookDecode(await buffer(process.stdin))) : args;
}

/** Asks for what a server of the registry requires. A key that is left empty can be given later. */
function askerAt(terminal: OwnTerminal, isSet: IsSet): ListingPlace["ask"] {
  const stop = new AbortController().signal;
  return async ({ key, description, variable, choices }, server) => {
    if (variable && isSet(variable)) return undefined;
    if (variable) terminal.remark(`${server} needs a key, which is stored encrypted. ${description}`);
    const properties = { value: { type: "string", title: key, description, enum: choices } };
    const params = { message: "It needs a value.", requestedSchema: { properties, required: ["value"] } };
    const value = variable
      ? await terminal.readSecret(key, stop)
      : valueAt(await terminal.ask({ server, params }, stop), "content", "value");
    if (value === undefined) throw new Fault("cancelled", "Stopped. Nothing was saved.");
    return `${value}`;
  };
}

async function planOf({ config, loader }: LoadedConfig, args: string[], options: Options, ask: ListingPlace["ask"]) {
  const { paths } = loader;
  const registry = new Registry({ paths, current: config });
  const candidates = await candidatesFor(args, options, { folder: process.cwd(), registry, ask });
  return planAdditions(paths, candidates, options, (question) => whether(question, options));
}

/** Servers with a SecretRef that only the gateway resolves are tried there, so that its value stays there. */
async function saveSomewhere(place: Omit<TrialPlace, "stop">, steps: Addition[], saving: Saving): Promise<Addition[]> {
  if (steps.some((step) => isChange(step) && referencesIn(step.entry).some(({ isVariable }) => !isVariable))) {
    const missing = Object.fromEntries(steps.map((step) => [step.name, saving.missingKeysOf?.(step)]));
    const saved = await askGateway<Addition[]>(place.loader.paths, "save", [], { steps, missing, probe: saving.probe });
    if (saved) return saved;
  }
  await untilSignal((stop) => tryAndSave({ ...place, stop }, steps, saving));
  return steps;
}

export async function add(args: string[], options: Options): Promise<Output> {
  const words = await typedWords(args);
  return withConfig(findPaths(options), (loaded) => addWith(loaded, words, options));
}

async function addWith(loaded: LoadedConfig, words: string[], options: Options): Promise<Output> {
  const terminal = new OwnTerminal();
  const { loader, secrets } = loaded;
  const { paths } = loader;
  const isSet = isSetIn(loader, secrets);
  const planned = await planOf(
    loaded,
    words,
    options,
    canPrompt() && !options.json ? askerAt(terminal, isSet) : undefined,
  );
  const tried = planned.filter(isChange).map(({ name }) => name);
  // Any other entry's variables are the user's own choice, and one that is not set is a mistake.
  const saving = { ...options, missingKeysOf: (step: Addition) => (step.listing ? missingKeysIn([step], isSet) : []) };
  const place = { loader, terminal: options.json ? undefined : terminal };
  const steps = await saveSomewhere(place, planned, saving).finally(() => terminal.close());
  const saved = steps.some(isChange);
  const wanted = namesToDeliver(steps, saving);
  const delivery = wanted.length > 0 ? await awaitDelivery(paths, wanted) : undefined;
  const hasFailed = steps.some(({ name, action }) => action === "skip" && tried.includes(name));
  const plan = {
    heading: saved ? `Saved in ${paths.config}:` : "Nothing was saved:",
    steps,
    notes: hasFailed && options.probe ? ["--no-probe saves a server without trying it."] : [],
    data: { config: paths.config, delivery },
  };
  const failed = steps.some(({ action }) => action === "skip") || !!delivery?.problems.length;
  return { ...outcome(plan, saved, wanted.length > 0 ? describeDelivery(paths, delivery) : ""), failed };
}
