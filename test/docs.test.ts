import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { LIMITS } from "../src/limits.ts";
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

test("the table of limits has the values of src/limits.ts", () => {
  const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, MB: 1e6, hours: 3_600_000 };
  const rows = read("docs/security.md").matchAll(/^\| (.+) \| ([\d,]+) ?(.*?) \|$/gm);
  const shown = rows.map(([, name, count, unit]) => [name, count.replaceAll(",", "") * (UNITS[unit] ?? 1)]);
  expect(Object.fromEntries(shown)).toEqual({
    "Size of a message": LIMITS.messageBytes,
    "Size of a call's files": LIMITS.fileBytes,
    "Size of a held call's arguments": LIMITS.heldBytes,
    "Size of a stored key": LIMITS.secret.bytes,
    "Tools of one server": LIMITS.listItems,
    "Length of a call that shows progress": LIMITS.callMs,
    "Time that an item waits in the inbox": LIMITS.inboxMs,
    "Inbox items": LIMITS.waitingQuestions,
    "Inbox items from one caller": LIMITS.waitingQuestionsPerCaller,
    "Sampling requests of one server": LIMITS.samplingsPerMinute,
    "Length of a sampled answer": LIMITS.samplingTokens,
    "Calls at once": LIMITS.callsInFlight,
    "Connections at once": LIMITS.connections,
    "Sessions at once": LIMITS.sessions,
  });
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
