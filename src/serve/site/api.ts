import { hash, randomUUID } from "node:crypto";
import * as z from "zod";
import { inFormFor } from "../../advice.ts";
import type { Publish } from "../../commands/command.ts";
import { answerItem } from "../../commands/inbox.ts";
import { shownCall, shownWatch } from "../../commands/long-work.ts";
import { fileIn } from "../../commands/result-file.ts";
import { runCommand } from "../../commands/run.ts";
import { storeSecret } from "../../commands/secret.ts";
import { COMMAND_ENTRIES } from "../../commands/table.ts";
import { upgradeNotice } from "../../config/upgrade.ts";
import { Fault } from "../../errors.ts";
import type { Caller } from "../../hub/caller.ts";
import { shownItem } from "../../hub/calls/inbox.ts";
import { hasEnded, progressOf } from "../../hub/calls/record.ts";
import { PREFIXED } from "../../hub/catalog/naming.ts";
import type { Server } from "../../hub/catalog/server.ts";
import type { Hub } from "../../hub/hub.ts";
import { statusOfAll } from "../../hub/pool/status.ts";
import { View } from "../../hub/view.ts";
import { listOf, valueAt } from "../../json-values.ts";
import { ELICITATION, RpcError } from "../../protocol/messages.ts";
import { memoryOf } from "../../sources/process/memory.ts";
import { listGrants } from "../../store/grants.ts";
import { type Acts, CONSOLE_CALLER, type Reads, type ServerCard, type ShownFile } from "./contract.ts";
import { fileParametersOf } from "./file-parameters.ts";
import { optionsOf } from "./server-options.ts";
import type { Uploads } from "./uploads.ts";

/** Calls that the history shows. */
const HISTORY_CALLS = 500;
/** How long a reading of a server's memory is shown. Each one runs `ps`. */
const MEMORY_CACHE_MS = 10_000;

export interface SiteParts {
  hub: Hub;
  uploads: Uploads;
  /** What the site's addresses begin with on its own port. */
  path: string;
  /** Set in a gateway. */
  publish?: Publish;
}

export interface Visit extends SiteParts {
  canAct: boolean;
  siteUrl?: string;
  /** Fires when the page no longer waits. */
  signal: AbortSignal;
}

type ApiHandler<Result = unknown> = (visit: Visit, input: unknown) => Result | Promise<Result>;
type Handlers<Api> = {
  [Name in keyof Api]: Api[Name] extends (input: never) => infer Result ? ApiHandler<Result> : never;
};

function taking<Input, Result>(
  schema: z.ZodType<Input>,
  work: (visit: Visit, input: Input) => Result | Promise<Result>,
): ApiHandler<Result> {
  return (visit, input) => {
    const { data, error } = schema.safeParse(input);
    if (error) throw new Fault("usage", z.prettifyError(error));
    return work(visit, data);
  };
}

const json = z.record(z.string(), z.unknown());
const aServer = z.object({ server: z.string() });

const sessionOf = (hub: Hub): Caller["session"] =>
  hub.sessions.standing({ token: CONSOLE_CALLER, sender: CONSOLE_CALLER, role: "owner" });

function callerOf({ hub, signal }: Visit): Caller {
  const session = sessionOf(hub);
  return { session, sender: CONSOLE_CALLER, agent: CONSOLE_CALLER, label: CONSOLE_CALLER, isCommand: true, signal };
}

const readings = new Map<string, Promise<number | undefined>>();

function memoryOfServer(hub: Hub, server: Server): Promise<number | undefined> | undefined {
  const pids = hub.pool.connectionsOf(server).flatMap(({ source }) => source?.pid ?? []);
  const key = pids.join();
  if (key && !readings.has(key)) {
    readings.set(key, memoryOf(pids));
    setTimeout(() => readings.delete(key), MEMORY_CACHE_MS).unref();
  }
  return readings.get(key);
}

function missingKeysOf({ config, secrets }: Hub, server: string): string[] | undefined {
  const entry = config.current.entries.find(({ name, unset }) => unset && name === server);
  return entry?.variables.filter((name) => !config.loader.variable(name) && !secrets.has(name));
}

const offerIds = new WeakMap<object, string>();

/** A server has a new offer whenever its catalog or its rules have changed. */
function toolsVersionOf(hub: Hub): string {
  const session = sessionOf(hub);
  const offers = hub.servers.all.flatMap(({ catalog }) => catalog.offerFor(session) ?? []);
  return hash("sha256", `${offers.map((offer) => offerIds.getOrInsertComputed(offer, () => randomUUID()))}`);
}

function cardsOf(hub: Hub, canAct: boolean): Promise<ServerCard[]> {
  // The page's next look shows what comes of it.
  void hub.discovery.check();
  const cards = statusOfAll(hub).map(async (status) => {
    const server = hub.servers.find(status.name);
    if (!server) return { ...status, missingKeys: missingKeysOf(hub, status.name) };
    const signIn = canAct ? hub.signIns.openLinkOf(server) : undefined;
    return { ...status, signIn, memory: await memoryOfServer(hub, server) };
  });
  return Promise.all(cards);
}

async function shownFile(block: unknown): Promise<ShownFile | null> {
  const file = await fileIn(block);
  if (!file) return null;
  const { name, mimeType, base64 } = file;
  const given = valueAt(block, "data") ?? valueAt(block, "resource", "blob");
  return { name, mimeType, base64: base64 === given ? undefined : base64 };
}

export const READS: Handlers<Reads> = {
  state: async ({ hub, canAct, publish }) => ({
    canAct,
    complaints: [
      upgradeNotice(hub.config.paths, !!publish) ?? [],
      hub.config.current.errors,
      hub.config.current.warnings,
    ].flat(),
    servers: await cardsOf(hub, canAct),
    toolsVersion: toolsVersionOf(hub),
    inbox: hub.inbox.waiting.map(shownItem),
    grants: listGrants(hub.store).map(({ definition: _digest, ...grant }) => grant),
  }),
  options: taking(aServer, ({ hub }, { server }) => optionsOf(hub.config.paths, server)),
  tools: async ({ hub }) => {
    const session = sessionOf(hub);
    // A server that has never let us in lists a stand-in for agents. Here it has a button.
    const known = hub.servers.all.filter((server) => server.catalog.of(CONSOLE_CALLER));
    const lists = known.map(async (server) =>
      ((await server.catalog.offerFor(session)?.tools(PREFIXED).listed()) ?? []).map(
        ({ name, description, inputSchema, annotations }) => ({
          server: server.name,
          name,
          description,
          inputSchema,
          annotations,
        }),
      ),
    );
    return (await Promise.all(lists)).flat();
  },
  fileParameters: taking(aServer.extend({ name: z.string() }), (visit, { server, name }) => {
    const offer = visit.hub.servers.get(server).catalog.offerFor(callerOf(visit).session);
    return fileParametersOf(offer?.tools(PREFIXED).callable.get(name)?.inputSchema);
  }),
  item: taking(z.object({ id: z.string() }), ({ hub }, { id }) => {
    const item = hub.inbox.get(id);
    const hasLapsed = item?.status === "open" && hub.inbox.hasExpired(item);
    return { item: item && !hasLapsed ? shownItem(item) : undefined };
  }),
  calls: taking(aServer.partial(), ({ hub }, { server }) =>
    hub.journal
      .calls()
      .filter((call) => !server || call.server === server)
      .slice(-HISTORY_CALLS),
  ),
  work: async ({ hub }) => {
    const { records, notes } = await hub.calls.list.select();
    const calls = records.map((call) => ({
      ...shownCall(call),
      hasEnded: hasEnded(call.state),
      progressText: progressOf(call),
    }));
    return { calls, notes, watches: hub.watches.all.map(shownWatch) };
  },
  log: taking(aServer, ({ hub }, { server }) => hub.journal.lines(server)),
};

export const ACTS: Handlers<Acts> = {
  command: taking(
    z.object({ name: z.string(), args: z.array(z.string()), options: json.default({}) }),
    async (visit, { name, args, options }) => {
      if (!COMMAND_ENTRIES.get(name)?.console) throw new Fault("usage", `The console has no command "${name}".`);
      const { hub, publish, siteUrl } = visit;
      const context = { hub, publish, siteUrl, caller: callerOf(visit), face: "console", fleeting: false } as const;
      const { data, text, notes = [], failed = false } = await runCommand(context, name, args, options);
      return { data, text, notes, failed };
    },
  ),
  secret: taking(z.object({ name: z.string(), value: z.string() }), async ({ hub, publish }, { name, value }) => {
    const { text, notes = [] } = await storeSecret({ hub, publish, fleeting: false }, name, value);
    return { text: inFormFor("console", [text, ...notes].join("\n")) };
  }),
  call: taking(
    z.object({ name: z.string(), arguments: json, files: z.array(z.tuple([z.string(), z.string()])).default([]) }),
    async (visit, { files, ...params }) => {
      const { hub, uploads } = visit;
      const picked = new Map(files.map(([name, id]) => [name, uploads.take(id)]));
      const caller: Caller = {
        ...callerOf(visit),
        can: { elicitation: ELICITATION },
        watchesInbox: true,
        findFile: async (name) => {
          const file = picked.get(name);
          if (file) return file;
          throw new Fault("usage", `the console passes only files that were chosen in it, so "${name}" is refused.`);
        },
      };
      const call = new View(hub, PREFIXED).start({ method: "tools/call", params }, caller);
      try {
        const { result } = await call.result();
        return { result, files: await Promise.all(listOf(result.content).map(shownFile)) };
      } catch (error) {
        if (!(error instanceof RpcError)) throw error;
        return { error: { code: error.code, message: error.message, data: error.data }, files: [] };
      } finally {
        const { sentAt, aim } = call.record;
        // A server may open a path later, as a browser does when its form is sent.
        const paths = (sentAt && aim?.files?.filter(({ form }) => form === "path").map(({ path }) => path)) || [];
        for (const [name, id] of files) uploads.release(id, paths.includes(`${picked.get(name)?.path}`));
      }
    },
  ),
  answer: taking(
    z.object({
      id: z.string(),
      action: z.enum(["accept", "decline"]),
      content: json.optional(),
      warning: z.string().optional(),
    }),
    async ({ hub }, { id, warning, ...answer }) =>
      shownItem(await answerItem(hub, id, answer, "in the console", { warning })),
  ),
};
