import { readdirSync, readFileSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import type { Terminal } from "../commands/terminal.ts";
import type { Paths } from "../config/paths.ts";
import { upgradeNoticeFor } from "../config/upgrade.ts";
import { codeOf, Fault, messageOf } from "../errors.ts";
import { decode } from "../growing-bytes.ts";
import type { JsonObject } from "../json-values.ts";
import { readLines } from "../lines.ts";
import { parseJson } from "../parse-json.ts";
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
  /** 0.1.0 gave neither this nor `config`. */
  version?: string;
  /** What `configOf` gives. The card's name has its digest, but to load `node:crypto` would slow every command. */
  config?: string;
}

/** With several hubs on one config, commands go to the earliest kind. */
const KINDS = ["gateway", "http", "stdio"] as const;
export type HubKind = (typeof KINDS)[number];

const STEM_CHARS = 16;

/** The hubs of one kind on the config, or `anywhere`, those on any config that share the state folder. */
type Reach = HubKind | "anywhere";

export const configOf = ({ config, hostConfig }: Paths): string => JSON.stringify([config, hostConfig]);

const folderOf = ({ home }: Paths): string => join(home, "hubs");

const stemOf = (paths: Paths): string =>
  process.getBuiltinModule("node:crypto").hash("sha256", configOf(paths)).slice(0, STEM_CHARS);

/** Where the card of this process's hub goes. */
export function cardFile(paths: Paths, kind: HubKind): string {
  return join(folderOf(paths), `${stemOf(paths)}-${KINDS.indexOf(kind)}-${process.pid}.json`);
}

export function liveCards(paths: Paths, reach?: Reach): Card[] {
  const folder = folderOf(paths);
  let files: string[];
  try {
    files = readdirSync(folder);
  } catch {
    return [];
  }
  const kinds = KINDS.filter((kind) => reach === "anywhere" || kind === (reach ?? kind));
  const inOrder = kinds.flatMap((kind) =>
    files.filter((file) => file.startsWith(`-${KINDS.indexOf(kind)}-`, STEM_CHARS)),
  );
  return inOrder.flatMap((file) => {
    try {
      const card = JSON.parse(readFileSync(join(folder, file), "utf8")) as Card;
      const isOnConfig = card.config ? card.config === configOf(paths) : file.startsWith(stemOf(paths));
      if (!isOnConfig && reach !== "anywhere") return [];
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

/**
 * A request in HTTP/1.0, whose answer is plain lines until the socket closes. To load and start the client of
 * `node:http` would take longer than all the rest of a command.
 */
function post({ origin, secret }: Card, path: string, body: object): Socket {
  const { host, hostname, port } = new URL(origin);
  const json = JSON.stringify(body);
  const headers = `host: ${host}\r\nauthorization: Bearer ${secret}\r\ncontent-length: ${Buffer.byteLength(json)}`;
  const socket = process.getBuiltinModule("node:net").connect(Number(port), hostname);
  socket.write(`POST ${path} HTTP/1.0\r\n${headers}\r\n\r\n${json}`);
  return socket;
}

/** Does what the command asks of the terminal, until its report comes. Undefined if the command was turned away. */
function runOn(card: Card, invocation: Invocation, terminal: Terminal): Promise<Report | undefined> {
  const socket = post(card, "/", invocation);
  const open = new Map<string, AbortController>();
  const outcome = Promise.withResolvers<Report | undefined>();
  const hear = async (line: string): Promise<void> => {
    // There is none if the hub went away in the middle of a line.
    const event = parseJson(line) as ControlEvent | undefined;
    if (!event) return;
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
    if (id && !wanted.signal.aborted)
      post(card, ANSWER_PATH, { id, ...answer })
        .on("error", () => {})
        .resume();
  };
  let isAccepted: boolean | undefined;
  const onLine = (line: string): void => {
    isAccepted ??= line.startsWith("HTTP/1.1 200 ");
    if (!isAccepted) outcome.resolve(undefined);
    // Any other line is a header.
    else if (line.startsWith("{")) hear(line).catch(outcome.reject);
  };
  readLines(
    socket,
    (line) => onLine(decode(line)),
    () => {},
    Infinity,
  );
  socket.on("error", outcome.reject).on("close", () => outcome.reject(new Error("it stopped")));
  return outcome.promise.finally(() => {
    socket.destroy();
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
      const report = await runOn(card, invocation, terminal);
      if (report) return report;
    } catch (error) {
      if (codeOf(error) === "ECONNREFUSED") continue;
      // To run it again on another hub could run a call twice.
      throw new Fault("outcome-unknown", `The running hub went away (${messageOf(error)}). The outcome is unknown.`);
    }
  }
  return undefined;
}
