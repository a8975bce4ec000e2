import { faultInFormFor, inFormFor } from "../advice.ts";
import { Fault } from "../errors.ts";
import type { JsonObject } from "../json-values.ts";
import type { Context, Output } from "./command.ts";
import { COMMAND_ENTRIES } from "./table.ts";

/** Runs a command that works on a hub, the same for the shell, chat and the console. */
export async function runCommand(
  context: Context,
  name: string,
  args: string[],
  options: JsonObject = {},
): Promise<Output> {
  const command = await COMMAND_ENTRIES.get(name)?.load?.();
  if (!command) throw new Fault("usage", `The running hub has no command "${name}". Restart it.`);
  await context.hub.config.reload();
  const { face } = context;
  const output = await command(context, args, options).catch((error) => Promise.reject(faultInFormFor(face, error)));
  const notes = output.notes?.map((note) => inFormFor(face, note));
  // A prompt is its server's own text.
  return { ...output, notes, text: name === "prompt" ? output.text : inFormFor(face, output.text) };
}
