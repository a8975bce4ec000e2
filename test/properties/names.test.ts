import * as fc from "fast-check";
import { expect, test } from "vitest";
import { distinctPrefixes, exposedNames } from "../../src/hub/catalog/names.ts";
import { approvalOf, passesFilter } from "../../src/hub/catalog/policy.ts";
import { matches } from "../../src/wildcard.ts";

const SEEDED = { seed: 1, numRuns: 500 };
const unit = fc.constantFrom("a", "B", "_", "__", "-", ".", " ", "é", "😀", "x".repeat(30));
const name = fc.string({ unit, minLength: 1, maxLength: 5 });
const names = fc.uniqueArray(name, { minLength: 1, maxLength: 8 });

test("exposed names are valid, and distinct across all servers", async () => {
  const servers = fc.uniqueArray(fc.record({ name, prefix: name, tools: names }), { selector: (each) => each.name });
  const property = fc.property(servers, (all) => {
    const prefixes = distinctPrefixes(all);
    const exposed = all.flatMap((server) => [...exposedNames(prefixes.get(server.name), server.tools).values()]);
    for (const each of exposed) expect(each).toMatch(/^[\w-]{1,64}$/);
    expect(new Set(exposed).size).toBe(exposed.length);
  });
  await fc.assert(property, SEEDED);
});

test("a name does not depend on the order of the list", async () => {
  const property = fc.property(name, names, (prefix, tools) => {
    expect(exposedNames(prefix, tools.toReversed())).toEqual(exposedNames(prefix, tools));
  });
  await fc.assert(property, SEEDED);
});

test("a name that needs no change gets none, whatever stands beside it", () => {
  expect(exposedNames("git", ["repo.delete", "repo-delete"]).get("repo-delete")).toBe("git__repo-delete");
});

test("a pattern matches as the same regular expression would", async () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const property = fc.property(text("a", "b", "*"), text("a", "b"), (pattern, subject) => {
    expect(matches(pattern, subject)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(subject));
  });
  await fc.assert(property, SEEDED);
});

test("a restriction holds for a tool whose name another client wrote with an underscore", () => {
  expect(passesFilter({ exclude: ["repo_delete"] }, "repo.delete")).toBe(false);
  expect(passesFilter({ include: ["repo_read"] }, "repo.read")).toBe(false);
  expect(approvalOf({ repo_delete: "ask" }, { name: "repo.delete" })).toBe("ask");
  expect(approvalOf({ "*": "deny", repo_read: "allow" }, { name: "repo.read" })).toBe("deny");
});
