import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { BIN } from "../test/support/basics.ts";
import { mcpRegistry, remoteAt, serverJson } from "../test/support/mcp-registry.ts";
import { interleave, mapValues, report } from "./measure.ts";
import { milliseconds, Stage } from "./stage.ts";

const WANTED = serverJson("com.example/postgres", "Search data in Postgres", remoteAt("https://example.com/mcp"));

/** `find` in a mock registry on loopback, whose time is in the figures. Every generated entry has the word "data". */
export async function find({ rounds = 7, servers = 20_000 }) {
  await using stage = new Stage();
  const { url } = stage.home.keep(await mcpRegistry({ count: servers, servers: [WANTED] }));
  stage.home.configure({}, { registry: url });
  const forget = () => rmSync(join(dirname(stage.home.config), "registry"), { recursive: true, force: true });
  const SEARCHES = {
    "with no copy yet": { words: "postgres", before: forget },
    "a rare word": { words: "postgres" },
    "a word that every entry has": { words: "postgres data" },
  };
  const arms = (sample) =>
    mapValues(SEARCHES, ({ words, before }) => () => {
      before?.();
      return sample(words);
    });
  const check = (output) => {
    if (!output.startsWith(WANTED.name)) throw new Error(`It found something else: ${output}`);
  };

  const command = (words) => milliseconds(async () => check(await stage.run(BIN, "find", words)));
  const title = `among ${servers} servers, ${rounds} rounds`;
  report(`clawspan find from spawn to exit, ${title}`, "ms", await interleave(arms(command), { rounds }));

  const hub = await stage.listen((port) => ["--expose-gc", join(import.meta.dirname, "stalls-hub.ts"), port]);
  const probe = async (path) => (await fetch(new URL(path, hub.url))).text();
  const inHub = async (words) => check(await probe(`find?words=${words}`));
  const longestBlock = async (words) => {
    await probe("longest");
    await inHub(words);
    return Number(await probe("longest"));
  };
  const heap = Number(await probe("heap"));
  await inHub("postgres");
  const timed = (words) => milliseconds(() => inHub(words));
  report(`In a running hub, ${title}`, "ms", await interleave(arms(timed), { rounds }));
  report(`The longest block of its thread, ${title}`, "ms", await interleave(arms(longestBlock), { rounds }));
  console.log(
    `Its heap at rest grew by ${((Number(await probe("heap")) - heap) / 2 ** 20).toFixed(1)} MiB, with the code that it loaded.`,
  );
}
