import { messageOf } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import type { LogSink } from "../log.ts";
import type { Config, ConfigLoader } from "./loader.ts";
import type { Paths } from "./paths.ts";

/** The config in force, kept in step with its files. */
export class LiveConfig {
  readonly loader: ConfigLoader;
  /** Called after each reload, in the order in which they were added. */
  readonly onChange = new Set<() => void>();
  readonly #log: LogSink;
  #current: Config;
  #reloading = Promise.resolve();
  #watcher?: NodeJS.Timeout;
  #closed = false;

  constructor(loader: ConfigLoader, first: Config, log: LogSink) {
    this.loader = loader;
    this.#current = first;
    this.#log = log;
  }

  get current(): Config {
    return this.#current;
  }

  get paths(): Paths {
    return this.loader.paths;
  }

  /** What is wrong with it, a line each. */
  get complaints(): string[] {
    const { errors, entries, warnings } = this.#current;
    return [...errors, ...entries.flatMap((entry) => entry.problem ?? []), ...warnings];
  }

  /** Logs what is wrong now, and from here on follows the files. */
  watch(): void {
    for (const complaint of this.complaints) this.#log.warn(complaint);
    this.#watcher = setInterval(() => this.reload(), LIMITS.configPollMs).unref();
  }

  /** Takes up any change in the files. */
  reload(): Promise<void> {
    this.#reloading = this.#reloading
      .then(async () => {
        if (!this.loader.changed() && !(await this.loader.hostSecretChanged())) return;
        const config = await this.loader.load();
        if (this.#closed) return;
        const known = new Set(this.complaints);
        this.#current = config;
        for (const complaint of this.complaints) if (!known.has(complaint)) this.#log.warn(complaint);
        for (const listener of this.onChange) listener();
      })
      .catch((error) => this.#log.warn(`The config could not be reloaded: ${messageOf(error)}`));
    return this.#reloading;
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#watcher);
  }
}
