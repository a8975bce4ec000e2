import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { table } from "../src/commands/format.ts";
import { ROOT, run, save, until } from "../test/support/basics.ts";
import { Gateway } from "../test/support/gateway.ts";
import { against, interleave, median, quiet, report } from "./measure.ts";

/** The commit of release 0.1.0. */
const FIRST_RELEASE = "a733745";
const DOCUMENT = "letter.txt";

async function outputOf(command, args, options) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`"${command} ${args.join(" ")}" failed:\n${stdout}${stderr}`);
  return stdout.trim();
}

const git = (...args) => outputOf("git", args, { cwd: ROOT });

/** The lines of the first shell block in a commit's README. */
async function stepsOf(commit) {
  const [, block] = /^```sh\n(.*?)\n```$/ms.exec(await git("show", `${commit}:README.md`));
  return block.split("\n");
}

/** Settings for an npm that reaches this machine's registry, and keeps all else in `home`. */
async function npmrcFor(home) {
  const kept = await outputOf("npm", ["config", "get", "registry", "cafile"]);
  const lines = kept.split("\n").filter((line) => !line.endsWith("=null"));
  return [...lines, `prefix=${join(home, "npm")}`, "audit=false", "update-notifier=false"].join("\n");
}

/** Resolves to the seconds that each step took, by its command line. */
async function followReadme(commit) {
  await using stack = new AsyncDisposableStack();
  const gateway = stack.adopt(await Gateway.create(), (each) => each.destroy());
  const { home } = gateway;
  const cwd = join(home, "clawspan");
  save(join(home, ".npmrc"), await npmrcFor(home));
  save(join(home, "Documents", DOCUMENT), "Hello.");
  // In this checkout, npx would find the server already installed.
  await gateway.start({ cwd: home });
  // An OpenClaw in use has had a turn, and its first is slow.
  await gateway.turn("earlier");
  await quiet();

  const env = { ...gateway.env, PATH: join(home, "npm/bin") + delimiter + gateway.env.PATH };
  // npm alone may leave this machine, and it has no part in OpenClaw's cache of compiled code.
  const { NODE_OPTIONS, NODE_COMPILE_CACHE, ...forNpm } = env;
  const seconds = {};
  async function timed(name, step) {
    const start = performance.now();
    await step();
    seconds[name] = (performance.now() - start) / 1000;
    console.error(`${commit.slice(0, 7)}: ${seconds[name].toFixed(1)} s for ${name}`);
  }
  await timed("git clone", async () => {
    await git("clone", "--no-local", "--no-checkout", ROOT, cwd);
    await git("-C", cwd, "checkout", commit);
  });
  for (const line of await stepsOf(commit)) {
    await timed(line, () => outputOf("sh", ["-c", line], { cwd, env: line.startsWith("npm") ? forNpm : env }));
  }
  await timed("the agent's tool call", async () => {
    const ask = () => gateway.turn(randomUUID(), ["files__list_directory", { path: join(home, "Documents") }]);
    // A turn fails if the gateway reloads under it, or has yet to list the server's tools. A user would ask again.
    const works = async () => (await ask()).results[0].includes(DOCUMENT);
    await until(() => works().catch(() => false), "the agent's call to work", 120_000);
  });
  return { seconds, installsHost: existsSync(join(cwd, "node_modules/openclaw")) };
}

/**
 * From `git clone` to an agent's first tool result, by the README of the last commit and by that of `baseline`, a commit.
 * Each gets a running OpenClaw and a new home, so npm's cache is empty.
 */
export async function freshClone({ rounds = 1, baseline = FIRST_RELEASE }) {
  const commits = { Clawspan: await git("rev-parse", "HEAD"), "the baseline": await git("rev-parse", baseline) };
  const trials = { Clawspan: [], "the baseline": [] };
  const arms = Object.entries(commits).map(([name, commit]) => [
    name,
    async () => {
      trials[name].push(await followReadme(commit));
      return Object.values(trials[name].at(-1).seconds).reduce((sum, each) => sum + each);
    },
  ]);
  const results = await interleave(Object.fromEntries(arms), { rounds });
  for (const [name, all] of Object.entries(trials)) {
    const middle = (step) => median(all.map(({ seconds }) => seconds[step]).sort((a, b) => a - b));
    const rows = Object.keys(all[0].seconds).map((step) => [step, middle(step).toFixed(1)]);
    const host = all[0].installsHost ? "installs" : "does not install";
    console.log(`${name}, ${commits[name].slice(0, 7)}. Its build ${host} OpenClaw.\n`);
    console.log(`${table([["", "median s"], ...rows])}\n`);
  }
  const title = `From a fresh clone to an agent's first tool result, with npm's cache empty, ${rounds} rounds`;
  report(title, "s", results, against(results, "the baseline"));
  console.log("Target: 0.33 × the baseline.");
}
