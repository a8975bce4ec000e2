import assert from "node:assert";
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { table } from "../src/commands/format.ts";

export function median(sorted) {
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** Holds the true median about 95 times in 100, whatever the samples' distribution. With under nine, it is their range. */
function interval(sorted) {
  const outside = Math.max(0, Math.round((sorted.length - 1.96 * Math.sqrt(sorted.length)) / 2) - 1);
  return { low: sorted[outside], high: sorted.at(-1 - outside) };
}

export function summary(values) {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  return { median: median(sorted), ...interval(sorted), values };
}

/** What one arm of `interleave` took more than another, round by round. */
export const difference = (arm, base) => summary(arm.values.map((value, round) => value - base.values[round]));

/**
 * Takes one sample of each arm per round, each round starting one arm later, so that drift and order fall on all alike.
 * `arms` maps a name to a function that resolves to a number, or to nothing to sit a round out. Resolves to `{ median, low, high, values }` by name.
 */
export async function interleave(arms, { rounds, warmups = 0 }) {
  const samples = Object.entries(arms).map(([name, sample]) => ({ name, sample, values: [] }));
  for (let round = 0; round < warmups + rounds; round++) {
    for (const turn of samples.keys()) {
      const { sample, values } = samples[(round + turn) % samples.length];
      const value = await sample();
      if (round >= warmups) values.push(value);
    }
  }
  return Object.fromEntries(samples.map(({ name, values }) => [name, summary(values)]));
}

const rounded = (value) => value.toFixed(Math.abs(value) < 10 ? 2 : 0);

/** Prints what `interleave` found. `extra` maps the heading of a further column to its cell for one result. */
export function report(title, unit, results, extra = {}) {
  const rows = Object.entries(results).map(([name, result]) => [
    name,
    rounded(result.median),
    `${rounded(result.low)} to ${rounded(result.high)}`,
    ...Object.values(extra).map((cell) => cell(result, name)),
  ]);
  console.log(`${title}\n\n${table([["", `median ${unit}`, "95% interval", ...Object.keys(extra)], ...rows])}\n`);
}

/** A column for `report`: each arm's median as a multiple of one arm's. */
export function against(results, name = "Clawspan") {
  return { [`× ${name}`]: ({ median }) => (median / results[name].median).toFixed(2) };
}

/** Waits, for some seconds at most, until the machine is idle, so that one sample's aftermath does not fall on the next. */
export async function quiet() {
  const busyMs = () => cpus().reduce((sum, { times }) => sum + times.user + times.sys, 0);
  for (let tries = 0, before = -Infinity; tries < 20 && busyMs() - before > 40; tries++) {
    before = busyMs();
    await sleep(200);
  }
}

export const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/** The arms that get through one `trial`. A peer that cannot do the job is named and left out. */
export async function able(arms, trial) {
  const passed = {};
  for (const [name, arm] of Object.entries(arms)) {
    try {
      await Promise.race([trial(arm), sleep(20_000, null, { ref: false }).then(() => assert.fail("no answer"))]);
      passed[name] = arm;
    } catch (error) {
      if (name === "Clawspan") throw error;
      console.log(`${name} is left out: ${error.message.slice(0, 120)}`);
    }
  }
  return passed;
}
