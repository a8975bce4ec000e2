import { quote } from "shlex";
import type { Entry } from "../../config/entry.ts";
import { whyOwnerIsUnreachable } from "../../config/owner-chats.ts";
import { oldCopyNotice, upgradeNotice } from "../../config/upgrade.ts";
import { recordDefinitions } from "../../hub/catalog/definition-history.ts";
import { plural } from "../../plural.ts";
import { sendFailureIn } from "../../store/send-failure.ts";
import type { Command, Context } from "../command.ts";
import { styled } from "../format.ts";
import { lineOf } from "./config-line.ts";
import { type ConnectionStep, stepsOf, type Trial, tryServer } from "./connection-test.ts";
import { findBreaks, hostOf } from "./host-entries.ts";
import { lookalikesIn } from "./lookalikes.ts";
import { type Available, adviceOn, availableFor } from "./newer-version.ts";
import { checkPopular } from "./popular-check.ts";
import { type Review, review } from "./review.ts";
import { checkSecondCopy, runsCopies } from "./second-copy.ts";

/** Servers that are tried at once. More would slow each other's start, and spoil its figure. */
const TRIED_AT_ONCE = 3;
/** Names in one line of the text. `--json` has them all. */
const NAMES_SHOWN = 8;

interface Checkup extends Trial, Available, Partial<Review> {
  name: string;
  state: "ok" | "failed" | "disabled";
  /** Where its entry is, as `file:line`. */
  place: string;
  passed: ConnectionStep[];
  transport?: string;
  protocolVersion?: string;
  warnings: string[];
}

async function examine({ hub, terminal }: Context, entry: Entry, accept: boolean): Promise<Checkup> {
  const { name, config, problem, unset, warnings } = entry;
  const common = { name, place: lineOf(entry.place), warnings };
  if (problem) {
    const failure = { step: unset ? "variables" : "config", problem } as const;
    return { ...common, state: "failed", passed: unset ? ["config"] : [], failure };
  }
  if (!config) return { ...common, state: "disabled", passed: [] };

  terminal?.progress(`Trying ${name}…`);
  const server = hub.servers.get(name);
  const steps = stepsOf(server);
  const popular = await checkPopular(hub.config.paths, config);
  let oneCopy: string | undefined;
  using _ = server.installation?.onProgress((message) => terminal?.progress(message));
  const trial = await tryServer(hub, server, async (first) => {
    if (runsCopies(server)) oneCopy = await checkSecondCopy(hub, first, popular.oneCopy);
  });
  const available = await availableFor(server);
  Object.assign(common, available);
  const { common: catalog, wayToConnect } = server.catalog;
  const { transport, protocolVersion } = wayToConnect ?? {};
  if (!trial.failure && !catalog && server.perSender) {
    const note = "Each sender signs in alone and has their own tools, so it was not tried.";
    return { ...common, state: "ok", passed: ["config", "variables"], warnings: [note, ...warnings] };
  }
  if (trial.failure || !catalog) {
    const passed = steps.slice(0, Math.max(steps.indexOf(trial.failure?.step ?? "listing"), 2));
    return { ...common, state: "failed", passed, ...trial, warnings: [...warnings, ...popular.warnings] };
  }
  if (accept) await hub.store.write(() => recordDefinitions(hub.store, config, catalog, true));
  const found = await review(hub, server, catalog);
  const untried = server.perSender ? ["Each sender signs in alone, so it was not tried. This is its stored list."] : [];
  const all = [...untried, ...warnings, ...popular.warnings, ...found.warnings];
  const passed: ConnectionStep[] = server.perSender ? ["config", "variables", "schemas"] : steps;
  const checkup = { ...common, passed, transport, protocolVersion, ...trial, ...found, warnings: all };
  if (oneCopy) return { ...checkup, state: "failed", failure: { step: "second copy", problem: oneCopy } };
  return { ...checkup, state: "ok", passed: runsCopies(server) ? [...passed, "second copy"] : passed };
}

/** A server chooses its names, so they are quoted, and cannot pass for lines of ours. */
function some(names: string[]): string {
  const rest = names.length - NAMES_SHOWN;
  const shown = names.slice(0, NAMES_SHOWN).map((name) => JSON.stringify(name));
  return shown.join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

function figures(checkup: Checkup): string {
  const { version, tools = 0, tokens = 0, transport, protocolVersion, startMs, memoryBytes } = checkup;
  return [
    plural(tools, "tool"),
    `about ${tokens.toLocaleString("en")} tokens`,
    version && `version ${version}`,
    transport && `${transport} ${protocolVersion}`,
    startMs !== undefined && `starts in ${startMs} ms`,
    memoryBytes && `${Math.round(memoryBytes / 1e6)} MB`,
  ]
    .filter(Boolean)
    .join(", ");
}

function render(checkup: Checkup): string[] {
  const { name, state, place, passed, failure, repaired = [], flagged = [], changed = [], warnings } = checkup;
  if (state === "disabled") return [`- ${name}: turned off at ${place}`];
  const details = [
    passed.length > 0 ? `Passed: ${passed.join(", ")}.` : [],
    failure ? [...failure.problem.split("\n"), `Its entry is at ${place}`] : [],
    repaired.length > 0 ? `Schemas repaired for models: ${some(repaired)}.` : [],
    ...Map.groupBy(
      flagged.flatMap(({ definition, flags }) => flags.map((flag) => ({ definition, flag }))),
      ({ flag }) => flag,
    )
      .entries()
      .map(([flag, hits]) => `! ${some(hits.map(({ definition }) => definition))}: ${flag}. Read it before use.`),
    changed.length > 0
      ? `! Changed since first seen: ${some(changed.map(({ definition }) => definition))}. ` +
        `If that is expected: clawspan doctor ${quote(name)} --accept`
      : [],
    [...adviceOn(name, checkup), ...warnings].map((warning) => `! ${warning}`),
  ];
  const head = state === "ok" ? `✓ ${name}: ${figures(checkup)}` : `✗ ${name}: fails at ${failure?.step ?? "listing"}`;
  return [head, ...details.flat().map((line) => `    ${line}`)];
}

function paint(line: string): string {
  const colour = ({ "✓": "green", "✗": "red", "!": "yellow" } as const)[line.trimStart().charAt(0)];
  return colour ? styled(colour, line) : line;
}

export const doctor: Command = async (context, [only], { accept }) => {
  const { hub, publish } = context;
  const { entries, errors } = hub.config.current;
  const key = only && hub.servers.prefixOf(only);
  const chosen = entries.filter(({ name }) => name === (only ?? name));
  const sound = chosen.flatMap(({ name }) => hub.servers.find(name) ?? []);
  // An entry that is about to be written is no fault.
  const published = await publish?.(sound.map(({ rules }) => rules.prefix));
  const host = hostOf(hub);
  const breaks = (host ? await findBreaks(hub, host) : []).filter(({ entry }) => entry === (key ?? entry));
  // This throws, with a suggestion.
  if (only && chosen.length + breaks.length === 0) hub.servers.get(only);

  const servers: Checkup[] = [];
  const queue = chosen.entries();
  const work = async (): Promise<void> => {
    for (const [at, entry] of queue) servers[at] = await examine(context, entry, accept === true);
  };
  // With too few places, one trial would end another.
  const atOnce = Math.max(1, Math.min(TRIED_AT_ONCE, hub.pool.sparePlaces));
  await Promise.all(Array.from({ length: atOnce }, work));

  const own = new Set(entries.flatMap((entry) => entry.warnings));
  const warnings = [
    upgradeNotice(hub.config.paths, !!publish) ?? [],
    (host?.pluginIsOn && !publish && oldCopyNotice(hub.config.paths)) || [],
    hub.config.current.warnings.filter((warning) => !own.has(warning)),
    host && !host.pluginIsOn ? 'The plugin is not on, so agents have none of these servers: run "clawspan setup".' : [],
    host?.pluginIsOn ? (sendFailureIn(hub.store) ?? whyOwnerIsUnreachable(host.config) ?? []) : [],
    host?.pluginIsOn ? lookalikesIn(sound, Object.fromEntries(host.servers)) : [],
  ].flat();
  const problems = [
    ...errors,
    ...breaks.map(({ problem }) => problem),
    ...(published?.unwritten ? [published.unwritten] : []),
  ];
  const lines = [
    entries.length === 0 ? ['There are no servers. Add one with "clawspan add".'] : servers.flatMap(render),
    problems.map((problem) => `✗ ${problem}`),
    warnings.map((warning) => `! ${warning}`),
  ];
  const failed = problems.length > 0 || servers.some(({ state }) => state === "failed");
  return { data: { ok: !failed, servers, problems, warnings }, text: lines.flat().join("\n"), failed, paint };
};
