import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "shlex";
import { setCommand } from "../../advice.ts";
import type { Paths } from "../../config/paths.ts";
import { assess } from "../../config/popular/needs.ts";
import type { ServerConfig } from "../../config/server-config.ts";
import { findEarlierData } from "../../sources/process/earlier-data.ts";

export interface PopularCheck {
  /** What it lacks, each with the change to make. */
  warnings: string[];
  /** Why a second copy is known to fail, though it starts. */
  oneCopy?: string;
}

/** Holds an entry against what its server is known to need. */
export async function checkPopular(
  paths: Paths,
  { name, target, sharing, roots }: ServerConfig,
): Promise<PopularCheck> {
  const found = target.transport === "stdio" && assess(paths, name, { ...target, sharing, roots });
  if (!found) return { warnings: [] };
  const { lacks, cautions, oneCopy } = found;
  const warnings = cautions.map((text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`);
  for (const { add, purpose, dataFile } of lacks) {
    const change = setCommand(
      "args" in add ? add.args.map((arg) => ["args+", arg]) : [[`env.${add.variable}`, add.value]],
      name,
    );
    if (oneCopy?.includes(change)) continue;
    // A copy must not replace data, nor go through a link that a confined server has left.
    const isFree = dataFile && !lstatSync(dataFile, { throwIfNoEntry: false });
    const [earlier] = isFree ? await findEarlierData(paths, found) : [];
    const copy = dataFile && earlier ? ` && cp ${quote(earlier)} ${quote(dataFile)}` : "";
    const first = dataFile ? ` First run: mkdir -p ${quote(dirname(dataFile))}${copy}` : "";
    warnings.push(`Use ${change}, so that ${purpose}.${first}`);
  }
  return { warnings, oneCopy };
}
