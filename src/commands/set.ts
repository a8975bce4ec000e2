import { assign, optionsIn } from "../config/assignments.ts";
import { OwnFile } from "../config/own-file.ts";
import { settingsSchema } from "../config/schema.ts";
import { Fault } from "../errors.ts";
import { type JsonObject, membersOf, same } from "../json.ts";
import { editOwnFile } from "../store/config-edit.ts";
import { checkEdit } from "./adding/inspect.ts";
import type { Command, Context, Output } from "./command.ts";
import { asSavedBefore, editWithCredentials } from "./credentials.ts";
import { troubleOf } from "./delivery.ts";

/** It names options, and no value, since one may be a secret. */
function outcome(subject: string, words: string[], changed: boolean, data: JsonObject): Output {
  const options = optionsIn(words);
  const text = changed ? `Changed ${options.join(", ")}${subject}.` : "Nothing was changed: it is so already.";
  return { data: { ...data, options, changed }, text };
}

async function setServer(context: Context, name: string, words: string[]): Promise<Output> {
  const { paths } = context.hub.config;
  const own = new OwnFile(paths);
  own.require(name);
  const before = membersOf(own.get(name));
  const { entry: after } = await asSavedBefore(paths, own, { name, entry: assign(before, words) });
  await checkEdit(name, before, after);
  const stored = await editWithCredentials(paths, { entries: [after] }, (now, move) => {
    if (!same(membersOf(now.get(name)), before))
      throw new Fault("rejected", `"${name}" was changed meanwhile. Try again.`);
    const { entry, notes } = move(name, after, before);
    now.change(name, entry);
    return notes.map((note) => `${name}: ${note}.`);
  });
  const done = outcome(` of ${name}`, words, !same(before, after), { server: name, config: paths.config });
  return { ...done, notes: [...stored, ...(await troubleOf(context, [name]))] };
}

async function setSettings({ hub }: Context, words: string[]): Promise<Output> {
  const { paths } = hub.config;
  const changed = await editOwnFile(paths, (own) => {
    const before: JsonObject = own.settings;
    const after = assign(before, words, settingsSchema);
    for (const option of optionsIn(words)) {
      if (own.isOverruled(option))
        throw new Fault("usage", `${option} is set in the plugin's block of OpenClaw's config; edit it there.`);
      own.setSetting(option, after[option]);
    }
    return !same(before, after);
  });
  await hub.config.reload();
  return outcome("", words, changed, { config: paths.config });
}

/** With no server, it sets the options beside `servers`. */
export const set: Command = async (context, [first = "", ...words]) => {
  const isSetting = first.includes("=") && !context.hub.servers.prefixes.has(first);
  if (!isSetting && words.length === 0) throw new Fault("usage", "Say what to change, as in requestTimeoutMs=120000.");
  try {
    return await (isSetting ? setSettings(context, [first, ...words]) : setServer(context, first, words));
  } catch (error) {
    const isWrong = error instanceof Fault && error.kind === "usage";
    throw isWrong ? new Fault("usage", `${error.message} Nothing was changed.`) : error;
  }
};
