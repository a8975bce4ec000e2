import { basename, dirname, join } from "node:path";
import type { LocalTarget } from "../../../config/server-config.ts";
import { digest } from "../../../json.ts";

// What an `npx` or `uvx` command line asks for. Any word that is not known here leaves the line to run as written.

export interface Package {
  name: string;
  /** As the package manager takes it. */
  spec: string;
  /** Its version, range or tag. Empty if it has none. */
  wanted: string;
}

export interface Request {
  manager: "npm" | "uv";
  /** The manager's own program, from the folder that the entry's command is in. */
  command: string;
  /** The first is the server's own. */
  packages: [Package, ...Package[]];
  /** Options that the install gets too. */
  options: string[];
  /** The program to run. Absent if the package's manifest decides. */
  program?: string;
  args: string[];
  /** It says `--yes`, which overrides npm's settings. */
  yes?: boolean;
}

interface Grammar {
  /** Options that make no difference to a package that is installed. */
  ignored: RegExp;
  switches: RegExp;
  takesValue: RegExp;
}

const NPM: Grammar = {
  ignored: /^(-[yqs]|--(yes(=true)?|quiet|silent|prefer-(on|off)line|no-(fund|audit|update-notifier)))$/,
  switches: /^--(ignore-scripts|legacy-peer-deps)$/,
  takesValue: /^(-p|--(package|registry|loglevel))$/,
};
const UV: Grammar = {
  ignored: /^(-q+|--(quiet|no-progress))$/,
  switches: /^--(native-tls|system-certs|no-index|no-config|isolated)$/,
  takesValue: /^(-[pwif]|--(from|with|python|index|(default-|extra-)?index(-url)?|find-links|prerelease))$/,
};

const NPM_PACKAGE = /^((?:@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*|+ -]*))?$/i;
const PYTHON_PACKAGE = /^([a-z\d][\w.-]*)(\[[\w,. -]+\])?\s*(?:@(latest|\d[\w.!+]*)|([<>=!~][\w.*<>=!~,+ ]+))?$/i;
const ARCHIVE = /\.(tgz|tar|tar\.gz|zip|whl|py)$/i;
const PROGRAM = /^\w[\w.-]*$/;

/** The options before the first other word, and the words from there on. */
function split(words: string[], grammar: Grammar): { options: [string, string?][]; rest: string[] } | undefined {
  const options: [string, string?][] = [];
  const rest = [...words];
  while (rest[0]?.startsWith("-")) {
    const word = rest.shift() as string;
    if (word === "--") break;
    const [, name = word, inline] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (grammar.takesValue.test(name)) options.push([name, inline ?? rest.shift() ?? ""]);
    else if (grammar.switches.test(word) || grammar.ignored.test(word)) options.push([word]);
    else return undefined;
  }
  return { options, rest };
}

function npmPackage(spec = ""): Package | undefined {
  const [, name, wanted = ""] = NPM_PACKAGE.exec(spec) ?? [];
  return name && !ARCHIVE.test(spec) ? { name, spec, wanted } : undefined;
}

/** Python takes `A_b` and `a-b` for one name. */
export const pythonName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, "-");

function pythonPackage(text = ""): Package | undefined {
  const [, name, extras = "", at, range = ""] = PYTHON_PACKAGE.exec(text) ?? [];
  if (!name || ARCHIVE.test(text) || /^(python|pypy|cpython)w?[\d.]*$/i.test(name)) return undefined;
  const bounds = at && at !== "latest" ? `==${at}` : range;
  return { name: pythonName(name), spec: name + extras + bounds, wanted: at === "latest" ? at : bounds };
}

function areUnderstood(packages: (Package | undefined)[]): packages is Request["packages"] {
  return packages.length > 0 && packages.every(Boolean);
}

const written = ([name, value]: [string, string?]): string[] => (value === undefined ? [name] : [name, value]);

function npmRequest(command: string, words: string[], isNpx: boolean): Request | undefined {
  const { options = [], rest: [first, ...args] = [] } = split(words, NPM) ?? {};
  if (first === undefined) return undefined;
  if (!isNpx) {
    // `npm exec` reads options as its own up to a `--`, wherever they stand, and has another meaning for `-p`.
    const dashes = words.indexOf("--");
    const own = dashes === -1 ? args : args.slice(0, Math.max(0, args.length - (words.length - dashes)));
    if (own.some((word) => word.startsWith("-")) || options.some(([name]) => name === "-p")) return undefined;
    if (dashes >= words.length - args.length) args.splice(own.length, 1);
  }
  const named = options.flatMap(([name, value]) => (/^(-p|--package)$/.test(name) ? `${value}` : []));
  const packages = (named.length > 0 ? named : [first]).map(npmPackage);
  if (!areUnderstood(packages) || (named.length > 0 && !PROGRAM.test(first))) return undefined;
  return {
    manager: "npm",
    command,
    packages,
    options: options.filter(([name]) => name === "--registry" || NPM.switches.test(name)).flatMap(written),
    program: named.length > 0 ? first : undefined,
    args,
    yes: options.some(([name]) => /^(-y|--yes)/.test(name)),
  };
}

function uvRequest(command: string, words: string[]): Request | undefined {
  const { options = [], rest: [first, ...args] = [] } = split(words, UV) ?? {};
  const from = options.findLast(([name]) => name === "--from")?.[1];
  // A comma also stands between a package's extras, and between its bounds.
  const others = options.flatMap(([name, value = ""]) =>
    /^(-w|--with)$/.test(name) ? value.split(/,\s*(?=[a-z\d])(?![^[]*\])/i) : [],
  );
  const packages = [from ?? first, ...others].map(pythonPackage);
  const program = from ? first : /^[\w.-]*/.exec(first ?? "")?.[0];
  if (!areUnderstood(packages) || !program || !PROGRAM.test(program)) return undefined;
  const kept = options.filter(([name]) => !/^(-w|--(with|from|isolated))$/.test(name) && !UV.ignored.test(name));
  return { manager: "uv", command, packages, options: kept.flatMap(written), program, args };
}

/** Undefined for a command line that runs as written. */
export function requestOf({ command, args }: Pick<LocalTarget, "command" | "args">): Request | undefined {
  const [, runner, extension = ""] = /^(npx|npm|uvx|uv)(\.cmd|\.exe)?$/.exec(basename(command)) ?? [];
  const beside = (name: string): string =>
    basename(command) === command ? name + extension : join(dirname(command), name + extension);
  const [first, second] = args;
  if (runner === "npx") return npmRequest(beside("npm"), args, true);
  if (runner === "npm" && (first === "exec" || first === "x")) return npmRequest(command, args.slice(1), false);
  if (runner === "uvx") return uvRequest(beside("uv"), args);
  if (runner === "uv" && first === "tool" && second === "run") return uvRequest(command, args.slice(2));
  return undefined;
}

/** The same for two command lines that install the same. */
export function keyOf({ manager, packages, options }: Request): string {
  return digest([manager, packages, options]).slice(0, 16);
}
