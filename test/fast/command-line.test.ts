import { expect, test, vi } from "vitest";
import { plainLine } from "../../src/cli/command-line.ts";
import { parse } from "../../src/cli/parser.ts";
import { COMMAND_ENTRIES } from "../../src/commands/table.ts";

test("a line that skips the parser is read as the parser would", () => {
  using _ = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const tails = [[], ["a"], ["", "--json"], ["a", "b"], ["a", "b", "c=-1"], ["a", "--", "--json"], ["--config", "a"]];
  const lines = [...COMMAND_ENTRIES.keys()].flatMap((word) => tails.map((tail) => [word, ...tail]));
  const plain = [...lines, ["--json", "tools"]].filter(plainLine);
  expect(plain).toContainEqual(["call", "a", "b"]);
  for (const argv of plain) expect(plainLine(argv), argv.join(" ")).toEqual(parse(argv, "clawspan"));
});
