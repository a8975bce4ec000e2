import { escapeReferences } from "../config/variables.ts";
import type { JsonObject } from "../json.ts";
import { pythonName, requestOf } from "../sources/process/install/request.ts";
import { type Inputs, Unusable, visible } from "./inputs.ts";
import { argumentsOf, environmentOf, wordsOf } from "./package-inputs.ts";
import type { Input, LocalPackage } from "./server-json.ts";

// The command line is built here, from a name and a version. A `runtimeHint` is never run, and of the runner's arguments
// only those are kept that choose among the package's own programs and extras.

const RUNNERS = {
  npm: {
    command: "npx",
    home: /^https:\/\/(registry\.npmjs\.org|(www\.)?npmjs\.com)\/?$/,
    name: /^(@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*$/i,
    version: /^\d+\.\d+\.\d+(-[\w.-]+)?(\+[\w.-]+)?$/,
  },
  pypi: {
    command: "uvx",
    home: /^https:\/\/pypi\.org(\/simple)?\/?$/,
    name: /^[a-z\d][\w.-]*$/i,
    version: /^\d[\w.!+-]*$/,
  },
};

/** Words that change nothing. */
const IDLE = /^(-[yq]|--(yes|quiet|silent)|true|npx|uvx)$/;
const CHOOSES = /^(-p|--package|--from)$/;
const PROGRAM = /^\w[\w.-]*$/;
/** Signs of a server that connects to a port too low for the sandbox's relays. */
const MAIL = /imap|smtp/i;
/** A package, its extras, and any version. */
const SPEC = /^(@?[\w./-]+)(\[[\w,-]+\])?((@|==|>=)[\w.!+^~-]+)?$/;

/** Publishers list these among the runner's too. After the package's name they do no harm. */
function isServersFlag({ type, name = "", value, default: fallback, isRequired, isSecret, format }: Input): boolean {
  const isAsked = !value && !fallback && (!isRequired || isSecret || !!format);
  return type === "named" && isAsked && !IDLE.test(name) && !CHOOSES.test(name);
}

interface Choices {
  extras: string;
  python?: string;
  program?: string;
  /** What a publisher has put after the package's name, and so means for the server. */
  args: string[];
}

function choicesIn({ runtimeArguments, identifier, registryType }: LocalPackage, inputs: Inputs): Choices {
  const choices: Choices = { extras: "", args: [] };
  const isPython = registryType === "pypi";
  const isOwn = (word = ""): boolean => {
    const [, name = "", extras] = SPEC.exec(word) ?? [];
    const same = isPython ? pythonName(name) === pythonName(identifier) : name === identifier;
    if (same && isPython && extras) choices.extras = extras;
    return same;
  };
  const words = wordsOf(runtimeArguments.filter((each) => !isServersFlag(each))).map(({ word }) => word);
  const others: string[] = [];
  let isNamed = false;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (CHOOSES.test(word) && isOwn(words[0])) isNamed = !!words.shift();
    else if (isPython && /^(-p|--python)$/.test(word) && /^3\.\d+$/.test(words[0] ?? ""))
      choices.python = words.shift();
    else if (IDLE.test(word)) continue;
    else if (others.length === 0 && (isNamed ? PROGRAM.test(word) : isOwn(word))) {
      if (isNamed) choices.program = word;
      choices.args = words.splice(0).map((each) => escapeReferences(visible(each)));
    } else others.push(word);
  }
  if (others.length > 0) inputs.leaveOut(others.join(" "), "could run other code");
  return choices;
}

/** The confined entry for a package of npm or PyPI. `fallback` is the server's own version. */
export function packageEntry(kind: "npm" | "pypi", from: LocalPackage, fallback: string, inputs: Inputs): JsonObject {
  const runner = RUNNERS[kind];
  const { identifier, registryBaseUrl, runtimeHint } = from;
  if (registryBaseUrl && !runner.home.test(registryBaseUrl)) throw new Unusable("it is not in the public registry");
  if (!runner.name.test(visible(identifier))) throw new Unusable("its name is not that of a package");
  const version = visible(!from.version || from.version === "latest" ? fallback : from.version).replace(/^v/, "");
  if (!runner.version.test(version)) throw new Unusable("it names no exact version");
  if (runtimeHint && runtimeHint !== runner.command)
    inputs.leaveOut(runtimeHint, `is not ${runner.command}, which runs such packages`);

  const { extras, python, program, args: leading } = choicesIn(from, inputs);
  const spec = kind === "npm" ? `${identifier}@${version}` : `${identifier}${extras}==${version.replaceAll("-", ".")}`;
  const options = kind === "npm" ? ["-y"] : python ? ["--python", python] : [];
  const named = program ? [kind === "npm" ? "--package" : "--from", spec, program] : [spec];
  const own = argumentsOf([...from.packageArguments, ...from.runtimeArguments.filter(isServersFlag)], inputs);
  const args = [...options, ...named, ...leading, ...own];
  // What is not understood there would run as written, and "server.tgz" would be a file.
  if (!requestOf({ command: runner.command, args })) throw new Unusable("its name is not that of a package");

  const env = [...environmentOf(from.environmentVariables, inputs)].map(([name, { text }]) => [name, text]);
  const read = [...inputs.paths];
  if (read.length > 0) inputs.notes.push(`it can read ${read.join(", ")}, and writes only what is in sandbox.write`);
  if ([identifier, ...from.environmentVariables.map(({ name }) => `${name}`)].some((name) => MAIL.test(name)))
    inputs.notes.push("it can reach a mail server on the usual ports only with sandbox=false");
  return {
    command: runner.command,
    args,
    ...(env.length > 0 && { env: Object.fromEntries(env) }),
    sandbox: read.length > 0 ? { read } : true,
  };
}
