import { parseEnv } from "node:util";
import { Fault, messageOf } from "../errors.ts";
import { compareText, type JsonObject, membersOf, valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { combine, fromHostConfig, fromOwnConfig } from "./blocks.ts";
import { type Entry, readEntry } from "./entry.ts";
import { ConfigFiles } from "./files.ts";
import { hostPrefixes } from "./host-names.ts";
import type { ConfigSource, Contribution, Surroundings } from "./reading.ts";
import { type Settings, settingsSchema } from "./schema.ts";
import type { GatewayTarget } from "./server-config.ts";
import { describeUnset, isVariableRef, type StoredValues, type Variables } from "./variables.ts";

export interface Config extends Settings {
  /** Sorted by name. */
  entries: Entry[];
  /** OpenClaw's `tools.deny`. */
  deny: string[];
  /** By each key of its `mcp.servers`, how OpenClaw begins the names of that server's tools. */
  hostPrefixes: Map<string, string>;
  /** Files that could not be used. The last good version of each stands in, if there was one. */
  errors: string[];
  warnings: string[];
}

interface GoodFile {
  document: JsonObject;
  contribution: Contribution;
}

/** Reads the config afresh on each `load`, remembering the last good version of each file. */
export class ConfigLoader {
  readonly paths: ConfigSource;
  /** The names of the variables that the config has looked up, set or not. */
  readonly lookedUp = new Set<string>();
  readonly #resolveSecret?: Variables["resolve"];
  readonly #good = new Map<string, GoodFile>();
  #files?: ConfigFiles;
  #around?: Surroundings;
  #dotenv: NodeJS.Dict<string> = {};
  /** Variables that the process got from `.env` at its start. For these, an edit of the file counts. */
  readonly #fromDotenv = new Set<string>();

  /** OpenClaw's config, for its `env` block. */
  #host: () => JsonObject | undefined = () => undefined;
  #stored?: StoredValues;
  #pending: NodeJS.Dict<string> = {};
  /** What the stored values were like, if the last `load` has asked for one. */
  #storedStamp?: string;
  /** For each `store` SecretRef of the last `load`, a way to tell whether it gives something else now. */
  #refChecks: (() => Promise<boolean>)[] = [];
  #refsCheckedAt = 0;
  #isOwn: Surroundings["isOwn"] = () => false;

  constructor(paths: ConfigSource, resolveSecret?: Variables["resolve"]) {
    this.paths = paths;
    this.#resolveSecret = resolveSecret;
  }

  /** A loader of a draft, with the same way to secrets. `pending` has those that are to be stored with the draft. */
  of(paths: ConfigSource, pending: NodeJS.Dict<string>): ConfigLoader {
    const loader = new ConfigLoader(paths, this.#resolveSecret);
    loader.#pending = pending;
    return loader;
  }

  changed(): boolean {
    if (this.#files?.changed() ?? true) return true;
    return this.#storedStamp !== undefined && this.#storedStamp !== this.#stored?.stamp();
  }

  /** Whether a value in OpenClaw's own secret store has changed, which no file shows. It looks only now and then. */
  async hostSecretChanged(): Promise<boolean> {
    if (this.#refChecks.length === 0 || performance.now() - this.#refsCheckedAt < LIMITS.hostSecretPollMs) return false;
    this.#refsCheckedAt = performance.now();
    return (await Promise.all(this.#refChecks.map((check) => check()))).includes(true);
  }

  /** Gives the loader its last source for `${NAME}`. */
  fallsBackOn(stored: StoredValues): void {
    this.#stored = stored;
  }

  /** Tells the loader where its hub listens. From the next `load` on, an entry that points there is off. */
  listensAt(isOwn: Surroundings["isOwn"]): void {
    this.#isOwn = isOwn;
    this.#files = undefined;
  }

  async load(): Promise<Config> {
    const files = new ConfigFiles();
    this.#files = files;
    this.#storedStamp = undefined;
    this.#refChecks = [];
    const errors: string[] = [];
    const attempt = (file: string, read: () => void): void => {
      try {
        read();
      } catch (error) {
        errors.push(error instanceof Fault ? error.message : `${file} cannot be read: ${messageOf(error)}.`);
      }
    };
    const readFile = (file: string, contribute: typeof fromOwnConfig): GoodFile | undefined => {
      attempt(file, () => {
        const document = files.document(file);
        const needed = file === this.paths.config && !this.paths.hostConfig && !this.paths.format;
        if (!document && needed) throw new Fault("usage", `${file} does not exist.`);
        this.#good.set(file, { document: document ?? {}, contribution: contribute(document ?? {}, file) });
      });
      return this.#good.get(file);
    };

    const host = this.paths.hostConfig ? readFile(this.paths.hostConfig, fromHostConfig) : undefined;
    attempt(this.paths.dotenv, () => {
      this.#dotenv = parseEnv(files.text(this.paths.dotenv) ?? "");
    });

    const { paths } = this;
    let local = host;
    this.#host = () => local?.document;
    const around: Surroundings = {
      paths,
      files,
      variables: this.#variables(),
      gatewayConfig: () => {
        local ??= paths.hostConfig ? undefined : readFile(paths.gatewayConfig, fromHostConfig);
        return local?.document;
      },
      isOwn: this.#isOwn,
    };
    this.#around = around;
    const own = readFile(paths.config, (...read) => paths.format?.(...read, around) ?? fromOwnConfig(...read));
    const merged = combine([own, host].flatMap((file) => file?.contribution ?? []));
    const raw = merged.entries.sort((a, b) => compareText(a.name, b.name));
    const read = await Promise.all(raw.map((entry) => readEntry(entry, around)));
    const { guards = [] } = merged;
    const turnOff = ({ config, ...entry }: Entry): Entry => (config ? { ...entry, problem: guards.join(" ") } : entry);
    const entries = guards.length > 0 ? read.map(turnOff) : read;
    const deny = [own, host]
      .flatMap((file) => valueAt(file?.document, "tools", "deny") ?? [])
      .filter((rule) => typeof rule === "string");
    const warnings = [...guards, ...merged.warnings, ...entries.flatMap((entry) => entry.warnings)];
    const heads = hostPrefixes(membersOf(valueAt(host?.document, "mcp", "servers")));
    return { ...settingsSchema.parse(merged.settings), entries, deny, hostPrefixes: heads, errors, warnings };
  }

  /** A variable as `${NAME}` would give it, by the config as it was last loaded. */
  variable(name: string): string | undefined {
    try {
      return this.unstored(name) ?? this.#stored?.get(name);
    } catch {
      // A stored value that cannot be read has to be set again.
      return undefined;
    }
  }

  /** A variable that is not a stored one. OpenClaw's order: the process, `.env`, then the `env` block of its config. */
  unstored(name: string): string | undefined {
    const inline = valueAt(this.#host(), "env", "vars", name) ?? valueAt(this.#host(), "env", name);
    const inherited = this.#fromDotenv.has(name) ? undefined : process.env[name];
    return inherited || this.#dotenv[name] || (typeof inline === "string" && inline) || undefined;
  }

  /** Where `unstored` finds one, in words. */
  sourceOf(name: string): string | undefined {
    if (!this.unstored(name)) return undefined;
    if (process.env[name] && !this.#fromDotenv.has(name)) return "the environment";
    return this.#dotenv[name] ? this.paths.dotenv : `the "env" of ${this.paths.gatewayConfig}`;
  }

  /** How to reach this machine's gateway, by the config as it was last loaded. */
  async localGateway(): Promise<GatewayTarget> {
    const raw = { name: "gateway", file: this.paths.gatewayConfig, key: "gateway", value: { transport: "openclaw" } };
    const entry = this.#around && (await readEntry(raw, { ...this.#around, isOwn: () => false }));
    if (entry?.config?.target.transport === "gateway") return entry.config.target;
    throw new Fault("unreachable", `The gateway cannot be asked. ${entry?.problem}`);
  }

  #variables(): Variables {
    for (const [name, value] of Object.entries(this.#dotenv)) {
      if (process.env[name] === value) this.#fromDotenv.add(name);
    }
    const get = (name: string): string | undefined => {
      this.lookedUp.add(name);
      const value = this.unstored(name);
      if (value) return value;
      this.#storedStamp ??= this.#stored?.stamp();
      return this.#pending[name] ?? this.#stored?.get(name);
    };
    const { dotenv } = this.paths;
    return {
      get,
      isStored: (name) => !this.unstored(name),
      dotenv,
      resolve: async (ref, path) => {
        if (isVariableRef(ref)) {
          const value = get(ref.id);
          if (value) return value;
          throw new Error(describeUnset(ref.id, dotenv));
        }
        const resolve = this.#resolveSecret;
        if (!resolve)
          throw new Error(`only OpenClaw's gateway can resolve a "${ref.source}" SecretRef; start it, or use \${VAR}`);
        const value = resolve(ref, path);
        const known = value.catch(() => {});
        if (ref.source === "store")
          this.#refChecks.push(async () => (await resolve(ref, path).catch(() => {})) !== (await known));
        return value;
      },
    };
  }
}
