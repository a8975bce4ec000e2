import { stdioCaller } from "./callers.ts";
import { able, against, interleave, mapValues, report } from "./measure.ts";
import { relays } from "./relays.ts";
import { ECHO, milliseconds, Stage } from "./stage.ts";

const isAbout = (bytes, size) => size > bytes * 0.8;

/** For a size in bytes: the tool, its arguments, and whether all of it arrived. */
const CARGO = {
  "A text result": (bytes) => ["echo", { bytes }, ({ content }) => isAbout(bytes, content[0].text.length)],
  "An image": (bytes) => ["echo", { bytes, shape: "image" }, ({ content }) => content[0].data.length === bytes],
  "Structured rows": (bytes) => [
    "echo1",
    { bytes, shape: "rows" },
    ({ structuredContent }) => isAbout(bytes, structuredContent.rows.length * 70),
  ],
  "An argument": (bytes) => [
    "echo",
    { upload: "é".padEnd(bytes, " word") },
    ({ content }) => content[0].text === `${bytes}`,
  ],
};

export async function large({ rounds = 7 }) {
  await using stage = new Stage();
  const all = { ...(await relays(stage, "2025")), "no gateway": { caller: await stdioCaller(stage.spawn([ECHO])) } };
  for (const [cargo, megabytes] of [
    ["A text result", 1],
    ["A text result", 10],
    ["A text result", 50],
    ["An image", 5],
    ["Structured rows", 5],
    ["An argument", 3],
  ]) {
    const [tool, args, isWhole] = CARGO[cargo](megabytes * 1e6);
    // Past 10 MiB, the SDK in the peers drops its server.
    const entrants = megabytes > 10 ? { Clawspan: all.Clawspan, "no gateway": all["no gateway"] } : all;
    const arms = mapValues(entrants, ({ caller, prefix = "" }) => async () => {
      let result = null;
      const ms = await milliseconds(async () => {
        result = await caller.request("tools/call", { name: prefix + tool, arguments: args });
      });
      if (!isWhole(result)) throw new Error("It was cut.");
      return ms;
    });
    const results = await interleave(await able(arms, (sample) => sample()), { rounds });
    report(
      `${cargo} of ${megabytes} MB, from request to parsed answer, ${rounds} rounds`,
      "ms",
      results,
      against(results),
    );
  }
}
