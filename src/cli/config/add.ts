import { buffer } from "node:stream/consumers";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { isChange } from "../../commands/adding/placement.ts";
import { outcome } from "../../commands/adding/plan.ts";
import { type AddOptions, planAdditions, withOptions } from "../../commands/adding/planning.ts";
import { candidatesFor, splitName } from "../../commands/adding/request.ts";
import { namesToDeliver, tryAndSave } from "../../commands/adding/saving.ts";
import type { Output } from "../../commands/command.ts";
import { ConfigLoader } from "../../config/loader.ts";
import { findPaths } from "../../config/paths.ts";
import { awaitDelivery, describeDelivery } from "../applied.ts";
import type { Common } from "../common-options.ts";
import { untilSignal } from "../own-hub.ts";
import { OwnTerminal } from "../terminal.ts";
import { whether } from "./preview.ts";

// `add` in a shell. It stays in the shell's own process, whose folder, variables and input a running hub does not have.

/** The words as they were typed: with the `--` that the parser has taken out, and standard input for `-`. */
async function typedWords(parsed: string[]): Promise<string[]> {
  const dashes = process.argv.indexOf("--");
  const after = process.argv.length - dashes - 1;
  const args = dashes === -1 ? parsed : parsed.toSpliced(Math.max(0, parsed.length - after), 0, "--");
  return `${splitName(args).words}` === "-" ? args.with(-1, legacyHookDecode(await buffer(process.stdin))) : args;
}

export async function add(args: string[], options: AddOptions & Common): Promise<Output> {
  const paths = findPaths(options);
  const found = await candidatesFor(await typedWords(args), process.cwd());
  const candidates = found.map((each) => withOptions(each, options));
  const steps = await planAdditions(paths, candidates, options, (question) => whether(question, options));
  const tried = steps.filter(isChange);
  const terminal = new OwnTerminal();
  const place = { loader: new ConfigLoader(paths), terminal: options.json ? undefined : terminal };
  await untilSignal((stop) => tryAndSave({ ...place, stop }, steps, options)).finally(() => terminal.close());
  const saved = steps.some(isChange);
  const wanted = namesToDeliver(steps, options);
  const delivery = wanted.length > 0 ? await awaitDelivery(paths, wanted) : undefined;
  const hasFailed = tried.some(({ action }) => action === "skip");
  const plan = {
    heading: saved ? `Saved in ${paths.config}:` : "Nothing was saved:",
    steps,
    notes: hasFailed && options.probe ? ["--no-probe saves a server without trying it."] : [],
    data: { config: paths.config, delivery },
  };
  const failed = steps.some(({ action }) => action === "skip") || !!delivery?.problems.length;
  return { ...outcome(plan, saved, wanted.length > 0 ? describeDelivery(paths, delivery) : ""), failed };
}
