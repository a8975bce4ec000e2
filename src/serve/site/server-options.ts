import { describe } from "../../commands/adding/inspect.ts";
import { OwnFile } from "../../config/own-file.ts";
import type { Paths } from "../../config/paths.ts";
import { gatewaySchema } from "../../config/schema.ts";
import { isObject, type JsonObject, membersOf } from "../../json-values.ts";
import type { ServerOptions } from "./contract.ts";

/** The options in which a key may stand. So may it in one that is misspelt. */
const MAY_HOLD_KEYS = /^(env|headers|apiKey|auth|oauth|clientKey)(\.|$)/;
const REFERENCE = /^((Bearer|Basic) )?\$\{\w+\}$/;

function dotted(options: JsonObject, prefix = ""): [string, unknown][] {
  return Object.entries(options).flatMap(([key, value]) =>
    isObject(value) && Object.keys(value).length > 0 ? dotted(value, `${prefix}${key}.`) : [[prefix + key, value]],
  );
}

function isPlain(key: string, value: unknown): boolean {
  const [option = ""] = key.split(".");
  return (
    typeof value === "boolean" ||
    REFERENCE.test(`${value}`) ||
    (option in gatewaySchema.shape && !MAY_HOLD_KEYS.test(key))
  );
}

/** A server's entry as it is written, with nothing that could be a key. */
export async function optionsOf(paths: Paths, server: string): Promise<ServerOptions> {
  const entry = membersOf(new OwnFile(paths).get(server));
  const { command: _command, args: _args, url: _url, ...options } = entry;
  return {
    target: await describe(server, entry),
    options: Object.fromEntries(dotted(options).map(([key, value]) => [key, isPlain(key, value) ? value : "…"])),
  };
}
