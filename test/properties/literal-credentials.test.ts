// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables.

import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withReferences } from "../../src/config/literal-credentials.ts";
import { expand } from "../../src/config/variables.ts";

const PIECES = [
  ...["k3y9Zq7Lm2Xw8Rt5Vb1N", "pw", "--token", "token=", "Bearer ", "postgres://u:", "@db/", '{"key": "', "%40"],
  ...["${A}", "$${A}", "${A:-", "$", "{A}", "}", " ", '"', "&", "\n"],
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(""));
const entries = fc.record({
  args: fc.array(text, { maxLength: 3 }),
  env: fc.record({ TOKEN: text, B: text }),
  url: text,
});

test("an entry reads the same once its credentials are stored", async () => {
  const readsTheSame = async (entry) => {
    const values = new Map([["A", "a"]]);
    const moved = withReferences(entry, ({ value }) => {
      const name = `S${values.size}`;
      values.set(name, value);
      return name;
    });
    const read = async (each) =>
      (await expand(each, { get: (name) => values.get(name), isStored: () => true })).expanded;
    expect(await read(moved)).toEqual(await read(entry));
  };
  await fc.assert(fc.asyncProperty(entries, readsTheSame), { numRuns: 500 });
});
