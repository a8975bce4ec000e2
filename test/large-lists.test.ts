import { rmSync, writeFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { hostNames } from "../src/config/host-names.ts";
import { pageOf } from "../src/hub/catalog/paging.ts";
import { LIMITS } from "../src/limits.ts";
import { FileResults } from "../src/openclaw/files/file-results.ts";
import { Pictures } from "../src/openclaw/files/pictures.ts";
import { Results } from "../src/openclaw/results/results.ts";
import { mapInSlices } from "../src/slices.ts";
import { scratch } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A server that lists these tools. They are too many for a command line. */
function listing(home, tools) {
  writeFileSync(home.file("tools.json"), JSON.stringify({ tools }));
  return {
    command: process.execPath,
    args: [`${import.meta.dirname}/fixtures/replay-server.js`, home.file("tools.json")],
  };
}

test("3,000 tools whose models refer to each other are listed in one page", async ({ home }) => {
  const links = Object.fromEntries(times(6, (n) => [`to${n}`, { $ref: `#/$defs/Model${n}` }]));
  const $defs = Object.fromEntries(times(6, (n) => [`Model${n}`, { type: "object", properties: links }]));
  const inputSchema = { type: "object", properties: { first: links.to0 }, $defs };
  const many = listing(
    home,
    times(3000, (n) => ({ name: `t${n}`, inputSchema })),
  );
  // Unlike a search, this waits for the catalog however long it takes.
  await home.configure({ many, small: local(home, { names: ["echo"] }) }).json("connect", "many");
  await home.json("connect", "small");
  const client = await home.overStdio();
  const { tools, nextCursor } = await client.request({ method: "tools/list" });
  expect([tools.length, tools.at(-1).name, nextCursor]).toEqual([3001, "small__echo", undefined]);
});

test("a list too large for one message comes in pages, after the other servers' tools", async ({ home }) => {
  const tool = (name, chars) => ({ name, description: "x".repeat(chars), inputSchema: { type: "object" } });
  const huge = listing(home, [...times(12, (n) => tool(`t${n}`, 1e6)), tool("vast", 11e6)]);
  await home.configure({ huge, small: local(home, { names: ["echo"] }) }).json("search", "echo");
  expect((await home.run("logs", "huge")).stdout).toContain('"vast" is left out of its tools: it is larger than 2 MiB');
  for (const era of ["legacy", "modern"]) {
    const names = await (await home.overStdio({ era })).names();
    expect(names).toEqual(["small__echo", ...times(12, (n) => `huge__t${n}`).sort()]);
  }
});

test("pages join up, and each stays within the limit", async () => {
  const huge = times(20, (n) => ({ name: `${n}`, description: "é".repeat(500_000) }));
  const pages = [await pageOf([huge, [{ name: "small" }]], undefined)];
  while (pages.at(-1).nextCursor) pages.push(await pageOf([huge, [{ name: "small" }]], pages.at(-1).nextCursor));
  expect(pages.flatMap(({ items }) => items.map(({ name }) => name))).toEqual(["small", ...times(20, String)]);
  for (const page of pages) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(LIMITS.listBytes.page);
  await expect(pageOf([huge], "next")).rejects.toThrow("not a cursor");
});

test("sliced work goes on only until a timer has had its turn", async () => {
  let fired = false;
  setTimeout(() => (fired = true));
  function* untilFired() {
    for (let n = 0; !fired && n < 1e7; n++) yield n;
  }
  const mapped = await mapInSlices(untilFired(), (n) => n + 1);
  expect([fired, mapped.at(-1)]).toEqual([true, mapped.length]);
});

test("names that OpenClaw cuts to the same one are numbered in order", () => {
  const names = hostNames(
    "s__",
    times(3000, (n) => `${"x".repeat(70)}${1000 + n}`),
  );
  expect([...names.values()].map((name) => name.split("-")[1] ?? "1")).toEqual(times(3000, (n) => `${n + 1}`));
});

test("a block for each of 20,000 rows is stored whole for an agent, beside its structured content", async () => {
  const home = scratch();
  const host = { config: {} };
  const results = new Results(home, host);
  const fileResults = new FileResults(host, results, undefined, new Pictures(host));
  const run = { sessionId: "one", person: {}, calls: "directly", reads: "directly" };
  onTestFinished(() => {
    results.close();
    fileResults.close();
    rmSync(home, { recursive: true });
  });
  const rows = times(20_000, (id) => ({ id }));
  const texts = rows.map((row) => JSON.stringify(row));
  const result = { content: texts.map((text) => ({ type: "text", text })), structuredContent: { rows } };
  const { content } = await fileResults.finish({ result, tool: { name: "t" } }, run);
  const handles = content[0].text.match(/clawspan-result:\w+/g);
  expect(content).toHaveLength(1);
  expect(results.expand({ handles }, "one")).toEqual({ handles: [texts.join("\n"), JSON.stringify({ rows })] });
});
