import { Fault } from "../errors.ts";
import { isObject, type JsonObject, valueAt } from "../json.ts";
import { didYouMean } from "../suggest.ts";
import { fromHostConfig, fromOwnConfig, isHostConfig, pluginBlock } from "./blocks.ts";
import { Document } from "./document.ts";
import { pathOf } from "./entry.ts";
import { ConfigFiles } from "./files.ts";
import { isFacadeUrl, type Paths } from "./paths.ts";
import type { Contribution, RawEntry } from "./reading.ts";

/** What a new file starts with. */
export const STARTER = `// Changes here apply at once. For example:
//   files: { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "/srv/docs"] },
//   search: { url: "https://example.com/mcp", apiKey: "\${SEARCH_KEY}" },
{
  servers: {},
}`;

/** The file that our commands write, with what the rest of the config says of the same servers. */
export class OwnFile {
  readonly file: string;
  readonly #document: Document;
  readonly #host: JsonObject;
  /** What the plugin's block in OpenClaw's config holds, which wins over this file. */
  readonly #block: Contribution;
  /** What this file holds by way of `$include`. */
  readonly #included: RawEntry[];

  constructor({ config, hostConfig }: Paths) {
    const files = new ConfigFiles();
    this.file = config;
    this.#document = new Document(config, false);
    this.#host = (hostConfig && files.document(hostConfig)) || {};
    this.#block = fromHostConfig(this.#host, `${hostConfig}`);
    const whole = JSON.stringify(this.#document.value).includes('"$include"') ? files.document(config) : undefined;
    this.#included = fromOwnConfig(whole ?? {}, config).entries.filter(({ name }) => !this.#written(name));
  }

  get names(): string[] {
    const entries = [...this.#contribution.entries, ...this.#included, ...this.#block.entries];
    return [...new Set(entries.map(({ name }) => name))];
  }

  get settings(): Contribution["settings"] {
    return { ...this.#contribution.settings, ...this.#block.settings };
  }

  /** The entry that counts for a name, unexpanded. */
  get(name: string): unknown {
    return (this.#elsewhere(name) ?? this.#written(name))?.value;
  }

  /** Whether the plugin's block in OpenClaw's config has a setting, and so overrules this file. */
  isOverruled(option: string): boolean {
    return option in this.#block.settings;
  }

  /** Throws unless there is a server of this name. */
  require(name: string): void {
    if (this.names.includes(name)) return;
    const hint = this.shadowed(name)
      ? ` OpenClaw runs one itself. In a shell, "clawspan adopt" takes it over, and "openclaw mcp unset ${name}" removes it.`
      : didYouMean(name, this.names);
    throw new Fault("not-found", `There is no server "${name}".${hint}`);
  }

  /** Why a server cannot be changed here, if it cannot. */
  obstacle(name: string): string | undefined {
    const entry = this.#elsewhere(name);
    if (!entry) return undefined;
    return `it is set at ${entry.key} in ${entry.file === this.file ? "a file that this one includes" : entry.file}; edit it there`;
  }

  /** Whether OpenClaw runs a server of this name itself, so that agents would not get ours. */
  shadowed(name: string): boolean {
    const entry = valueAt(this.#host, "mcp", "servers", name);
    return isObject(entry) && !isFacadeUrl(entry.url);
  }

  set(name: string, entry: JsonObject): void {
    this.#requireHere(name);
    const model = this.#written(name) ?? this.#contribution.entries.find((each) => this.#isOurs(pathOf(each)));
    const holder = model ? pathOf(model).slice(0, -1) : [...this.#root, "servers"];
    this.#document.set([...holder, name], entry);
  }

  /** Makes an entry that is here read as `entry`. What stays the same keeps its comments. */
  change(name: string, entry: JsonObject): void {
    this.#requireHere(name);
    const written = this.#written(name);
    if (written) this.#update(pathOf(written), written.value, entry);
  }

  remove(name: string): void {
    this.#requireHere(name);
    // It may be under both `servers` and `mcpServers`.
    for (let entry = this.#written(name); entry; entry = this.#written(name)) {
      this.#document.set(pathOf(entry), undefined);
    }
  }

  setSetting(option: string, value: unknown): void {
    this.#document.set([...this.#root, option], value);
  }

  /** Only for `editOwnFile`, which holds the lock, and for the edits that it runs. */
  save(): void {
    this.#document.save({ secret: true });
  }

  get #contribution(): Contribution {
    const { entries, ...rest } = fromOwnConfig(this.#document.value, this.file);
    return { ...rest, entries: entries.filter(({ name }) => name !== "$include") };
  }

  get #root(): string[] {
    return isHostConfig(this.#document.value) ? pluginBlock("clawspan") : [];
  }

  #update(path: string[], before: unknown, after: unknown): void {
    if (!isObject(before) || !isObject(after)) return void this.#document.set(path, after);
    for (const key of Object.keys({ ...before, ...after })) this.#update([...path, key], before[key], after[key]);
  }

  #isOurs(path: string[]): boolean {
    return this.#root.every((key, index) => path[index] === key);
  }

  #written(name: string): RawEntry | undefined {
    return this.#contribution.entries.find((entry) => entry.name === name);
  }

  #elsewhere(name: string): RawEntry | undefined {
    return [...this.#block.entries, ...this.#included].find((entry) => entry.name === name);
  }

  #requireHere(name: string): void {
    const obstacle = this.obstacle(name);
    if (obstacle) throw new Fault("usage", `Server "${name}" was not changed: ${obstacle}.`);
  }
}
