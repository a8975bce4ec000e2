import { globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect } from "vitest";
import { ROOT, run } from "./support/basics.ts";
import { parsed } from "./support/configs.ts";
import { test } from "./support/test.ts";

const FILE = "dist/sbom.cdx.json";

test("the SBOM lists the libraries that a source map finds in the bundle, and no place", async ({ home }) => {
  const out = home.file("dist");
  await run(join(ROOT, "node_modules/.bin/tsdown"), ["--sourcemap", "--out-dir", out], { cwd: ROOT });
  const sources = globSync(`${out}/*.map`).flatMap((map) => parsed(map).sources);
  const folders = new Set(sources.flatMap((source) => source.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  // The console's page is bundled as text, which no source map sees into.
  folders.add(join(ROOT, "node_modules/preact"));
  const mapped = [...folders].map((folder) => parsed(resolve(out, folder, "package.json")));
  expect(mapped.map(({ name }) => name)).toEqual(expect.arrayContaining(["zod", "@modelcontextprotocol/client"]));

  const text = readFileSync(join(ROOT, FILE), "utf8");
  const { bomFormat, components } = JSON.parse(text);
  expect(bomFormat).toBe("CycloneDX");
  expect(
    new Set(components.map(({ purl, licenses }) => `${decodeURIComponent(purl)} ${licenses[0].expression}`)),
  ).toEqual(new Set(mapped.map(({ name, version, license }) => `pkg:npm/${name}@${version} ${license}`)));
  expect(text).not.toMatch(/:\/\/|node_modules|"\//);
  expect(parsed(join(ROOT, "package.json")).files).toContain(FILE.split("/")[0]);
});
