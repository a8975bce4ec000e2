import { commandFor } from "../advice.ts";
import { Fault } from "../errors.ts";
import type { Hit } from "../registry/hits.ts";
import type { Command } from "./command.ts";
import { styled } from "./format.ts";

const RUNS = { remote: "remote", npm: "local, from npm", pypi: "local, from PyPI", oci: "local, in Docker" };
const NEEDS_SHOWN = 5;

function listed(needs: Hit["needs"]): string {
  const names = needs.map(({ key, secret }) => `${key.slice(key.indexOf(".") + 1)}${secret ? " (secret)" : ""}`);
  const more = names.length > NEEDS_SHOWN ? ` and ${names.length - NEEDS_SHOWN} more` : "";
  return `${names.slice(0, NEEDS_SHOWN).join(", ")}${more}`;
}

/** A server that takes either of two keys lists both as optional. */
function needsIn({ needs, optional }: Hit): string {
  const keys = optional.filter(({ secret }) => secret);
  if (needs.length > 0) return `needs ${listed(needs)}`;
  return keys.length > 0 ? `may need ${listed(keys)}` : "lists no needs";
}

/** Our line comes first, so that a description cannot pass for it. */
function linesOf(hit: Hit): string[] {
  const { name, deprecated, statusMessage, description, publisher, via } = hit;
  const facts = via ? `${RUNS[via]}; ${needsIn(hit)}` : "cannot be added from the registry";
  const details = [`By ${publisher}; ${facts}`, description, statusMessage && `Deprecated: ${statusMessage}`];
  return [`${name}${deprecated ? " (deprecated)" : ""}`, ...details.flatMap((line) => (line ? `  ${line}` : []))];
}

export const find: Command = async ({ hub, face, terminal }, args) => {
  const words = args.join(" ").trim();
  if (!words) throw new Fault("usage", `Say what to find, as in: ${commandFor(face, "find postgres")}`);
  terminal?.progress("Reading the registry's list");
  const show = (servers: number): void => terminal?.progress(`Reading the registry's list: ${servers} servers`);
  const { hits, notes } = await hub.registry.find(words, face === "shell" ? show : undefined);
  if (hits.length === 0) return { data: hits, text: "No server matches.", notes };
  return {
    data: hits,
    text: [...hits.map((hit) => linesOf(hit).join("\n")), `To add one: ${commandFor(face, "add <name>")}`].join("\n\n"),
    notes,
    paint: (line) => line.replace(/^\S+\/\S+/, (name) => styled("cyan", name)),
  };
};
