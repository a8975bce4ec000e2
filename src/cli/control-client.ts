import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import type { Terminal } from "../commands/terminal.ts";
import type { Paths } from "../config/paths.ts";
import { upgradeNoticeFor } from "../config/upgrade.ts";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { compareText, digest, type JsonObject, parseJson } from "../json.ts";
import { readLines } from "../lines.ts";
import type { Report } from "./report.ts";

export interface Invocation {
  name: string;
  args: string[];
  /** The command's own, and `json`. */
  options: JsonObject;
  /** Whether a person can be asked. */
  interactive: boolean;
  colour: boolean;
}

/** A hub answers an invocation with these, a line each. A request with an `id` is answered at `ANSWER_PATH`. */
export type ControlEvent =
  { method: keyof Terminal; argument: unknown; id?: string } | { withdraw: string } | { report: Report };

export const ANSWER_PATH = "/answer";

/** What a running hub leaves in the state folder, owner-only, for commands to find it by. */
export interface Card {
  origin: string;
  secret: string;
  pid: number;
  /** 0.1.0 gave none. */
  version?: string;
}

/** With several hubs on one config, commands go to the earliest kind. */
const KINDS = ["gateway", "http", "stdio"] as const;
export type HubKind = (typeof KINDS)[number];

const STEM_CHARS = 16;

/** The hubs of one kind on the config, or `anywhere`, those on any config that share the state folder. */
type Reach = HubKind | "anywhere";

/** Where a hub's card goes: the folder, and the start of the name, which the hubs of one config and `kind` share. */
export function cardPlace({ home, config, hostConfig }: Paths, kind?: HubKind): { folder: string; stem: string } {
  const stem = digest([config, hostConfig]).slice(0, STEM_CHARS);
  return { folder: join(home, "hubs"), stem: kind ? `${stem}-${KINDS.indexOf(kind)}` : stem };
}

export function liveCards(paths: Paths, reach?: Reach): Card[] {
  const { folder, stem } = reach === "anywhere" ? { ...cardPlace(paths), stem: "" } : cardPlace(paths, reach);
  let files: string[];
  try {
    files = readdirSync(folder).filter((file) => file.startsWith(stem));
  } catch {
    return [];
  }
  files.sort((a, b) => compareText(a.slice(STEM_CHARS), b.slice(STEM_CHARS)));
  return files.flatMap((file) => {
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

/** What to say if the hub that commands go to runs another version than this command. */
export function versionNotice(paths: Paths): string | undefined {
  const [gateway] = liveCards(paths, "gateway");
  const card = gateway ?? liveCards(paths)[0];
  return card && upgradeNoticeFor(paths, card.version ?? "0.1.0", card === gateway);
}

async function post({ origin, secret }: Card, path: string, body: object): Promise<IncomingMessage> {
  const { request } = process.getBuiltinModule("node:http");
  const sent = request(origin + path, { method: "POST", agent: false, headers: { authorization: `Bearer ${secret}` } });
  const [response] = (await once(sent.end(JSON.stringify(body)), "response")) as [IncomingMessage];
  return response;
}

/** Does what the command asks of the terminal, until its report comes. */
function follow(card: Card, response: IncomingMessage, terminal: Terminal): Promise<Report> {
  const open = new Map<string, AbortController>();
  const outcome = Promise.withResolvers<Report>();
  const hear = async (event: ControlEvent): Promise<void> => {
    if ("report" in event) return outcome.resolve(event.report);
    if ("withdraw" in event) return open.get(event.withdraw)?.abort();
    const { id, method, argument } = event;
    const wanted = new AbortController();
    if (id) open.set(id, wanted);
    const answer = await Promise.try((): unknown => terminal[method](argument as never, wanted.signal)).then(
      (result) => ({ result }),
      (error) => ({ error: messageOf(error) }),
    );
    // A hub that has gone shows in the stream.
    if (id && !wanted.signal.aborted) (await post(card, ANSWER_PATH, { id, ...answer }).catch(() => {}))?.resume();
  };
  const onLine = (line: string): void =>
    void Promise.try(() => hear(parseJson(line) as ControlEvent)).catch(outcome.reject);
  readLines(response, onLine, () => {}, Infinity);
  response.on("error", outcome.reject).on("close", () => outcome.reject(new Error("it stopped")));
  return outcome.promise.finally(() => {
    for (const wanted of open.values()) wanted.abort();
  });
}

/** Runs a command on a hub that is up on the same config. Undefined if there is none. */
export async function runOnRunningHub(
  paths: Paths,
  invocation: Invocation,
  terminal: Terminal,
  reach?: Reach,
): Promise<Report | undefined> {
  for (const card of liveCards(paths, reach)) {
    try {
      const response = await post(card, "/", invocation);
      if (response.statusCode === 200) return await follow(card, response, terminal);
      response.destroy();
    } catch (error) {
      if (codeOf(error) === "ECONNREFUSED") continue;
      // To run it again on another hub could run a call twice.
      throw new Fault("outcome-unknown", `The running hub went away (${messageOf(error)}). The outcome is unknown.`);
    }
  }
  return undefined;
}
