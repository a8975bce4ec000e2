// Writes the table that ends docs/security.md from src/limits.ts and its comments.
import { readFileSync, writeFileSync } from "node:fs";
import { LIMITS } from "../src/limits.ts";

const PAGE = new URL("../docs/security.md", import.meta.url);
const HEAD = "| Limit | What it bounds |\n";
const UNITS = [
  [/^ms$|Ms$/, { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 }],
  [/^bytes$|Bytes$/, { MiB: 2 ** 20, bytes: 1 }],
];

function inWords(name, value) {
  if (typeof value === "object") {
    const part = ([key, each]) => (/^(ms|bytes)$/.test(key) ? inWords(key, each) : `${key} ${inWords(name, each)}`);
    return Object.entries(value).map(part).join(", ");
  }
  const [, units = { "": 1 }] = UNITS.find(([pattern]) => pattern.test(name)) ?? [];
  const [unit, size] = Object.entries(units).find(([, size]) => value % size === 0);
  return `${(value / size).toLocaleString("en")} ${unit}`.trim();
}

/** The page as it is, and as it should be. */
export function limitsPage() {
  const source = readFileSync(new URL("../src/limits.ts", import.meta.url), "utf8");
  const rows = Object.entries(LIMITS).map(([name, value]) => {
    const [, comment] = new RegExp(String.raw`/\*\* (.*) \*/\n +${name}:`).exec(source);
    return `| ${inWords(name, value)} | ${comment} |\n`;
  });
  const actual = readFileSync(PAGE, "utf8");
  return { actual, wanted: `${actual.split(HEAD)[0]}${HEAD}|---|---|\n${rows.join("")}` };
}

if (import.meta.main) writeFileSync(PAGE, limitsPage().wanted);
