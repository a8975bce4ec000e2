import { isObject, membersOf, valueAt } from "../../json.ts";
import { FOREVER_MS } from "../../time.ts";
import { SERVER_ALIASES, serverSchema } from "../schema.ts";
import type { Conversion } from "./conversion.ts";
import { type Dialect, reference } from "./dialects.ts";

type Rule = (value: unknown, to: Conversion, option: string) => void;

const members = (value: unknown): [string, unknown][] => Object.entries(membersOf(value));
const words = (value: unknown): unknown => (typeof value === "string" ? value.split(/[\s,]+/).filter(Boolean) : value);
const isSet = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value));

const as =
  (ours: string): Rule =>
  (value, to) => {
    to.entry[ours] = value;
  };
/** A time in units of `unitMs`, which may be written in quotes. */
const duration =
  (ours: string, unitMs = 1): Rule =>
  (value, to, option) => {
    const ms = Math.round(Number(value) * unitMs);
    if (ms > 0) to.entry[ours] = Math.min(ms, FOREVER_MS);
    else to.drop(option, `expected a number above 0; set "${ours}"`);
  };
const connectTimeout = duration("connectTimeoutMs");
const requestTimeout = duration("requestTimeoutMs");
const inAuth =
  (ours: string, convert = (value: unknown): unknown => value): Rule =>
  (value, to) =>
    to.put("auth", ours, convert(value));
const each =
  (ours: string): Rule =>
  (value, to, option) => {
    // Some clients, as Docker Compose does, take a list of NAME=value.
    const pairs = Array.isArray(value)
      ? value.map((item) => /^([\w-]+)=(.*)$/s.exec(`${item}`)?.slice(1))
      : [undefined];
    const map = pairs.every((pair) => pair !== undefined) ? Object.fromEntries(pairs) : value;
    if (!isObject(map)) return as(ours)(value, to, option);
    for (const [key, item] of members(map)) to.put(ours, key, item ?? undefined);
  };
const ignore: Rule = () => {};
const redirectUrl: Rule = (value, to) => {
  // Kiro also takes a host and a port, or a port alone.
  const [, host, port] = /^([\w.]*):(\d+)$/.exec(`${value}`) ?? [];
  const address = port ? `http://${host || "127.0.0.1"}:${port}` : `${value}`;
  // With no port, Codex listens on any that is free.
  to.put("oauth", "redirectUrl", to.dialect === "codex" ? withPort(address, 0) : address);
};

const withPort = (address: string, port: unknown): string =>
  address.replace(/^(http:\/\/(?:127\.0\.0\.1|localhost))(?::0)?(?=\/|$)/, (_whole, origin) => `${origin}:${port}`);

/** A provider knows a client by its whole redirect address, which each client builds from the port in its own way. */
const USUAL_REDIRECTS: Partial<Record<Dialect, string>> = {
  codex: "http://127.0.0.1/callback",
  opencode: "http://127.0.0.1/mcp/oauth/callback",
};

const callbackPort: Rule = (port, to) => {
  const address = valueAt(to.entry, "oauth", "redirectUrl") ?? USUAL_REDIRECTS[to.dialect];
  to.put("oauth", "redirectUrl", withPort(`${address ?? "http://localhost/callback"}`, port));
};

const metadataUrl: Rule = (value, to, option) => {
  const issuer = `${value}`.replace(/\/\.well-known\/(oauth-authorization-server|openid-configuration)/, "");
  if (issuer === value) to.drop(`oauth.${option}`, 'set "auth.authorizationServerUrl"');
  else to.put("auth", "authorizationServerUrl", issuer);
};

/** The members of `auth` and `oauth` that are spelled otherwise elsewhere. */
const SIGN_IN: [string, Rule][] = [
  ["clientid", inAuth("clientId")],
  ["clientsecret", inAuth("clientSecret")],
  ["scopes scope", inAuth("scopes", words)],
  ["redirecturi redirecturl callbackurl", redirectUrl],
  ["callbackport", callbackPort],
  ["authservermetadataurl", metadataUrl],
  ["identity clientmetadataurl", (value, to, option) => to.put("oauth", option, value)],
  ["authorizationserverurl grant privatekey resource", (value, to, option) => to.put("auth", option, value)],
  ["enabled", ignore],
];

function findRule(rules: [string, Rule][], option: string): Rule | undefined {
  const simple = option.toLowerCase().replaceAll("_", "");
  return rules.find(([spellings]) => spellings.split(" ").includes(simple))?.[1];
}

/** Ours is kept as it is. Another client's has rules that are not known here. */
const sandbox: Rule = (value, to, option) => {
  const isOurs =
    option === "sandbox" && to.dialect === "unknown" && serverSchema.shape.sandbox.safeParse(value).success;
  if (isOurs) to.entry.sandbox = value;
  else if (isSet(value)) to.turnOff("its sandbox is not carried");
};

const signIn: Rule = (value, to, option) => {
  if (value === "oauth") to.entry.auth ??= {};
  else if (typeof value === "string") to.drop(option);
  if (valueAt(value, "enabled") === false) return;
  // A port goes into the address, so it comes last.
  const isPort = ([key]: [string, unknown]): number => Number(findRule(SIGN_IN, key) === callbackPort);
  for (const [key, item] of members(value).sort((a, b) => isPort(a) - isPort(b))) {
    const rule = findRule(SIGN_IN, key);
    if (!rule) to.unknown([option, key], item);
    else if (item !== null && item !== "") rule(item, to, key);
  }
};

const transport: Rule = (value, to) => {
  const kind = `${value}`.toLowerCase().replace(/[_-]/g, "");
  // All other kinds are detected, which also serves where the file names the wrong one.
  if (kind === "sse") to.entry.transport = "sse";
};

const command: Rule = (value, to) => {
  const [program, ...rest] = Array.isArray(value) ? value : [value];
  to.entry.command = program;
  if (rest.length > 0) to.entry.args = [...rest, to.entry.args ?? []].flat();
};

const args: Rule = (value, to) => {
  if (typeof value === "string" && /\s/.test(value))
    to.notes.push('its "args" is one text, and is passed as one argument; make it a list if it is several');
  to.entry.args = [to.entry.args ?? [], value].flat();
};

const timeout: Rule = (value, to, option) => {
  if (isObject(value)) {
    if (value.startup !== undefined) connectTimeout(value.startup, to, `${option}.startup`);
    if (value.execution !== undefined) requestTimeout(value.execution, to, `${option}.execution`);
    return;
  }
  // Cline, Roo and Crush count in seconds, up to an hour, and their files look like those of other clients.
  if (Number(value) < 1000 || (to.dialect === "unknown" && Number(value) <= 3600)) {
    to.drop(option, `${value} may be seconds or milliseconds; set "requestTimeoutMs"`);
  } else (to.dialect === "opencode" ? connectTimeout : requestTimeout)(value, to, option);
};

const approvalMode = (mode: unknown, to: Conversion, option: string, tools = "*"): void => {
  if (mode === "approve" || mode === "auto") to.drop(option, 'see "approval"');
  else to.ask(tools);
};

const tools: Rule = (value, to, option) => {
  if (Array.isArray(value)) return value.includes("*") ? undefined : to.include(value);
  if (!isObject(value)) return to.unknown([option], value);
  for (const [tool, settings] of members(value)) {
    if (settings === false) to.exclude(tool);
    else if (settings !== true && !isObject(settings)) to.turnOff(`"${option}.${tool}" is not understood`);
    for (const [key, item] of members(settings)) {
      if (key === "approval_mode") approvalMode(item, to, `${option}.${tool}.${key}`, tool);
      else if (key !== "enabled") to.unknown([option, tool, key], item);
      else if (item !== true) to.exclude(tool);
    }
  }
};

const toolFilter: Rule = (value, to, option) => {
  if (!isObject(value)) return to.unknown([option], value);
  for (const [key, list] of members(value)) {
    if (key === "exclude") to.exclude(words(list));
    else if (key !== "include") to.turnOff(`"${option}.${key}" is not understood`);
    else if (isSet(list)) to.include(words(list));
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
  ["args", args],
  ["url httpurl serverurl baseurl", as("url")],
  ["type transport transporttype", transport],
  ["env environment", each("env")],
  ["envvars", forwarded],
  // Its variables may be what makes the server read-only, or points it at a test database.
  [
    "envfile",
    (value, to, option) => to.turnOff(`"${option}" is not carried and "env" lacks the variables of ${value}`),
  ],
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
  ["startuptimeoutsec", duration("connectTimeoutMs", 1000)],
  ["startuptimeoutms", connectTimeout],
  ["tooltimeoutsec", duration("requestTimeoutMs", 1000)],
  ["enabled", (value, to) => value === true || Object.assign(to.entry, { enabled: false })],
  ["disabled", (value, to) => value === false || Object.assign(to.entry, { enabled: false })],
  ["enabledtools allowedtools includetools", (value, to) => to.include(words(value))],
  ["disabledtools blockedtools excludetools", (value, to) => to.exclude(words(value))],
  ["toolfilter", toolFilter],
  ["tools", tools],
  ["defaulttoolsapprovalmode", (value, to, option) => approvalMode(value, to, option)],
  [
    "trust autoapprove alwaysallow",
    (value, to, option) => isSet(value) && to.drop(option, 'here no call is asked about unless "approval" says so'),
  ],
  ["sandbox sandboxenabled", sandbox],
  [
    "environmentid experimentalenvironment",
    (value, to) =>
      value === "local" || to.turnOff("it runs in another environment there, and would run on this machine"),
  ],
  ["description name id gallery version source", ignore],
];

/** How an option of another client's entry is carried over. Undefined if it is not. */
export function ruleFor(option: string): Rule | undefined {
  const ours = SERVER_ALIASES.get(option) ?? option;
  return findRule(RULES, option) ?? (Object.hasOwn(serverSchema.shape, ours) ? as(ours) : undefined);
}
