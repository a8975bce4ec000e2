import type { Config } from "../config/loader.ts";
import { Fault, messageOf } from "../errors.ts";
import { lazy } from "../lazy.ts";
import { LIMITS } from "../limits.ts";
import { plural } from "../plural.ts";
import { FOREVER_MS, settlesWithin } from "../time.ts";
import type { Hit } from "./hits.ts";
import { REGISTRY_NAME } from "./names.ts";
import type { Listing } from "./server-json.ts";

const loadApi = lazy(() => import("./api.ts"));
const loadCopy = lazy(() => import("./copy.ts"));
const loadHits = lazy(() => import("./hits.ts"));
const loadSync = lazy(() => import("./sync.ts"));

/** A hub's `LiveConfig` is one. */
interface RegistryConfig {
  paths: { home: string };
  current: Pick<Config, "registry" | "errors" | "warnings">;
}

interface RunningSync {
  /** Resolves to why it failed, if it did. */
  ended: Promise<string | undefined>;
  watchers: Set<(servers: number) => void>;
}

const timeOf = (ms: number): string => new Date(ms).toLocaleString("sv").slice(0, -3);

/** The MCP registry that the config names, and the copy of its list. Nothing of the list stays in memory. */
export class Registry {
  readonly #config: RegistryConfig;
  readonly #closed = new AbortController();
  readonly #syncs = new Map<string, RunningSync>();

  constructor(config: RegistryConfig) {
    this.#config = config;
  }

  /** The best matches, after an update of the copy. Whoever is shown `onProgress` waits for a first copy to be whole. */
  async find(words: string, onProgress?: (servers: number) => void): Promise<{ hits: Hit[]; notes: string[] }> {
    const [{ copyFile, withCopy }, { hitsIn }] = await Promise.all([loadCopy(), loadHits()]);
    const url = this.#url;
    const file = copyFile(this.#config.paths.home, url);
    const isWhole = await withCopy(file, (copy) => copy.progress.syncedAt !== undefined);
    const { ended, watchers } = this.#sync(url, file);
    const { update, first } = LIMITS.registryWaitMs;
    if (onProgress) watchers.add(onProgress);
    const hasEnded = await settlesWithin(ended, isWhole ? update : onProgress ? FOREVER_MS : first);
    if (onProgress) watchers.delete(onProgress);
    const failure = hasEnded ? await ended : `The registry at ${url} is slow to answer.`;

    return withCopy(file, async (copy) => {
      const { size, progress } = copy;
      if (!failure) return { hits: await hitsIn(copy, words), notes: [] };
      if (size === 0 && !progress.syncedAt)
        throw new Fault("unreachable", `${failure} There is no copy of its list yet.`);
      const used = progress.syncedAt
        ? `This is from the copy of ${timeOf(progress.syncedAt)}.`
        : `This is from an incomplete copy, of ${plural(size, "server")}. Search again for the rest.`;
      return { hits: await hitsIn(copy, words), notes: [`${failure} ${used}`] };
    });
  }

  /**
   * One version of one server: as the registry has it now, or if that is down, as the copy has. Nothing if there
   * is no such server, or it was deleted. `notes` say if it is from the copy, or deprecated.
   */
  async lookUp(name: string, version = "latest"): Promise<(Listing & { notes: string[] }) | undefined> {
    if (!REGISTRY_NAME.test(name)) return undefined;
    const url = this.#url;
    const notes: string[] = [];
    await using api = new (await loadApi()).RegistryApi(url, this.#closed.signal);
    const listing = await api.listing(name, version).catch(async (error) => {
      const { copyFile, withCopy } = await loadCopy();
      const kept = await withCopy(copyFile(this.#config.paths.home, url), (copy) => copy.get(name));
      if (!kept || !["latest", kept.version].includes(version)) throw new Fault("unreachable", failureAt(url, error));
      notes.push("the registry is down, so this is from the copy of its list");
      return kept;
    });
    if (!listing || listing.status === "deleted") return undefined;
    if (listing.status === "deprecated") notes.push(`it is deprecated${listing.statusMessage.replace(/^./, ": $&")}`);
    return { ...listing, notes };
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all(this.#syncs.values().map(({ ended }) => ended));
  }

  get #url(): string {
    const { registry, errors, warnings } = this.#config.current;
    // In the official registry, a name from a private one could be a stranger's.
    if (errors.length > 0 || warnings.some((warning) => /[ ."]registry(: |")/.test(warning)))
      throw new Fault(
        "usage",
        "The config has a fault, so it is not certain which registry it names. See `clawspan doctor`.",
      );
    const { origin, pathname } = new URL(registry);
    return origin + pathname.replace(/(\/v0(\.1)?(\/servers)?)?\/*$/, "");
  }

  #sync(url: string, file: string): RunningSync {
    return this.#syncs.getOrInsertComputed(file, () => {
      const watchers: RunningSync["watchers"] = new Set();
      const onProgress = (servers: number): void => {
        for (const watcher of watchers) watcher(servers);
      };
      const ended = loadSync()
        .then(({ sync }) => sync({ url, file, signal: this.#closed.signal, onProgress }))
        .then(
          () => undefined,
          (error) => failureAt(url, error),
        )
        .finally(() => this.#syncs.delete(file));
      return { ended, watchers };
    });
  }
}

function failureAt(url: string, error: unknown): string {
  return `The registry at ${url} is unavailable: ${messageOf(error)}`;
}
