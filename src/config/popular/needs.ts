import { join } from "node:path";
import { withServerName } from "../../advice.ts";
import { isObject, type JsonObject, membersOf, same } from "../../json.ts";
import type { Arrival } from "../clients/gather.ts";
import { dataFolderOf, type Paths } from "../paths.ts";
import { type Machine, machineFor } from "./machine.ts";
import { type Recognized, recognize } from "./recognize.ts";
import type { Addition, Condition, Need } from "./servers.ts";
import { type Launch, Settings } from "./settings.ts";

/** A need, with this machine's values in it. */
export interface Lack extends Need {
  /** The file that it points the server at, if it does. */
  dataFile?: string;
}

/** An entry of a popular server, held against what that server needs. */
export interface Assessment extends Recognized {
  /** Of its entry. */
  name: string;
  launch: Launch;
  lacks: Lack[];
  /** Why all conversations can use one process. Absent if they cannot, or the entry has a `sharing`. */
  shareable?: string;
  /** Why a second copy would fail, with the cure. */
  oneCopy?: string;
  cautions: string[];
}

const UNREAD = "its own config file cannot be read from here, so what it needs was not checked";

export function assess(paths: Paths, name: string, launch: Launch, machine?: Machine): Assessment | undefined {
  const found = recognize(launch.command, launch.args);
  if (!found) return undefined;
  const { needs = [], cautions = [], shared, oneCopy, data } = found.server;
  const settings = new Settings(found.server, launch, found.from);
  if (settings.incomplete) return { ...found, name, launch, lacks: [], cautions: [UNREAD] };
  const here = machine ?? machineFor(launch.env);
  const holds = ({ on, with: some, without = [], unless = [] }: Condition): boolean =>
    (!on || here[on]) &&
    (some?.some((each) => settings.isOn(each)) ?? true) &&
    !without.some((each) => settings.isOn(each)) &&
    !unless.some((each) => settings.has(each));

  const dataFile = data && join(dataFolderOf(paths, name), data.file);
  const fill = (text: string): string => ({ "{data}": dataFile, "{chromium}": here.chromium })[text] ?? text;
  const filled = ({ add, ...need }: Need): Lack => ({
    ...need,
    add: "args" in add ? { args: add.args.map(fill) } : { ...add, value: fill(add.value) },
    dataFile: Object.values(add).flat().includes("{data}") ? dataFile : undefined,
  });
  return {
    ...found,
    name,
    launch,
    lacks: needs.filter(holds).map(filled),
    shareable: shared && !settings.has("sharing") && holds(shared) ? shared.because : undefined,
    oneCopy: oneCopy && holds(oneCopy) ? withServerName(oneCopy.problem, name) : undefined,
    cautions: cautions.filter(holds).map(({ text }) => withServerName(text, name)),
  };
}

/** As it stands in an entry. */
function describeAddition(add: Addition): string {
  const quoted = (...texts: string[]): string[] => texts.map((text) => JSON.stringify(text));
  return "args" in add
    ? `${quoted(...add.args).join(", ")} to its "args"`
    : `${quoted(add.variable, add.value).join(": ")} to its "env"`;
}

/** Of an entry as it is written, which may be faulty. */
function launchOf(entry: JsonObject): Launch | undefined {
  const { command, args = [], env = {}, cwd = entry.workingDirectory, sharing, roots } = entry;
  if (typeof command !== "string" || !Array.isArray(args) || !isObject(env)) return undefined;
  const text = (value: unknown): string | undefined => (value === undefined ? undefined : `${value}`);
  return { command, args: args.map(String), env, cwd: text(cwd), sharing: text(sharing), roots };
}

function withAdditions(entry: JsonObject, { wantsDashes, lacks }: Assessment): JsonObject {
  const flags = lacks.flatMap(({ add }) => ("args" in add ? add.args : []));
  const variables = lacks.flatMap(({ add }) => ("args" in add ? [] : [[add.variable, add.value]]));
  const args = [entry.args ?? []].flat();
  return {
    ...entry,
    ...(flags.length > 0 && { args: [...args, ...(wantsDashes ? ["--"] : []), ...flags] }),
    ...(variables.length > 0 && { env: { ...membersOf(entry.env), ...Object.fromEntries(variables) } }),
  };
}

interface Completed {
  entry: JsonObject;
  /** What was chosen and why, and what is left to the user. */
  notes: string[];
  assessment?: Assessment;
}

/** An entry with what its server needs. Nothing that it says is changed. */
function complete(paths: Paths, name: string, written: JsonObject, machine?: Machine): Completed {
  const launch = launchOf(written);
  const assessment = launch && assess(paths, name, launch, machine);
  if (!assessment) return { entry: written, notes: [] };
  const { lacks, shareable, cautions } = assessment;
  const entry = { ...withAdditions(written, assessment), ...(shareable && { sharing: "shared" }) };
  const left =
    launch.sharing === "shared" ? undefined : assess(paths, name, launchOf(entry) ?? launch, machine)?.oneCopy;
  const notes = [
    lacks.map(({ add, purpose }) => `added ${describeAddition(add)}, so that ${purpose}`),
    shareable ? `set "sharing": "shared", so that all conversations use one process: ${shareable}` : [],
    left ?? [],
    cautions,
  ];
  return { entry, notes: notes.flat(), assessment };
}

/** Whether `existing` is what became of this very entry: as it is, or completed with or without a display or Chrome. */
function cameFrom(paths: Paths, name: string, written: JsonObject, existing: unknown): boolean {
  const launch = launchOf(written);
  if (!launch || !isObject(existing)) return false;
  const chromium = [existing.args]
    .flat()
    .map(String)
    .findLast((word) => /chromium[\w-]*$/.test(word));
  const machines = [true, false].flatMap((headless) =>
    [true, false].map((other) => ({ "no display": headless, "Chromium but no Chrome": other, root: false, chromium })),
  );
  return [written, ...machines.map((each) => complete(paths, name, written, each).entry)].some((each) =>
    same(each, existing),
  );
}

/** A server that is being added, with what it needs. If the same line made the `existing` entry, that is what it is. */
export function completeArrival(
  paths: Paths,
  arrival: Arrival,
  existing?: unknown,
): Arrival & { assessment?: Assessment } {
  const { name, entry } = arrival;
  if (!entry) return arrival;
  if (cameFrom(paths, name, entry, existing)) return { ...arrival, entry: existing as JsonObject };
  const { notes, ...completed } = complete(paths, name, entry);
  return { ...arrival, ...completed, notes: [...arrival.notes, ...notes] };
}
