import { once } from "node:events";
import { connect } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { HostSection } from "../../config/host-file.ts";
import { FACADE_PATH, isFacadeUrl } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";

/** A port on this machine answers at once, or not at all. */
const KNOCK_MS = 2000;

/** Something between the hub and OpenClaw that keeps a server from agents. */
export interface Break {
  /** The key in `mcp.servers`. */
  entry: string;
  kind: "dangling" | "shadowed" | "missing" | "disabled";
  problem: string;
}

/** OpenClaw's config, unless `--config` has left it out or it does not parse, which the hub reports itself. */
export function hostOf({ config: { paths } }: Hub): HostSection | undefined {
  try {
    return paths.hostConfig ? new HostSection(paths.hostConfig, "mcp") : undefined;
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

async function listens({ hostname, port }: URL): Promise<boolean> {
  const socket = connect(Number(port), hostname);
  return once(socket, "connect", { signal: AbortSignal.timeout(KNOCK_MS) })
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

async function whyDangling(hub: Hub, host: HostSection, url: URL): Promise<string | undefined> {
  if (!host.pluginIsOn) return 'the plugin is off. "clawspan setup" turns it on; "clawspan eject" clears its entries';
  const name = percentDecode(url.pathname.slice(FACADE_PATH.length));
  const entry = hub.config.current.entries.find((each) => each.name === name);
  if (!entry?.config && !entry?.problem) {
    const cure = host.readOnly ? "Take it out of OpenClaw's config" : "The gateway removes it when it next starts";
    return `Clawspan has no server "${name}" that is on. ${cure}`;
  }
  if (await listens(url)) return undefined;
  return `nothing listens at ${url.host}. Start the gateway; the plugin corrects the port if that has changed`;
}

/** Compares OpenClaw's `mcp.servers` with the hub's servers, both ways. */
export async function findBreaks(hub: Hub, host: HostSection): Promise<Break[]> {
  const breaks: Break[] = [];
  const entries = new Map(host.servers);
  for (const [entry, { url }] of entries) {
    const reason = isFacadeUrl(url) && (await whyDangling(hub, host, new URL(`${url}`)));
    if (reason) breaks.push({ entry, kind: "dangling", problem: `mcp.servers.${entry} points at nothing: ${reason}.` });
  }
  for (const { name } of host.pluginIsOn ? hub.servers.all : []) {
    const entry = hub.servers.prefixOf(name);
    const theirs = entries.get(entry);
    const add = (kind: Break["kind"], problem: string): number => breaks.push({ entry, kind, problem });
    if (!theirs) {
      const cure = host.readOnly
        ? 'In chat, "/clawspan servers" prints one to paste'
        : "The gateway writes it when it runs the plugin, or says in its log why it cannot";
      add("missing", `mcp.servers has no entry for "${name}", so agents do not have it yet. ${cure}.`);
    } else if (!isFacadeUrl(theirs.url)) {
      const cure = 'Rename one of them, or remove ours and run "clawspan adopt"';
      add("shadowed", `mcp.servers.${entry} is OpenClaw's own, so agents get that in the place of ours. ${cure}.`);
    } else if (theirs.enabled === false) add("disabled", `mcp.servers.${entry} has "enabled: false". Take that out.`);
  }
  return breaks;
}
