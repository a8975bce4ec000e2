import type { LocalTarget } from "../../../config/server-config.ts";
import type { Copy, Pin } from "./folders.ts";
import type { Package, Request } from "./request.ts";
import type { Run } from "./run.ts";

/** What is started in the place of an entry's command line. */
export interface Program {
  target: LocalTarget;
  /** What it must be able to read. */
  folders: string[];
}

/** One errand to npm or uv, for one entry. */
export interface Job {
  request: Request;
  target: LocalTarget;
  confined: boolean;
  run: Run;
}

/** What an install is to end up with. */
export interface Choice {
  /** By package name. One that is absent is resolved afresh. */
  versions?: Pin["versions"];
  /** An earlier install's `tree`, to be repeated. */
  tree?: object;
  /** What the manager has cached of the registry's lists does not count. */
  refresh?: boolean;
}

export interface Installed extends Pick<Copy, "bin" | "program" | "needs" | "reads" | "roots"> {
  versions: Pin["versions"];
  /** The versions of all that the packages depend on, in the manager's own form. */
  tree: object;
}

/** What the runner has from the times when it started the server itself. */
export interface Cached extends Choice, Pick<Copy, "roots"> {
  folder: string;
}

/** What differs between npm and uv. */
export interface Manager {
  /** Undefined if the runner would use a package that the user has installed, or would refuse to install. */
  survey(job: Job): Promise<{ cached?: Cached } | undefined>;
  /** Undefined if the package turns out to have no program that we can start. */
  install(job: Job, folder: string, choice: Choice): Promise<Installed | undefined>;
  /** The version that a package would resolve to now. */
  resolve(job: Job, wanted: Pick<Package, "name" | "spec">, copy: Copy | undefined): Promise<string>;
}
