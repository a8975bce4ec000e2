import { dirname, resolve } from "node:path";
import { messageOf } from "../errors.ts";
import { isObject, type JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { MODERN_VERSION } from "../protocol/messages.ts";
import { confinementOf } from "./confinement.ts";
import { secretsOf } from "./entry-secrets.ts";
import { readCustomTools } from "./gateway-tools.ts";
import { guardHint, isGuard } from "./guards.ts";
import { unknownAgents } from "./host-agents.ts";
import { parseOptions, type Remark } from "./options.ts";
import { expandHome } from "./paths.ts";
import type { RawEntry, Surroundings } from "./reading.ts";
import { type GatewayOptions, SERVER_ALIASES, schemaOf } from "./schema.ts";
import { PASSED_ON, type PassedOn, type ServerConfig } from "./server-config.ts";
import { targetOf } from "./target.ts";
import { expand, variablesIn } from "./variables.ts";

/** Where something is set: a file, and the keys that lead to it. */
export interface Place {
  file: string;
  path: string[];
}

/** The last key is the server's name, which may have dots of its own. */
export function pathOf({ key, name }: RawEntry): string[] {
  return key.endsWith(`.${name}`) ? [...key.slice(0, -name.length - 1).split("."), name] : [key];
}

/** A server in the config: usable (`config`), faulty (`problem`), or with neither, turned off. */
export interface Entry {
  name: string;
  prefix: string;
  config?: ServerConfig;
  problem?: string;
  /** The parts of the problem, where they are about options. */
  faults?: Remark[];
  /** The problem is a variable or a secret that cannot be had. */
  unset?: boolean;
  /** The names of the variables that it refers to. */
  variables: string[];
  place: Place;
  warnings: string[];
}

function withKnownSpellings({ disabled, ...entry }: JsonObject): JsonObject {
  const renamed = Object.entries(entry).map(([key, value]) => {
    const option = SERVER_ALIASES.get(key) ?? key;
    return [option, entry[option] ?? value];
  });
  return { ...Object.fromEntries(renamed), ...(disabled ? { enabled: false } : {}) };
}

/** Never throws: whatever is wrong with an entry disables that entry alone. */
export function readEntry(raw: RawEntry, around: Surroundings): Promise<Entry> {
  const { name, file, key } = raw;
  const entry: Entry = { name, prefix: name, place: { file, path: pathOf(raw) }, variables: [], warnings: [] };
  return complete(entry, raw, around).catch((error) => ({
    ...entry,
    problem: `${file}: ${key}: cannot be read: ${messageOf(error)}.`,
  }));
}

async function complete(entry: Entry, raw: RawEntry, around: Surroundings): Promise<Entry> {
  const { name, file, key, value, notice } = raw;
  const describe = ({ path, message }: Remark): string => `${file}: ${[key, ...path].join(".")}: ${message}.`;
  const faulty = (remarks: Remark[]): Entry => ({
    ...entry,
    problem: remarks.map(describe).join(" "),
    faults: remarks,
  });
  if (!/[^\s.]/.test(name)) return faulty([{ path: [], message: "give the server a name" }]);
  if (!isObject(value)) return faulty([{ path: [], message: 'expected an object with a "command" or a "url"' }]);

  entry.variables = variablesIn(value);
  const spelled = withKnownSpellings(value);
  if (typeof spelled.toolPrefix === "string" && spelled.toolPrefix.trim()) entry.prefix = spelled.toolPrefix.trim();
  if (spelled.enabled === false) return entry;
  const { expanded, missing, ...filled } = await expand(spelled, around.variables);
  if (missing.length > 0) return { ...faulty(missing), unset: true };

  const { value: options, wrong, unknown } = parseOptions<GatewayOptions>(schemaOf(expanded), expanded);
  if (!options) return faulty([...wrong, ...unknown]);
  const target = await targetOf(options, around);
  if ("message" in target) return faulty([target, ...unknown]);
  if (target.transport !== "stdio" && around.isOwn(new URL(target.url))) {
    return faulty([{ path: ["url"], message: "points at this hub itself, which would loop" }]);
  }
  if (options.protocol && target.transport === "gateway") {
    return faulty([{ path: ["protocol"], message: "does not apply to an OpenClaw gateway" }]);
  }
  if (options.protocol === MODERN_VERSION && target.transport === "sse") {
    return faulty([{ path: ["protocol"], message: `${MODERN_VERSION} cannot go with the transport "sse"` }]);
  }
  if (options.sandbox && target.transport !== "stdio") {
    return faulty([{ path: ["sandbox"], message: 'only a server with a "command" can be confined' }]);
  }
  const guard = unknown.find(isGuard);
  if (guard) {
    const message = `${guardHint(guard)}. The server is off, since this looks like a restriction`;
    return faulty([{ path: guard.path, message }]);
  }

  const strangers =
    options.agents && around.paths.hostConfig ? unknownAgents(options.agents, around.gatewayConfig()) : [];
  const warnings = [...unknown, ...strangers].map(describe);
  if (target.transport === "gateway") {
    target.custom = readCustomTools(options, file, around.files, warnings);
    target.notice = notice;
  }
  const absolute = (folder: string): string => resolve(dirname(file), expandHome(folder));
  const roots = options.roots?.map(absolute);
  const config: ServerConfig = {
    ...(Object.fromEntries(PASSED_ON.map((option) => [option, options[option]])) as PassedOn),
    name,
    target,
    connectTimeoutMs: options.connectTimeoutMs ?? (target.transport === "stdio" ? 60_000 : 10_000),
    toolTimeoutMs: options.requestTimeoutMs ?? LIMITS.silenceMs.tool,
    requestTimeoutMs: options.requestTimeoutMs ?? LIMITS.silenceMs.other,
    roots,
    secrets: secretsOf(options, target.transport === "stdio" ? {} : target.headers, filled),
  };
  if (options.sandbox && target.transport === "stdio") {
    const { read, write, network } = options.sandbox;
    target.sandbox = { read: read.map(absolute), write: write.map(absolute), network };
    config.confinement = confinementOf(name, target.sandbox, roots, around);
  }
  return { ...entry, prefix: options.toolPrefix ?? name, config, warnings };
}
