import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { save, until } from "../test/support/basics.ts";
import { Gateway } from "../test/support/gateway.ts";
import { mapValues } from "./measure.ts";

/** Real gateways that differ only in their MCP servers. They end with the `await using` that holds this. */
export class Gateways {
  #all = [];
  #common;

  /** Each gets a copy of the file `npmrc`, and these `agents`. */
  constructor(common = {}) {
    this.#common = common;
  }

  /** Whose own client has these servers. */
  async builtIn(servers, env = {}, extra = {}) {
    return (await this.#create({ ...extra, mcp: { servers } })).start({ env });
  }

  /** With these servers in Clawspan, once it has the catalogs of all but `unanswering` of them. */
  async clawspan(servers, unanswering = 0, extra = {}, env = {}) {
    const gateway = await this.#create(extra);
    await gateway.install();
    save(gateway.ownFile, { servers });
    await gateway.start({ env });
    await gateway.hasEntries(...Object.keys(servers));
    const known = async () => JSON.parse((await gateway.clawspan("servers", "--json")).stdout);
    const wanted = Object.keys(servers).length - unanswering;
    await until(
      async () => (await known()).filter(({ state, tools }) => state === "idle" && tools).length === wanted,
      "the catalogs",
      300_000,
    );
    return gateway;
  }

  /** The same, with these people on Telegram, of whom the first is the owner. Other bundled plugins are off. */
  async onTelegram(servers, telegram, ...people) {
    const gateway = await this.clawspan(servers, 0, {
      plugins: { allow: ["clawspan", "telegram"], slots: { memory: "none" } },
      channels: { telegram: telegram.channel(...people) },
      commands: { ownerAllowFrom: [`telegram:${people[0]}`] },
      // Else the host runs the model after each long turn, to learn from it.
      skills: { workshop: { autonomous: { mode: "off" } } },
    });
    await telegram.ready();
    return gateway;
  }

  async #create(extra) {
    const { npmrc, agents } = this.#common;
    const gateway = await Gateway.create(extra);
    this.#all.push(gateway);
    if (npmrc) copyFileSync(npmrc, join(gateway.home, ".npmrc"));
    const withWorkspace = (agent, name) => ({ workspace: join(gateway.home, name), ...agent });
    if (agents) gateway.edit((config) => (config.agents.entries = mapValues(agents, withWorkspace)));
    return gateway;
  }

  async [Symbol.asyncDispose]() {
    await Promise.all(this.#all.map((gateway) => gateway.destroy()));
  }
}

/** Makes these the servers of a running gateway's own client. */
export async function giveServers(gateway, servers) {
  gateway.edit((config) => (config.mcp = { servers }));
  await gateway.hasEntries(...Object.keys(servers));
}

/** As `Promise.all`, but a failure waits for the rest, so that no gateway starts after all have been ended. */
export async function together(work) {
  await Promise.allSettled(work);
  return Promise.all(work);
}
