import { randomBytes } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { quote } from "shlex";
import type { LocalTarget, ServerConfig } from "../../../config/server-config.ts";
import { Fault } from "../../../errors.ts";
import { same } from "../../../json.ts";
import { LIMITS } from "../../../limits.ts";
import type { Log } from "../../../log.ts";
import { isInside } from "../../../store/local-file.ts";
import { lock, whenUnlocked } from "../../../store/lock.ts";
import { makePrivateFolder } from "../../../store/secret-file.ts";
import type { HostGate } from "../host-gate.ts";
import { removeUnused } from "./cleanup.ts";
import { type Copy, type InstallFolders, isWhole, type Ledger, type Pin, readJson, writeJson } from "./folders.ts";
import { ledgerByComparing, ledgerOf, removeGained, syncCopies, syncSide } from "./kept-files.ts";
import type { Cached, Choice, Installed, Job, Manager, Program } from "./manager.ts";
import { npm } from "./npm.ts";
import { keyOf, type Request } from "./request.ts";
import { ManagerFailure, runnerFor } from "./run.ts";
import { uv } from "./uv.ts";

export interface InstallerParts {
  config: ServerConfig;
  target: LocalTarget;
  request: Request;
  folders: InstallFolders;
  configFiles: string[];
  log: Log;
  signal: AbortSignal;
  hosts?: HostGate;
  build: Copy["build"];
  programOf(copy: Copy): Program;
}

/** A copy that is installed, and that nobody else knows of yet. */
interface Draft extends Pick<Installed, "versions" | "tree"> {
  copy: Copy;
  ledger: Ledger;
}

/** npm's words for a version that the registry does not have. */
const WITHDRAWN = /\bcode (ETARGET|E404)\b/;

/** Installs one entry's packages, and moves them to other versions. Each is one errand, with one time limit. */
export class Installer {
  readonly #parts: InstallerParts;
  readonly #key: string;
  readonly #manager: Manager;
  readonly #signal: AbortSignal;
  readonly #job: Job;

  constructor(parts: InstallerParts) {
    const { request, target, config, build } = parts;
    this.#parts = parts;
    this.#key = keyOf(request);
    this.#manager = { npm, uv }[request.manager];
    this.#signal = AbortSignal.any([parts.signal, AbortSignal.timeout(LIMITS.installMs)]);
    const run = runnerFor(request.command, target, config, this.#signal, parts.hosts);
    this.#job = { request, target, confined: build.confined, run };
  }

  /** Sees to it that there is a whole copy of the pinned versions, or of first ones. False if the entry must run as written. */
  install(): Promise<boolean> {
    const { folders, build, config } = this.#parts;
    return this.#alone("it could not start: ", async () => {
      const pin = folders.pin(this.#key);
      if (!pin) return this.#installFirst();
      if (isWhole(folders.copy(pin.copy), build)) return true;
      const stored = readJson<{ tree: object; confined: boolean }>(folders.recordFile(this.#key, "tree"));
      // A confined install could have written anything into its tree.
      const tree = stored?.confined && !build.confined ? undefined : stored?.tree;
      const draft = await this.#draft({ versions: pin.versions, tree }).catch((error) => {
        if (error instanceof ManagerFailure && WITHDRAWN.test(error.message))
          error.message += `\nIf its version has been withdrawn: clawspan update ${quote(config.name)}`;
        throw error;
      });
      if (draft) await this.#commit(draft, {});
      return draft !== undefined;
    });
  }

  /** The version that the server's own package would resolve to now, and its latest, which the entry may rule out. */
  async available(): Promise<{ allowed: string; latest: string }> {
    const [{ name, spec, wanted }] = this.#parts.request.packages;
    const resolve = (spec: string): Promise<string> => this.#resolve({ name, spec });
    const [allowed, latest] = await Promise.all([
      resolve(spec),
      wanted && wanted !== "latest" ? resolve(name) : "",
    ]).catch((error) => Promise.reject(this.#explained("", "look up", error)));
    return { allowed, latest: latest || allowed };
  }

  /** Moves to the newest versions that the entry allows, if `trial` passes for them. Undefined if there are none. */
  update<T>(updated: Pin["updated"], trial: (program: Program, version: string) => Promise<T>): Promise<T | undefined> {
    const { folders, request, programOf } = this.#parts;
    return this.#alone("", async () => {
      const resolved = request.packages.map(async (each) => [each.name, await this.#resolve(each)]);
      const versions = Object.fromEntries(await Promise.all(resolved));
      await folders.changePin(this.#key, () => ({ checkedAt: Date.now() }));
      const isPinned = (found: Pin["versions"]): boolean => same(found, folders.pin(this.#key)?.versions);
      if (isPinned(versions)) return undefined;
      // Python's packages are resolved together, so the newest of each may not fit the others.
      const draft = await this.#draft(request.manager === "npm" ? { versions } : { refresh: true });
      if (!draft) throw new ManagerFailure(`Its new version has no program "${request.program}".`);
      if (isPinned(draft.versions)) return undefined;
      const { copy, ledger } = draft;
      // It may need its files to start. What it does to them in the trial is dropped.
      await folders.changing(async () => {
        await syncCopies(folders, this.#parts.log.warn);
        const folder = folders.folderOf(copy.id);
        await syncSide(folders, { folder, roots: copy.roots, ledger: { ...ledger }, gives: false, takes: true });
      });
      const outcome = await trial(programOf(copy), `${draft.versions[request.packages[0].name]}`);
      await removeGained(copy.roots, ledger);
      await this.#commit(draft, { updated });
      return outcome;
    });
  }

  async #installFirst(): Promise<boolean> {
    const found = await this.#manager.survey(this.#job);
    if (!found) return false;
    const { cached } = found;
    const draft = await this.#draft(cached ?? {}).catch((error) => {
      if (!cached || !(error instanceof ManagerFailure) || !WITHDRAWN.test(error.message)) throw error;
      this.#parts.log.warn("the version in npx's cache has been withdrawn, so it gets the newest.");
      return this.#draft({});
    });
    if (!draft) return false;
    this.#tellOfOthersFiles();
    await this.#commit(draft, { checkedAt: cached ? 0 : Date.now() }, cached);
    return true;
  }

  /** Files are kept by an entry's name, so one that was renamed would seem to have lost them. */
  #tellOfOthersFiles(): void {
    const { folders, request, log } = this.#parts;
    const filesIn = ({ kept }: InstallFolders): string => join(kept, request.packages[0].name);
    if (existsSync(filesIn(folders))) return;
    for (const other of folders.others.map(filesIn).filter(existsSync))
      log.info(
        `it starts without the files in ${other}, which are another entry's. A renamed entry gets them back with its old name.`,
      );
  }

  #resolve(wanted: { name: string; spec: string }): Promise<string> {
    const { folders } = this.#parts;
    const pin = folders.pin(this.#key);
    return this.#manager.resolve(this.#job, wanted, pin && folders.copy(pin.copy));
  }

  /** Programs remember the folder that they were installed in, so each copy is made in its final place. */
  async #draft(choice: Choice): Promise<Draft | undefined> {
    const { folders, build } = this.#parts;
    const id = randomBytes(6).toString("hex");
    makePrivateFolder(folders.folderOf(id));
    const installed = await this.#manager.install(this.#job, folders.folderOf(id), choice);
    if (!installed) return undefined;
    const { versions, tree, ...copy } = installed;
    // We write into these, and the sandbox opens what a program's link leads to.
    const own = [...Object.values(copy.roots), join(copy.bin, this.#parts.request.program ?? copy.program ?? "")];
    const folder = realpathSync(folders.folderOf(id));
    if (own.some((path) => existsSync(path) && !isInside(folder, realpathSync(path))))
      throw new ManagerFailure("It has left a link that leads out of its folder.");
    return { versions, tree, copy: { ...copy, id, build }, ledger: await ledgerOf(copy.roots) };
  }

  /** The pin is written last. Until then, a kill leaves only a folder that nothing names. */
  #commit(draft: Draft, change: Partial<Pin>, cached?: Cached): Promise<void> {
    const { folders, configFiles, log, request } = this.#parts;
    const { copy, ledger, versions, tree } = draft;
    return folders.changing(async () => {
      await syncCopies(folders, log.warn);
      if (cached) await this.#takeOver(cached, draft);
      await syncSide(folders, {
        folder: folders.folderOf(copy.id),
        roots: copy.roots,
        ledger,
        gives: false,
        takes: true,
      });
      writeJson(folders.copyFile(copy.id, "ledger"), ledger);
      writeJson(folders.copyFile(copy.id, "copy"), copy);
      writeJson(folders.recordFile(this.#key, "tree"), { tree, confined: copy.build.confined });
      const pin = {
        configs: [configFiles],
        checkedAt: 0,
        ...folders.pin(this.#key),
        ...change,
        versions,
        copy: copy.id,
      };
      writeJson(folders.recordFile(this.#key, "pin"), pin satisfies Pin);
      log.debug(`installed ${request.packages.map(({ name }) => `${name} ${versions[name]}`).join(", ")}`);
    });
  }

  /** Keeps what the server has written in npx's cache. That is left as it is, since other programs may run it. */
  async #takeOver({ folder, roots, versions }: Cached, draft: Draft): Promise<void> {
    const { folders, log } = this.#parts;
    const file = folders.recordFile(this.#key, "npx");
    const earlier = Object.entries(readJson<{ ledger: Ledger }>(file)?.ledger ?? {}).filter(([, [, kept]]) => kept);
    const brought = await ledgerByComparing(roots, draft.copy.roots, same(versions, draft.versions));
    const ledger = { ...brought, ...Object.fromEntries(earlier) };
    const { copied, conflicts } = await syncSide(folders, { folder, roots, ledger, gives: true, takes: false });
    writeJson(file, { ledger });
    if (copied.length > 0)
      log.info(`it has its own copy of ${copied.join(", ")} now. Other entries and programs no longer share that.`);
    if (conflicts.length > 0) log.warn(`it keeps its own ${conflicts.join(", ")}. npx has another in ${folder}.`);
  }

  /** Runs `work` while no other process installs for this server, and removes what is left over. */
  async #alone<T>(lead: string, work: () => Promise<T>): Promise<T> {
    const { folders, log } = this.#parts;
    try {
      const unlock = await whenUnlocked(() => {
        this.#signal.throwIfAborted();
        return lock(folders.installLock);
      }, Infinity);
      return await work().finally(() =>
        removeUnused(folders, log.warn)
          .catch((error) => log.warn(`its old installs could not be removed: ${error}`))
          .finally(unlock),
      );
    } catch (error) {
      throw this.#explained(lead, "install", error);
    }
  }

  #explained(lead: string, verb: string, error: unknown): unknown {
    const { request, signal } = this.#parts;
    const failed = `${lead}${request.manager} could not ${verb} ${request.packages[0].spec}`;
    if (error instanceof ManagerFailure) return new Fault("unreachable", `${failed}:\n${error.message}`);
    const isLate = error === this.#signal.reason && !signal.aborted;
    return isLate ? new Fault("unreachable", `${failed} within ${LIMITS.installMs / 60_000} minutes.`) : error;
  }
}
