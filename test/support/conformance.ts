import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./basics.ts";

export const SUITE = join(ROOT, "node_modules/@modelcontextprotocol/conformance");

/** The names in a list that the suite prints, or in a part of a file of its. */
export const namesIn = (list) => [...list.matchAll(/^ +- (\S+)/gm)].map((match) => match[1]);

/** The scenarios that a revision requires of a "client" or a "server". */
export function requiredBy(revision, side) {
  const requirements = readFileSync(join(SUITE, `requirements/${revision}.yaml`), "utf8");
  return namesIn(new RegExp(`^${side}:\\n((?: +.*\\n)+)`, "m").exec(requirements)[1]);
}

/** What the suite's `results` hold against `scenarios`. For one in `cannotPass`, it is a fault that it passes. */
export function faultsIn(results, scenarios, cannotPass) {
  const files = readdirSync(results, { recursive: true }).filter((file) => file.endsWith("checks.json"));
  return scenarios.flatMap((scenario) => {
    const file = files.find((each) =>
      [scenario, `server-${scenario}`].includes(each.replace(/-\d{4}-\d\d-\d\dT.*/, "")),
    );
    if (!file) return `${scenario}: did not run`;
    const checks = JSON.parse(readFileSync(join(results, file), "utf8"));
    const found = checks
      .filter(({ status }) => status === "FAILURE" || status === "WARNING")
      .map(({ id, errorMessage, description }) => `${scenario} ${id}: ${errorMessage ?? description}`);
    if (!checks.some(({ status }) => status === "SUCCESS")) found.push(`${scenario}: no check passed`);
    if (!cannotPass[scenario]) return found;
    return found.length > 0 ? [] : `${scenario}: passes now, so take it out of CANNOT_PASS`;
  });
}
