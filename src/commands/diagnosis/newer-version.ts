import { quote } from "shlex";
import { messageOf } from "../../errors.ts";
import type { Server } from "../../hub/catalog/server.ts";
import { LIMITS } from "../../limits.ts";
import { isAfter } from "../../version.ts";

export interface Available {
  /** The installed one. */
  version?: string;
  /** What `update` would move to. */
  newer?: string;
  /** A still newer one, which the entry rules out. */
  latest?: string;
  /** Why the registry could not say. */
  unknown?: string;
}

/** Asks an installed server's registry for newer versions. */
export async function availableFor({ installation, config }: Server): Promise<Available> {
  const version = installation?.version;
  if (!installation || version === undefined) return {};
  const signal = AbortSignal.timeout(LIMITS.versionLookupMs);
  try {
    const { allowed, latest } = await (await installation.installer(signal)).available();
    const newer = allowed === version || isAfter(version, allowed) ? undefined : allowed;
    return { version, newer, latest: isAfter(latest, newer ?? version) ? latest : undefined };
  } catch (error) {
    const why = signal.aborted ? "its registry did not answer." : config.secrets.redact(messageOf(error));
    return { version, unknown: why.split("\n").slice(0, 3).join(" ") };
  }
}

export function adviceOn(name: string, { version, newer, latest, unknown }: Available): string[] {
  return [
    newer ? `There is a newer version, ${newer}. To move to it from ${version}: clawspan update ${quote(name)}` : [],
    latest ? `There is a newer version, ${latest}, which its entry rules out. For that, change the entry.` : [],
    unknown ? `It is not known whether there is a newer version: ${unknown}` : [],
  ].flat();
}
