import { expect, test } from "vitest";
import { fixture, save } from "../support/basics.ts";
import { calls, sharedGateway } from "./shared.ts";

const gateway = await sharedGateway({}, (gateway) => {
  gateway.edit(({ agents }) => (agents.entries = { main: { default: true }, family: { name: "Family" } }));
  save(gateway.ownFile, { servers: { first: fixture() } });
});

const { command, args } = fixture();
const add = (name, ...more) => gateway.clawspan("add", name, ...more, "--", command, ...args);
const echo = (agent, name) => calls(gateway, `agent:${agent}:same`, [`${name}__echo`, { text: name }]);
const ends = (code, pattern) => ({ code, stdout: expect.stringMatching(pattern) });

test("with several agents, each has the tools as soon as setup or add returns", async () => {
  expect(await gateway.clawspan("setup")).toMatchObject(ends(0, /Agents have the tools now/));
  expect(await echo("family", "first")).toEqual(["first"]);
  for (const [agent, name, ...more] of [
    ["family", "second"],
    ["main", "third", "--no-probe"],
  ]) {
    expect(await add(name, ...more)).toMatchObject(ends(0, /Agents have the tools now/));
    expect(await echo(agent, name)).toEqual([name]);
  }
  expect(await gateway.clawspan("doctor", "third")).toMatchObject({ code: 0 });
});

test("add says so when a server that it did not try has no tools", async () => {
  const added = await gateway.clawspan("add", "broken", "--no-probe", "--", "no-such-program");
  expect(added).toMatchObject(ends(0, /Agents have no tools of "broken" yet: .*no-such-program/));
});

test("when OpenClaw refuses the entries, add and doctor fail with its reason, until that is mended", async () => {
  const { agents } = gateway.config;
  gateway.edit((config) => Object.assign(config.agents, { ownership: "explicit" }));
  expect(await add("late")).toMatchObject(ends(1, /Saved in.*could not be updated/s));
  expect(await gateway.clawspan("doctor", "late")).toMatchObject(ends(1, /no entry for "late".*could not be updated/s));
  gateway.edit((config) => (config.agents = agents));
  expect(await add("late")).toMatchObject(ends(0, /Agents have the tools now/));
  expect(await echo("main", "late")).toEqual(["late"]);
});
