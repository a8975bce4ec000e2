import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Paths } from "../../../config/paths.ts";
import { draftIn } from "../../../drafts.ts";
import { digest, isObject, parseJson } from "../../../json.ts";
import { LIMITS } from "../../../limits.ts";
import { lock, whenUnlocked } from "../../../store/lock.ts";
import { makePrivateFolder } from "../../../store/secret-file.ts";

/** The versions that one command line of a server has resolved to. It outlives the installed copy. */
export interface Pin {
  /** By package name. */
  versions: Record<string, string>;
  /** The id of the copy that new connections start. */
  copy: string;
  /** The configs that have such an entry, each as its files. */
  configs: string[][];
  /** When the registry was last asked for a newer version. */
  checkedAt: number;
  /** How it came to these versions, if they are not its first. */
  updated?: "on request" | "in the background";
}

/** By path, a file's stamps in a copy and among the kept files, when the two were last brought in step. */
export type Ledger = Record<string, [inCopy: string | null, kept: string | null]>;

/** One installed copy of a server's packages. Writing this beside its folder is what completes an install. */
export interface Copy {
  id: string;
  /** `runtime` is what it was built for, such as a major version of Node. */
  build: { runtime: string; confined: boolean };
  /** The folder of its programs, and the one that the server's package names. */
  bin: string;
  program?: string;
  /** Files without which it is broken. */
  needs: string[];
  /** What a confined one reads beside its own folder, such as its Python. */
  reads?: string[];
  /** By package name, the folder in which a server may keep files beside its code. */
  roots: Record<string, string>;
}

/** Undefined for a file that is missing or damaged. */
export function readJson<T>(file: string): T | undefined {
  try {
    const value = parseJson(readFileSync(file, "utf8"));
    return isObject(value) ? (value as T) : undefined;
  } catch {
    return undefined;
  }
}

export function writeJson(file: string, value: object): void {
  makePrivateFolder(dirname(file));
  const draft = draftIn(dirname(file));
  writeFileSync(draft, JSON.stringify(value), { mode: 0o600, flush: true });
  renameSync(draft, file);
}

export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** Whether a copy can be started, where that `build` is needed. */
export function isWhole(copy: Copy | undefined, build: Copy["build"]): copy is Copy {
  return copy !== undefined && digest(copy.build) === digest(build) && copy.needs.every(existsSync);
}

/** What tells one config from the others that share the state folder. */
export function filesOf({ config, draftOf = config, hostConfig }: Paths): string[] {
  return hostConfig ? [draftOf, hostConfig] : [draftOf];
}

export const packagesIn = (home: string): string => join(home, "packages");

/** Where one server's installs are. All of `packages` can be made again from `records`. */
export class InstallFolders {
  readonly id: string;
  readonly packages: string;
  readonly records: string;
  /** What the server has kept beside its code. */
  readonly kept: string;
  /** Kept files that lost to others of the same name. */
  readonly setAside: string;
  readonly #home: string;
  readonly #locks: string;

  /** The id is plain, because programs trip over a space or a `%` in their own path. */
  static of(home: string, server: string): InstallFolders {
    return new InstallFolders(home, `${server.replace(/[^\w-]/g, "_").slice(0, 32)}-${digest(server).slice(0, 8)}`);
  }

  static all(home: string): InstallFolders[] {
    const ids = new Set(["packages", "installs"].flatMap((folder) => namesIn(join(home, folder))));
    return [...ids].filter((id) => /-[\da-f]{8}$/.test(id)).map((id) => new InstallFolders(home, id));
  }

  private constructor(home: string, id: string) {
    this.id = id;
    this.packages = join(packagesIn(home), id);
    this.records = join(home, "installs", id);
    this.kept = join(this.records, "files");
    this.setAside = join(this.records, "set-aside");
    this.#home = home;
    this.#locks = join(home, "locks");
  }

  /** Those of every other server. */
  get others(): InstallFolders[] {
    return InstallFolders.all(this.#home).filter(({ id }) => id !== this.id);
  }

  get keys(): string[] {
    return namesIn(this.records).flatMap((name) => /^(\w+)\.pin\.json$/.exec(name)?.[1] ?? []);
  }

  get copies(): Copy[] {
    return namesIn(this.packages).flatMap(
      (name) => (name.endsWith(".copy.json") && this.copy(name.slice(0, -10))) || [],
    );
  }

  /** `tree` has the versions of all that a pin's packages depend on. `npx` is the ledger of npx's own copy. */
  recordFile(key: string, kind: "pin" | "tree" | "npx"): string {
    return join(this.records, `${key}.${kind}.json`);
  }

  /** These are outside the copy's folder, which is all that a confined install may write to. */
  copyFile(id: string, kind: "copy" | "ledger"): string {
    return join(this.packages, `${id}.${kind}.json`);
  }

  folderOf(id: string): string {
    return join(this.packages, id);
  }

  pin(key: string): Pin | undefined {
    return readJson(this.recordFile(key, "pin"));
  }

  copy(id: string): Copy | undefined {
    return readJson(this.copyFile(id, "copy"));
  }

  /** Held for all of an install. */
  get installLock(): string {
    return join(this.#locks, `install-${this.id}`);
  }

  /** Shared by all who run a copy. */
  useLock(id: string): string {
    return join(this.#locks, `package-${id}`);
  }

  /** Runs `work` while nobody else changes this server's pins or kept files. */
  async changing<T>(work: () => T | Promise<T>): Promise<T> {
    const unlock = await whenUnlocked(() => lock(join(this.#locks, `records-${this.id}`)), LIMITS.lockWaitMs);
    return Promise.try(work).finally(unlock);
  }

  changePin(key: string, change: (pin: Pin) => Partial<Pin>): Promise<void> {
    return this.changing(() => {
      const pin = this.pin(key);
      if (pin) writeJson(this.recordFile(key, "pin"), { ...pin, ...change(pin) });
    });
  }
}
