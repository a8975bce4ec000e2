import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Output } from "../commands/command.ts";
import { HostSection } from "../config/host-file.ts";
import { STARTER } from "../config/own-file.ts";
import { findPaths, PACKAGE_ROOT, type Paths } from "../config/paths.ts";
import { setupNoteOf } from "../config/upgrade.ts";
import { withDraftFolder } from "../drafts.ts";
import { messageOf } from "../errors.ts";
import { valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { withRpc } from "../sources/gateway/gateway-rpc.ts";
import { readOrCreate } from "../store/secret-file.ts";
import { withConfig } from "../store/secrets.ts";
import { IMPLEMENTATION } from "../version.ts";
import { awaitDelivery, describeDelivery, isApplied } from "./applied.ts";
import { type AdoptOptions, adopt } from "./config/adopt.ts";
import { IS_CAPTURED, IS_PASSING_COPY } from "./config/package.ts";
import { versionNotice } from "./control-client.ts";
import { print, reportOf } from "./report.ts";
import { runProgram } from "./run-program.ts";

/** Without this, OpenClaw lets no plugin add to the prompt. */
const GRANT = ["entries", "clawspan", "hooks", "allowConversationAccess"];

/** It is on unless it is set to false, so to set it and take it out again changes nothing but the file. */
const NUDGE = ["entries", "clawspan", "hooks", "allowPromptInjection"];

/** What OpenClaw's commands say when no gateway runs. */
const NO_GATEWAY = /next Gateway start/i;

const STATES = {
  stopped: "No running gateway was found. It loads when the gateway next starts.",
  loaded: "The running gateway has loaded it, with no restart.",
  "needs restart":
    'The running gateway has loaded it. For questions to reach your chats, run "openclaw gateway restart".',
};

type State = keyof typeof STATES;

const hasGrant = (config: unknown): boolean => valueAt(config, "plugins", ...GRANT) !== undefined;

function noteCopy(paths: Paths): void {
  const note = { version: IMPLEMENTATION.version, source: IS_PASSING_COPY ? undefined : PACKAGE_ROOT };
  writeFileSync(setupNoteOf(paths), JSON.stringify(note));
}

/**
 * Whether the gateway that runs on this config has installed the archive. OpenClaw's command sends it the same request,
 * but takes longer to start than the install takes.
 */
async function gatewayInstalls(paths: Required<Paths>, archive: Promise<string>): Promise<boolean> {
  const timeoutMs = LIMITS.installMs;
  const gateway = await withConfig(paths, ({ loader }) => loader.localGateway());
  return withRpc(gateway, "operator.admin", AbortSignal.timeout(timeoutMs), async (rpc) => {
    if (valueAt(await rpc("config.get", {}), "path") !== paths.hostConfig) return false;
    await rpc("plugins.install", { source: "local", path: await archive, mode: "update" }, { timeoutMs });
    return true;
  });
}

/** It needs no gateway, waits for a busy one, and says why an install fails. Resolves to whether a gateway runs. */
async function commandInstalls(paths: Paths, archive: string): Promise<boolean> {
  const args = ["plugins", "install", archive, "--force", "--accept-capabilities"];
  const said = await runProgram("openclaw", args).catch((error) => {
    // OpenClaw has the copy, and only the running gateway has not loaded it.
    if (messageOf(error).includes("installation is saved")) noteCopy(paths);
    throw error;
  });
  return !NO_GATEWAY.test(said);
}

async function packInto(folder: string): Promise<string> {
  const args = ["pack", "--ignore-scripts", "--loglevel=error", "--pack-destination", folder];
  const said = await runProgram("npm", args, PACKAGE_ROOT);
  return join(folder, said.trim().split("\n").at(-1) ?? "");
}

/**
 * Installs a packed copy of this very package, wherever it came from. A link would break when an `npx` cache or a
 * checkout goes away, and would have OpenClaw copy all of a checkout on every load. It goes as a plain archive: with
 * `npm-pack:`, OpenClaw runs npm seven times, and records it as the registry's package of our name. Resolves to whether
 * a gateway runs.
 */
function install(paths: Required<Paths>, asksGateway: boolean): Promise<boolean> {
  process.stderr.write("Installing the plugin in OpenClaw…\n");
  return withDraftFolder(async (folder) => {
    const packing = packInto(folder);
    const asking = asksGateway && gatewayInstalls(paths, packing).catch(() => false);
    const [archive, isDone] = await Promise.all([packing, asking]);
    const runs = isDone || (await commandInstalls(paths, archive));
    noteCopy(paths);
    return runs;
  });
}

/** It follows the install: OpenClaw takes settings for a plugin that it does not have as a broken upgrade. */
function grant(hostConfig: string): string[] {
  const host = new HostSection(hostConfig, "plugins");
  const granted = valueAt(host.config, "plugins", ...GRANT);
  if (granted === false) return [`plugins.${GRANT.join(".")} stays false, so the prompt will not name your servers.`];
  if (granted === undefined) host.set(GRANT, true);
  host.document.save();
  return [];
}

function nudge(hostConfig: string, value: true | undefined): void {
  const host = new HostSection(hostConfig, "plugins");
  host.set(NUDGE, value);
  host.document.save();
}

/**
 * Turns the plugin on, through the gateway if one is running.
 *
 * Channels that OpenClaw has restarted for a command cannot ask a question once that command has ended. So the last
 * step is an edit of its file, for which it restarts them by itself.
 */
async function enable(paths: Required<Paths>): Promise<State> {
  const lacksNudge = (config: unknown): boolean => valueAt(config, "plugins", ...NUDGE) === undefined;
  const { config, reloads } = new HostSection(paths.hostConfig, "plugins");
  const nudges = reloads && lacksNudge(config);
  if (nudges) nudge(paths.hostConfig, true);
  const said = await runProgram("openclaw", ["plugins", "enable", "clawspan"]).finally(() => {
    if (nudges) nudge(paths.hostConfig, undefined);
  });
  if (NO_GATEWAY.test(said)) return "stopped";
  return nudges && (await isApplied(paths, lacksNudge)) ? "loaded" : "needs restart";
}

/**
 * OpenClaw turns a plugin on as it installs it, unless the user has turned it off. After a first install the grant is
 * the closing edit that `enable` would make, so its slow command and further reloads are not needed.
 */
async function finishFirstInstall(paths: Required<Paths>, gatewayRuns: boolean): Promise<State> {
  const { pluginIsOn, reloads } = new HostSection(paths.hostConfig, "plugins");
  if (!pluginIsOn || !reloads) return enable(paths);
  if (!gatewayRuns) return "stopped";
  return (await isApplied(paths, hasGrant)) ? "loaded" : "needs restart";
}

function toPaste(host: HostSection, paths: Paths): Output {
  const root = IS_PASSING_COPY ? "<the folder that npm root -g prints>/clawspan" : PACKAGE_ROOT;
  const entry = { enabled: true, hooks: { allowConversationAccess: true } };
  const allow = [valueAt(host.config, "plugins", "allow") ?? []].flat();
  const plugins = {
    ...(host.pluginIsOn ? {} : { load: { paths: [root] } }),
    ...(allow.length > 0 ? { allow: [...new Set([...allow, "clawspan"])] } : {}),
    entries: { clawspan: entry },
  };
  const lines = [
    `${host.document.file} is read-only. Merge this into its source, and restart the gateway:`,
    JSON.stringify({ plugins }, null, 2),
    `Add servers to ${paths.config}. In chat, "/clawspan servers" then prints their entries for mcp.servers.`,
  ];
  return { data: { installed: false, config: paths.config, paste: { plugins } }, text: lines.join("\n"), failed: true };
}

export async function setup(options: AdoptOptions): Promise<number> {
  const { config, json = false } = options;
  const paths = findPaths() as Required<Paths>;
  const host = new HostSection(paths.hostConfig, "plugins");
  const notes = config === undefined ? [] : [`The plugin reads ${paths.config}, not the file given with --config.`];
  const wasGranted = hasGrant(host.config);
  const ready = host.pluginIsOn && wasGranted;
  readOrCreate(paths.config, STARTER);
  if (host.readOnly && !ready) return print(reportOf({ ...toPaste(host, paths), notes }, json));

  let state: State | undefined;
  if (!host.readOnly) {
    // Under `openclaw clawspan`, this code is the installed plugin.
    const isFirst = !IS_CAPTURED && !wasGranted;
    // A config that has never had a gateway lacks this section.
    const gatewayRuns = !IS_CAPTURED && (await install(paths, isFirst && !!valueAt(host.config, "gateway")));
    notes.push(...grant(paths.hostConfig));
    state = await (isFirst ? finishFirstInstall(paths, gatewayRuns) : enable(paths));
  }
  const lines = [
    "Clawspan is installed and enabled in OpenClaw.",
    state && STATES[state],
    `Add a server with "clawspan add", or in ${paths.config}.`,
    'Check on them with "clawspan servers", or /mcp servers in chat.',
  ].filter(Boolean);
  // Said now, because questions may follow.
  if (!json) print(reportOf({ data: undefined, text: lines.join("\n") }, false));

  const offer = await adopt([], { ...options, config: undefined }).catch(
    (error): Output => ({ data: { applied: false }, text: "", notes: [messageOf(error)], failed: true }),
  );
  const offered = [valueAt(offer.data, "servers") ?? []].flat().length > 0;
  const delivery = state === "stopped" ? undefined : await awaitDelivery(paths, []);
  const silent = !delivery && state !== undefined && state !== "stopped";
  if (silent) notes.push("The plugin does not answer, so agents have none of its servers. The gateway's log says why.");
  const stale = versionNotice(paths);
  if (stale) notes.push(stale);
  const hasNews = delivery && Object.values(delivery).flat().length > 0;
  const text = [offered && `\n${offer.text}`, hasNews && describeDelivery(paths, delivery)].filter(Boolean).join("\n");
  const failed = offer.failed || silent || !!delivery?.problems.length;
  const data = {
    installed: true,
    config: paths.config,
    gatewayRunning: state && state !== "stopped",
    needsRestart: state === "needs restart",
    adoption: offer.data,
    delivery,
  };
  return print(reportOf({ ...offer, data, text, failed, notes: [...notes, ...(offer.notes ?? [])] }, json));
}
