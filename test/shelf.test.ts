import { readdirSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { Shelf } from "../src/openclaw/shelf.ts";
import { scratch } from "./support/basics.ts";

function newShelf() {
  const home = scratch();
  onTestFinished(() => rmSync(home, { recursive: true }));
  const files = () => readdirSync(join(home, "results")).map((name) => join(home, "results", name));
  return { home, shelf: new Shelf(home), files };
}
const age = (file, ms) => utimesSync(file, new Date(), new Date(Date.now() - ms));

test("a stored result is private to its owner and its session, and outlasts a restart", () => {
  const { home, shelf, files } = newShelf();
  const handle = shelf.put("one", "Grüße");
  expect(new Shelf(home).get("one", handle)).toBe("Grüße");
  expect(statSync(files()[0]).mode & 0o777).toBe(0o600);
  for (const session of ["two", undefined]) expect(() => shelf.get(session, handle)).toThrow("no stored result");
  expect(() => shelf.get("one", "../clawspan.db")).toThrow("no stored result");
});

test("it expires, and its file goes", () => {
  const { shelf, files } = newShelf();
  const handle = shelf.put("one", "old");
  age(files()[0], LIMITS.storedResults.ms + 1000);
  expect(() => shelf.get("one", handle)).toThrow("may have expired");
  shelf.sweep();
  expect(files()).toEqual([]);
});

test("at the disk cap, the oldest result makes way", () => {
  const { shelf, files } = newShelf();
  const oldest = shelf.put("one", "oldest");
  const [file] = files();
  const newer = shelf.put("one", "newer");
  truncateSync(file, LIMITS.storedResults.bytes - 10);
  age(file, 60_000);
  const newest = shelf.put("one", "the newest");
  expect(() => shelf.get("one", oldest)).toThrow("no stored result");
  expect([newer, newest].map((handle) => shelf.get("one", handle))).toEqual(["newer", "the newest"]);
});

test("a session that fills the disk loses its own results, not another's older ones", () => {
  const { shelf, files } = newShelf();
  const quiet = shelf.put("quiet", "kept");
  const [own] = files();
  age(own, 60_000);
  const huge = shelf.put("greedy", "huge");
  truncateSync(
    files().find((file) => file !== own),
    LIMITS.storedResults.bytes - 10,
  );
  shelf.put("greedy", "one too many");
  expect(() => shelf.get("greedy", huge)).toThrow("no stored result");
  expect(shelf.get("quiet", quiet)).toBe("kept");
});
