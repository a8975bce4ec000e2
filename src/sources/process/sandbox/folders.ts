import { existsSync, lstatSync, mkdirSync, readdirSync, readlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Confinement } from "../../../config/confinement.ts";
import { isInside } from "../../../store/local-file.ts";
import { packagesIn } from "../install/folders.ts";

export type Access = "none" | "read" | "write";

/** Where other programs keep what is theirs. */
const SCRATCH = ["/tmp", "/var/tmp", "/run/user", "/run/secrets"];
/** No program runs with one of these hidden. */
const VITAL = ["/", "/etc", "/private/etc"];
/** As in Linux. */
const MOST_LINKS = 40;

export interface Way {
  /** With no link in it. It need not exist. */
  real: string;
  /** By where it lies, the text of each link on the way. */
  links: Map<string, string>;
}

/** Follows an absolute path, link by link. */
export function wayTo(path: string): Way {
  const links = new Map<string, string>();
  const names = path.split("/");
  let real = "/";
  for (let followed = 0; names.length > 0;) {
    const next = join(real, names.shift() as string);
    const text = linkAt(next);
    if (text === undefined || ++followed > MOST_LINKS) real = next;
    else {
      links.set(next, text);
      names.unshift(...text.split("/"));
      if (text.startsWith("/")) real = "/";
    }
  }
  return { real, links };
}

function linkAt(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
  } catch {
    return undefined;
  }
}

const realOf = (path: string): string => wayTo(path).real;

/** What a confined program may do with each path. The deepest rule holds, and where there is none it may read. */
export class Folders {
  /** Links that lead to what is open. They are made again where they lie in a hidden folder. */
  readonly links = new Map<string, string>();
  readonly #rules = new Map<string, Access>();
  readonly #states: string[];
  readonly #configFiles: string[];
  readonly #writable: string[];
  readonly #packages: string;

  constructor({ state, states, configFiles, read, write, data }: Confinement, temp: string) {
    this.#states = states.map(realOf);
    this.#packages = realOf(packagesIn(state));
    this.#configFiles = configFiles.map(realOf).filter((file) => existsSync(file));
    // An editor replaces a file, and only a hidden folder hides the new one too.
    const hidden = [homedir(), tmpdir(), ...SCRATCH].map(realOf).concat(this.#states, this.#configFiles.map(dirname));
    for (const path of [...hidden, ...this.#configFiles]) if (!VITAL.includes(path)) this.#rules.set(path, "none");
    this.#writable = [data, temp, ...write].map(realOf);
    for (const path of [data, temp, ...write]) this.#grant(path, "write");
    for (const path of read) this.#grant(path, "read");
  }

  /** Takes a path with no link in it. */
  accessTo(path: string): Access {
    for (let at = path; ; at = dirname(at)) {
      const access = this.#rules.get(at);
      if (access || at === "/") return access ?? "read";
    }
  }

  with(access: Access): string[] {
    return [...this.#rules].filter(([, each]) => each === access).map(([path]) => path);
  }

  /** Whether to open a folder would open a home folder, a state folder or the like as a whole. */
  isTooWide(path: string): boolean {
    const whole = [homedir(), tmpdir(), ...SCRATCH].map(realOf).concat(this.#states);
    return whole.some((folder) => isInside(realOf(path), folder));
  }

  /** Whether a path is in a package that we have installed. */
  isInstalled(path: string): boolean {
    return isInside(this.#packages, realOf(path));
  }

  /** Whether the confined program could have chosen where a path leads, or what it holds. */
  isItsOwnWork(path: string): boolean {
    const { real, links } = wayTo(path);
    return [real, ...links.keys()].some((each) => this.#isWritable(each));
  }

  /** Opens a part of the program itself for reading, if that is there and opens nothing more. */
  openProgram(path: string): void {
    if (!existsSync(path) || this.isTooWide(path) || this.#configFiles.includes(realOf(path))) return;
    if (!this.isItsOwnWork(path)) this.#grant(path, "read");
  }

  #isWritable(path: string): boolean {
    return this.#writable.some((folder) => isInside(folder, path));
  }

  #grant(path: string, access: "read" | "write"): void {
    const { real, links } = wayTo(resolve(path));
    const planted = links.keys().find((link) => this.#isWritable(link));
    if (planted && !this.#writable.some((folder) => folder !== real && isInside(folder, real)))
      throw new Error(`${planted} is a link in a folder that it can write. Name the folder that the link leads to`);
    if (this.#states.includes(real) || this.#configFiles.includes(real))
      throw new Error(`${path} holds secrets of Clawspan or OpenClaw, and is never opened. Name a folder further in`);
    for (const [link, text] of links) this.links.set(link, text);
    const config = this.#configFiles.find((file) => dirname(file) === real);
    if (access === "write") {
      if (config) throw new Error(`it could rewrite ${config}. Move that file, or name a folder further in`);
      if (!existsSync(real)) mkdirSync(real, { recursive: true, mode: 0o700 });
      this.#rules.set(real, access);
    } else if (config && !VITAL.includes(real)) {
      for (const name of readdirSync(real)) this.#openEntry(join(real, name));
    } else if (existsSync(real) && this.accessTo(real) !== "write") this.#rules.set(real, access);
  }

  /** One of the things that lie beside a config file. */
  #openEntry(path: string): void {
    const text = linkAt(path);
    // Editors keep copies under longer names.
    if (this.#rules.has(path) || this.#configFiles.some((file) => path.startsWith(`${file}.`) || path === `${file}~`))
      return;
    if (text === undefined) this.#rules.set(path, "read");
    else this.links.set(path, text);
  }
}
