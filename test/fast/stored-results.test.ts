import { readdirSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { Results } from "../../src/openclaw/results/results.ts";
import { StoredResults } from "../../src/openclaw/results/stored-results.ts";
import { scratch } from "../support/basics.ts";

function newStore() {
  const home = scratch();
  onTestFinished(() => rmSync(home, { recursive: true }));
  const files = () => readdirSync(join(home, "results")).map((name) => join(home, "results", name));
  return { home, stored: new StoredResults(home), files };
}
const age = (file, ms) => utimesSync(file, new Date(), new Date(Date.now() - ms));

test("a stored result is private to its owner and its session, and outlasts a restart", () => {
  const { home, stored, files } = newStore();
  const handle = stored.put("one", "Grüße");
  expect(new StoredResults(home).get("one", handle)).toBe("Grüße");
  expect(statSync(files()[0]).mode & 0o777).toBe(0o600);
  for (const session of ["two", undefined]) expect(() => stored.get(session, handle)).toThrow("no stored result");
  expect(() => stored.get("one", "../../clawspan.db")).toThrow("no stored result");
});

test("it expires, and its file goes", () => {
  const { stored, files } = newStore();
  const handle = stored.put("one", "old");
  age(files()[0], LIMITS.storedResults.ms + 1000);
  expect(() => stored.get("one", handle)).toThrow("may have expired");
  stored.sweep();
  expect(files()).toEqual([]);
});

test("at the disk cap, the oldest result makes way", () => {
  const { stored, files } = newStore();
  const oldest = stored.put("one", "oldest");
  const [file] = files();
  const newer = stored.put("one", "newer");
  truncateSync(file, LIMITS.storedResults.bytes - 10);
  age(file, 60_000);
  const newest = stored.put("one", "the newest");
  expect(() => stored.get("one", oldest)).toThrow("no stored result");
  expect([newer, newest].map((handle) => stored.get("one", handle))).toEqual(["newer", "the newest"]);
});

test("a session that fills the disk loses its own results, not another's older ones", () => {
  const { stored, files } = newStore();
  const quiet = stored.put("quiet", "kept");
  const [own] = files();
  age(own, 60_000);
  const huge = stored.put("greedy", "huge");
  truncateSync(
    files().find((file) => file !== own),
    LIMITS.storedResults.bytes - 10,
  );
  stored.put("greedy", "one too many");
  expect(() => stored.get("greedy", huge)).toThrow("no stored result");
  expect(stored.get("quiet", quiet)).toBe("kept");
});

test("a text for a reader with no handles says that it was cut only if it was, and splits no character", async () => {
  const results = new Results("", {});
  results.close();
  const fit = (text) => results.fit(text, { sessionId: "s" });
  expect(await fit("字".repeat(5000))).toBe("字".repeat(5000));
  expect(await fit(`a${"😀".repeat(20_000)}`)).toMatch(/😀…\n\[Cut here, of 40001 characters.\]$/u);
});
