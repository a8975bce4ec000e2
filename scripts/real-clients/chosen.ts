import assert from "node:assert/strict";

/** For each table, the keys that the command line names, or all of them if it names none. */
export function chosenAmong(...tables) {
  const named = process.argv.slice(2);
  const known = tables.flatMap(Object.keys);
  assert.ok(
    named.every((name) => known.includes(name)),
    `Name any of ${known.join(", ")}.`,
  );
  return tables.map((all) =>
    Object.keys(all).filter((key) => named.includes(key) || !named.some((each) => each in all)),
  );
}
