import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { split } from "shlex";
import { isObject, type JsonObject, mapStrings, valueAt } from "../../json.ts";
import { SERVER_ALIASES, serverSchema } from "../schema.ts";
import { type Dialect, reference, translate } from "./dialects.ts";

/** A server from elsewhere, in our form. With no `entry`, it cannot come, and the notes say why. */
export interface Arrival {
  name: string;
  entry?: JsonObject;
  /** What changed on the way, or was left behind. */
  notes: string[];
}

/** An entry on its way into our form. */
export class Conversion {
  readonly entry: JsonObject = {};
  readonly notes: string[] = [];
  readonly dialect: Dialect;

  constructor(dialect: Dialect) {
    this.dialect = dialect;
  }

  /** Adds to one of the entry's objects. */
  put(option: string, key: string, value: unknown): void {
    if (value === undefined) return;
    this.entry[option] = { ...(isObject(this.entry[option]) && this.entry[option]), [key]: value };
  }

  exclude(tools: unknown): void {
    const all = [valueAt(this.entry, "toolFilter", "exclude") ?? [], tools].flat();
    if (all.length > 0) this.put("toolFilter", "exclude", [...new Set(all)]);
  }

  /** Elsewhere an empty list allows nothing. Ours would allow everything. */
  include(tools: unknown): void {
    if (Array.isArray(tools) && tools.length === 0) this.exclude("*");
    else this.put("toolFilter", "include", [tools].flat());
  }

  ask(tools: string): void {
    this.put("approval", tools, "ask");
  }

  /** For a restriction that we cannot keep: to run without it is the user's decision. */
  turnOff(reason: string): void {
    this.entry.enabled = false;
    this.notes.push(`${reason}, so the server is turned off`);
  }

  drop(option: string, remark = ""): void {
    this.notes.push(`"${option}" is not carried${remark && `: ${remark}`}`);
  }

  variable(name: unknown): string {
    return reference(`${name}`, this.notes);
  }
}

type Rule = (value: unknown, to: Conversion, option: string) => void;

const members = (value: unknown): [string, unknown][] => Object.entries(isObject(value) ? value : {});
const words = (value: unknown): unknown => (typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value);
const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

const as =
  (ours: string, factor?: number): Rule =>
  (value, to) => {
    to.entry[ours] = factor && typeof value === "number" ? Math.round(value * factor) : value;
  };
const inAuth =
  (ours: string, convert = (value: unknown): unknown => value): Rule =>
  (value, to) =>
    to.put("auth", ours, convert(value));
const each =
  (ours: string): Rule =>
  (value, to, option) => {
    if (!isObject(value)) return as(ours)(value, to, option);
    for (const [key, item] of members(value)) to.put(ours, key, item ?? undefined);
  };
const ignore: Rule = () => {};
const redirectUrl: Rule = (value, to) => to.put("oauth", "redirectUrl", value);

/** The members of `auth` and `oauth` that are spelled otherwise elsewhere. */
const SIGN_IN: [string, Rule][] = [
  ["clientid", inAuth("clientId")],
  ["clientsecret", inAuth("clientSecret")],
  ["scopes scope", inAuth("scopes", words)],
  ["redirecturi redirecturl", redirectUrl],
  ["identity clientmetadataurl", (value, to, option) => to.put("oauth", option, value)],
  ["authorizationserverurl grant privatekey resource", (value, to, option) => to.put("auth", option, value)],
  ["enabled", ignore],
];

function ruleFor(rules: [string, Rule][], option: string): Rule | undefined {
  const simple = option.toLowerCase().replaceAll("_", "");
  return rules.find(([spellings]) => spellings.split(" ").includes(simple))?.[1];
}

const signIn: Rule = (value, to, option) => {
  if (value === "oauth") to.entry.auth ??= {};
  else if (typeof value === "string") to.drop(option);
  if (valueAt(value, "enabled") === false) return;
  for (const [key, item] of members(value)) {
    const rule = ruleFor(SIGN_IN, key);
    if (rule) rule(item, to, key);
    else to.drop(`${option}.${key}`);
  }
};

const transport: Rule = (value, to) => {
  const kind = `${value}`.toLowerCase().replace(/[_-]/g, "");
  // All other kinds are detected, which also serves where the file names the wrong one.
  if (kind === "sse") to.entry.transport = "sse";
};

const command: Rule = (value, to) => {
  const [program, ...args] = Array.isArray(value) ? value : [value];
  to.entry.command = program;
  if (args.length > 0) to.entry.args = [...args, to.entry.args ?? []].flat();
};

const timeout: Rule = (value, to, option) => {
  if (to.dialect === "opencode") to.entry.connectTimeoutMs = value;
  else if (Number(value) >= 1000) to.entry.requestTimeoutMs = value;
  else to.drop(option, `${value} may be seconds or milliseconds; set "requestTimeoutMs"`);
};

const approvalMode = (mode: unknown, to: Conversion, option: string, tools = "*"): void => {
  if (mode === "approve" || mode === "auto") to.drop(option, 'see "approval"');
  else to.ask(tools);
};

const tools: Rule = (value, to, option) => {
  if (Array.isArray(value)) return value.includes("*") ? undefined : to.include(value);
  for (const [tool, settings] of members(value)) {
    for (const [key, item] of members(settings)) {
      if (key === "approval_mode") approvalMode(item, to, `${option}.${tool}.${key}`, tool);
      else if (key !== "enabled") to.drop(`${option}.${tool}.${key}`);
      else if (!item) to.exclude(tool);
    }
  }
};

const forwarded: Rule = (value, to) => {
  for (const item of [value].flat()) {
    const name = `${valueAt(item, "name") ?? item}`;
    // Codex passes a variable on only if it is set.
    if (valueAt(to.entry, "env", name) === undefined) to.put("env", name, reference(name, to.notes, ""));
  }
};

/** Every client's options, in lower case and with no underscores. No two clients use one word in two ways but `timeout`. */
const RULES: [string, Rule][] = [
  ["command", command],
  ["args", (value, to) => Object.assign(to.entry, { args: [to.entry.args ?? [], value].flat() })],
  ["url httpurl serverurl baseurl", as("url")],
  ["type transport transporttype", transport],
  ["env environment", each("env")],
  ["envvars", forwarded],
  ["envfile", (value, to, option) => to.drop(option, `list the variables of ${value} under "env"`)],
  ["headers httpheaders", each("headers")],
  [
    "envhttpheaders",
    (value, to) => {
      for (const [header, name] of members(value)) to.put("headers", header, to.variable(name));
    },
  ],
  ["bearertoken", as("apiKey")],
  ["bearertokenenv bearertokenenvvar", (value, to) => Object.assign(to.entry, { apiKey: to.variable(value) })],
  ["auth oauth", signIn],
  ["oauthclientid", inAuth("clientId")],
  ["oauthclientsecret", inAuth("clientSecret")],
  ["oauthclientsecretenv", (value, to) => to.put("auth", "clientSecret", to.variable(value))],
  ["oauthscope scopes", inAuth("scopes", words)],
  ["oauthresource", inAuth("resource")],
  ["oauthredirecturl", redirectUrl],
  ["timeout", timeout],
  ["startuptimeoutsec", as("connectTimeoutMs", 1000)],
  ["startuptimeoutms", as("connectTimeoutMs")],
  ["tooltimeoutsec", as("requestTimeoutMs", 1000)],
  ["enabled", (value, to) => value === true || Object.assign(to.entry, { enabled: false })],
  ["disabled", (value, to) => value === false || Object.assign(to.entry, { enabled: false })],
  ["enabledtools allowedtools includetools", (value, to) => to.include(value)],
  ["disabledtools blockedtools excludetools", (value, to) => to.exclude(value)],
  ["toolfilter", each("toolFilter")],
  ["tools", tools],
  ["defaulttoolsapprovalmode", (value, to, option) => approvalMode(value, to, option)],
  [
    "trust autoapprove alwaysallow",
    (value, to, option) => isSet(value) && to.drop(option, 'here no call is asked about unless "approval" says so'),
  ],
  ["sandbox sandboxenabled", (value, to) => isSet(value) && to.turnOff("its sandbox is not carried")],
  ["description name gallery version", ignore],
];

/** Makes a command or an argument that is a relative path keep its meaning wherever the hub runs. */
function anchor(entry: JsonObject, folder: string): void {
  if (typeof entry.command !== "string") return;
  const relative = (word: unknown): word is string =>
    typeof word === "string" && !isAbsolute(word) && /^[^~$]/.test(word);
  const paths = [/[\\/]/.test(entry.command) ? entry.command : [], entry.args].flat().filter(relative);
  if (relative(entry.cwd)) entry.cwd = resolve(folder, entry.cwd);
  else if (paths.some((path) => existsSync(resolve(folder, path)))) entry.cwd ??= folder;
}

/** The words of a shell's command line. Windows paths keep their backslashes. */
export function splitCommand(line: string): string[] {
  // A line that is copied from a web page may have no-break spaces.
  const joined = line.replace(/\\\r?\n|\u00a0/g, " ");
  return split(process.platform === "win32" ? joined.replaceAll("\\", "\\\\") : joined);
}

/** Some clients take a whole command line as `command`. */
function splitWholeLine(entry: JsonObject, folder: string): void {
  const { command, args } = entry;
  if (
    typeof command !== "string" ||
    [args ?? []].flat().length > 0 ||
    !/^[\w.-]+\s/.test(command) ||
    existsSync(resolve(folder, command))
  )
    return;
  try {
    const [program, ...rest] = splitCommand(command);
    Object.assign(entry, { command: program, args: rest });
  } catch {
    // An unclosed quote: it stays one word, and starting it will say so.
  }
}

/** One entry of any client, in our form. `folder` is the project that it belongs to. */
export function convert(source: JsonObject, dialect: Dialect, folder: string): Conversion {
  const to = new Conversion(dialect);
  const given = members(source.env).map(([name]) => name);
  for (const [option, written] of Object.entries(source)) {
    if (written === null) continue;
    const ours = SERVER_ALIASES.get(option) ?? option;
    const rule = ruleFor(RULES, option) ?? (Object.hasOwn(serverSchema.shape, ours) ? as(ours) : undefined);
    if (!rule) to.drop(option);
    else {
      const context = { dialect, folder, given, notes: to.notes };
      rule(
        mapStrings(written, (text) => translate(text, option, context)),
        to,
        option,
      );
    }
  }
  splitWholeLine(to.entry, folder);
  anchor(to.entry, folder);
  return to;
}
