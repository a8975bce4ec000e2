import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { LIMITS } from "../../limits.ts";
import { expandHome } from "../paths.ts";
import type { PopularServer } from "./servers.ts";

/** The parts of an entry that say how a local server runs. */
export interface Launch {
  command: string;
  args: string[];
  env: Record<string, unknown>;
  cwd?: string;
  sharing?: string;
  roots?: unknown;
}

/** `--user-data-dir`, `userDataDir` and `USER_DATA_DIR` are one option. */
const plain = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();
/** An option in JSON or INI, at any depth. A key that only holds others, such as Playwright's `browser`, is none. */
const FILE_OPTION = /(?:"(?<json>\w+)"\s*:|^[\w.]*?(?<ini>\w+)[ \t]*=)\s*(?<value>false|[^\s{])/gm;
const isOn = (value: unknown): boolean => !/^(false|0|)$/.test(`${value}`);

/** All that the user has told a server: by flags, variables and the server's own config file. */
export class Settings {
  /** It has a config file that cannot be read from here, and which may set anything. */
  readonly incomplete: boolean = false;
  readonly #values = new Map<string, unknown>();
  readonly #aliases: Map<string, string>;

  /** The server's own arguments begin at `from`. */
  constructor(server: PopularServer, { args, env, cwd, sharing, roots }: Launch, from: number) {
    this.#aliases = new Map(Object.entries(server.aliases ?? {}).map(([name, other]) => [plain(name), plain(other)]));
    for (const [name, value] of Object.entries(env)) {
      // No flag is mistaken for a variable such as HEADLESS, which means nothing to the server.
      const { variablePrefix: prefix } = server;
      this.#values.set(
        prefix && name.startsWith(prefix) ? this.#key(name.slice(prefix.length).toLowerCase()) : name,
        value,
      );
    }
    const own = args.slice(from);
    for (const [at, word] of own.entries()) {
      const [, negated, name, inline] = /^--?(no-)?(\w[\w-]*)(?:=(.*))?$/s.exec(word) ?? [];
      const next = own[at + 1];
      if (name)
        this.#values.set(this.#key(name), negated ? false : (inline ?? (next?.startsWith("-") ? true : next) ?? true));
      else if (word !== "--") this.#values.set("operands", true);
    }
    const named = this.#values.get("config");
    const file = named ?? server.configFile;
    try {
      const text = file ? readOptions(resolve(expandHome(cwd ?? ""), expandHome(`${file}`))) : "";
      for (const { groups: { json, ini, value } = {} } of text.matchAll(FILE_OPTION)) {
        this.#values.getOrInsert(this.#key(json ?? ini ?? ""), value !== "false");
      }
    } catch {
      this.incomplete = named !== undefined;
    }
    for (const [name, value] of Object.entries({ cwd, roots, sharing: sharing && sharing === "shared" })) {
      if (value !== undefined) this.#values.set(name, value);
    }
  }

  has(name: string): boolean {
    return this.#values.has(this.#key(name));
  }

  isOn(name: string): boolean {
    return this.has(name) && isOn(this.#values.get(this.#key(name)));
  }

  /** A name in upper case is a variable's. */
  #key(name: string): string {
    return name === name.toUpperCase() ? name : (this.#aliases.get(plain(name)) ?? plain(name));
  }
}

/** An agent may have named it, and a pipe or a device would hold the thread for ever. */
function readOptions(file: string): string {
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > LIMITS.configBytes) throw new Error(`${file} is no config file.`);
  return readFileSync(file, "utf8");
}
