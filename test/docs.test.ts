import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { limitsPage } from "../scripts/limits-table.ts";
import { ROOT } from "./support/basics.ts";
import { test } from "./support/test.ts";

const docs = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", "CHANGELOG.md", ...docs.map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const slug = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");

test("the table of limits is current", () => {
  const { actual, wanted } = limitsPage();
  expect(actual, "Run: npm run limits").toBe(wanted);
});

test.for(PAGES)("every link in %s leads somewhere", (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    if (!existsSync(join(ROOT, target))) return true;
    return anchor && ![...read(target).matchAll(/^#+ (.*)$/gm)].some(([, heading]) => slug(heading) === anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("every command line in the docs has its command and its options", async ({ home }) => {
  const lines = PAGES.flatMap((page) => [...read(page).matchAll(/(?:^|`)clawspan ([a-z]+)([^`\n#]*)/gm)]);
  expect(lines.length).toBeGreaterThan(20);
  for (const [command, uses] of Map.groupBy(lines, ([, command]) => command)) {
    const { stdout } = await home.run(command, "--help");
    expect(stdout).toContain(`Usage: clawspan ${command}`);
    const options = uses.flatMap(([, , rest]) => rest.split(" -- ")[0].match(/--[a-z-]+/g) ?? []);
    expect(
      options.filter((option) => !stdout.includes(option)),
      command,
    ).toEqual([]);
  }
});
