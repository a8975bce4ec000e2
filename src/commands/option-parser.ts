import { Command, InvalidArgumentError, Option } from "commander";
import { Fault, messageOf } from "../errors.ts";
import type { JsonObject } from "../json-values.ts";
import type { CommandOption } from "./options.ts";
import type { CommandEntry } from "./table.ts";

export function toOption({ flags, description, parse, default: fallback, conflicts = "" }: CommandOption): Option {
  const option = new Option(flags, description).default(fallback).conflicts(conflicts);
  if (!parse) return option;
  return option.argParser((text, earlier) => {
    try {
      return parse(text, earlier as never);
    } catch (error) {
      throw error instanceof RangeError ? new InvalidArgumentError(error.message) : error;
    }
  });
}

/**
 * Takes a command's options out of the words of a chat message, as a shell's parser would. A phone makes a dash of
 * two hyphens. A command that is given a command line keeps the `--` before that.
 */
export function takeOptions(
  { options = [], passesOptions = false }: Partial<CommandEntry>,
  typed: string[],
): { args: string[]; options: JsonObject } {
  if (options.length === 0) return { args: typed, options: {} };
  const words = typed.map((word) => word.replace(/^[—–]/, "--"));
  const dashes = passesOptions && words.includes("--") ? words.indexOf("--") : words.length;
  const parser = new Command()
    .helpOption(false)
    .allowExcessArguments()
    .allowUnknownOption(passesOptions)
    .configureOutput({ writeErr: () => {} })
    .exitOverride();
  for (const option of options) parser.addOption(toOption(option));
  try {
    parser.parse(words.slice(0, dashes), { from: "user" });
  } catch (error) {
    throw new Fault(
      "usage",
      messageOf(error).replace(/^error: ./, (start) => start.slice(-1).toUpperCase()),
    );
  }
  const given = Object.entries(parser.opts()).filter(([name]) => parser.getOptionValueSource(name) === "cli");
  return { args: [...parser.args, ...words.slice(dashes)], options: Object.fromEntries(given) };
}
