import { setCommand, wordOf } from "../../advice.ts";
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
  /** The command that has the entry name that one. */
  toLatest?: string;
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
    if (!isAfter(latest, newer ?? version)) return { version, newer };
    const [at, text] = installation.argumentFor(latest);
    return {
      version,
      newer,
      latest,
      toLatest: setCommand(at < 0 ? { args: "…" } : { [`args.${at}`]: text }, config.name),
    };
  } catch (error) {
    const why = signal.aborted ? "its registry did not answer." : config.secrets.redact(messageOf(error));
    return { version, unknown: why.split("\n").slice(0, 3).join(" ") };
  }
}

export function adviceOn(name: string, { version, newer, latest, toLatest, unknown }: Available): string[] {
  return [
    newer
      ? `There is a newer version, ${newer}. To move to it from ${version}, use \`clawspan update ${wordOf(name)}\`.`
      : [],
    latest ? `There is a newer version, ${latest}, which its entry rules out. For that, use ${toLatest}.` : [],
    unknown ? `It is not known whether there is a newer version: ${unknown}` : [],
  ].flat();
}
