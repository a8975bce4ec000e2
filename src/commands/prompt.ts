import type { Prompt } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";
import { BARE } from "../hub/catalog/naming.ts";
import { View } from "../hub/view.ts";
import { isObject } from "../json.ts";
import { didYouMean } from "../suggest.ts";
import { parseArguments } from "./arguments.ts";
import type { Command } from "./command.ts";
import { blockText } from "./content.ts";
import { pathResolver } from "./file-paths.ts";
import { firstLine } from "./format.ts";
import { serverFor } from "./reach.ts";

function usageOf({ name, arguments: wanted = [] }: Prompt): string {
  return [name, ...wanted.map((each) => (each.required ? `${each.name}=…` : `[${each.name}=…]`))].join(" ");
}

/** Lists a server's prompts, or fills one in. */
export const showPrompt: Command = async (context, [server = "", name, ...words], options) => {
  const { hub, caller, reach, terminal } = context;
  const found = serverFor(context, server);
  if (reach && !reach.mayCall(found, name === undefined ? "prompts_list" : "prompts_get")) {
    throw new Fault("not-found", `You do not have the prompts of "${server}" in this chat.`);
  }
  await hub.discovery.settle([found], true);
  const view = new View(hub, BARE, server);
  const prompts = (await view.list("prompts", caller.session)) as Prompt[];
  if (name === undefined) {
    const lines = prompts.map(
      (each) => `• ${[usageOf(each), firstLine(each.description, 80)].filter(Boolean).join(": ")}`,
    );
    return { data: prompts, text: lines.join("\n") || `${server} has no prompts.` };
  }
  const known = prompts.find((each) => each.name === name);
  // A prompt's arguments are all text.
  const given = parseArguments(words, undefined, true);
  if (known) {
    const wanted = known.arguments ?? [];
    const stray = Object.keys(given).find((key) => !wanted.some((each) => each.name === key));
    const missing = wanted.find((each) => each.required && !Object.hasOwn(given, each.name));
    const slip = stray
      ? `There is no argument "${stray}".${didYouMean(
          stray,
          wanted.map((each) => each.name),
        )}`
      : missing && `"${missing.name}" is required.`;
    if (slip) throw new Fault("usage", `${slip} Write: ${usageOf(known)}`);
  }
  const withFullPaths = await pathResolver(given, terminal);
  const params = { name, arguments: withFullPaths(given) };
  const { result } = await view.call({ method: "prompts/get", params }, caller);
  const messages = Array.isArray(result.messages) ? result.messages.filter(isObject) : [];
  const dialogue = messages.some(({ role }) => role !== "user");
  const texts = messages.map(
    async ({ role, content }) =>
      (dialogue ? `${role}: ` : "") + (await blockText(content, options.json ? undefined : terminal)),
  );
  return { data: result, text: (await Promise.all(texts)).join("\n\n") };
};
