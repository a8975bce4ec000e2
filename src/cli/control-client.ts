import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import type { Paths } from "../config/paths.ts";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { digest } from "../json.ts";
import type { CommandName } from "./commands.ts";
import type { Report } from "./report.ts";

export interface Invocation {
  name: CommandName;
  args: string[];
  json: boolean;
}

/** What a running hub leaves in the state folder, owner-only, for commands to find it by. */
export interface Card {
  origin: string;
  secret: string;
  pid: number;
}

/** Where a hub's card goes: the folder, and the start of the name, which the hubs of one config share. */
export function cardPlace({ home, config, hostConfig }: Paths): { folder: string; stem: string } {
  return { folder: join(home, "hubs"), stem: digest([config, hostConfig]).slice(0, 16) };
}

function liveCards(paths: Paths): Card[] {
  const { folder, stem } = cardPlace(paths);
  let files: string[];
  try {
    files = readdirSync(folder).filter((file) => file.startsWith(stem));
  } catch {
    return [];
  }
  return files.sort().flatMap((file) => {
    try {
      const card = JSON.parse(readFileSync(join(folder, file), "utf8")) as Card;
      process.kill(card.pid, 0);
      return [card];
    } catch (error) {
      if (codeOf(error) === "ESRCH") rmSync(join(folder, file), { force: true });
      return [];
    }
  });
}

/** Runs a command on a hub that is up on the same config. Undefined if there is none. */
export async function runOnRunningHub(paths: Paths, invocation: Invocation): Promise<Report | undefined> {
  for (const { origin, secret } of liveCards(paths)) {
    try {
      const sent = request(origin, { method: "POST", agent: false, headers: { authorization: `Bearer ${secret}` } });
      const [response] = (await once(sent.end(JSON.stringify(invocation)), "response")) as [IncomingMessage];
      if (response.statusCode === 200) return (await json(response)) as Report;
      response.destroy();
    } catch (error) {
      if (codeOf(error) === "ECONNREFUSED") continue;
      // To run it again on another hub could run a call twice.
      throw new Fault("outcome-unknown", `The running hub went away (${messageOf(error)}). The outcome is unknown.`);
    }
  }
  return undefined;
}
