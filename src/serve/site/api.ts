import * as z from "zod";
import { Fault } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { memoryOf } from "../../hub/memory.ts";
import type { Server } from "../../hub/server.ts";
import type { Caller } from "../../hub/session.ts";
import { startSignIn } from "../../hub/sign-in.ts";
import { View } from "../../hub/view.ts";
import { ELICITATION } from "../../protocol.ts";
import { type Acts, CONSOLE_CALLER, type Reads } from "./contract.ts";

/** Calls that the history shows. */
const HISTORY_CALLS = 500;
/** How long a reading of a server's memory is shown. Each one runs `ps`. */
const MEMORY_CACHE_MS = 10_000;

export interface Visit {
  hub: Hub;
  canAct: boolean;
  /** Fires when the page no longer waits. */
  signal: AbortSignal;
}

export type Handler<Result = unknown> = (visit: Visit, input: unknown) => Result | Promise<Result>;
type Handlers<Api> = {
  [Name in keyof Api]: Api[Name] extends (input: never) => infer Result ? Handler<Result> : never;
};

function taking<Input, Result>(
  schema: z.ZodType<Input>,
  work: (visit: Visit, input: Input) => Result | Promise<Result>,
): Handler<Result> {
  return (visit, input) => {
    const { data, error } = schema.safeParse(input);
    if (error) throw new Fault("usage", z.prettifyError(error));
    return work(visit, data);
  };
}

const json = z.record(z.string(), z.unknown());
const aServer = z.object({ server: z.string() });

function usable(hub: Hub, name: string): Server | undefined {
  return hub.servers.find((server) => server.name === name);
}

const readings = new Map<string, Promise<number | undefined>>();

function memoryOfServer(hub: Hub, name: string): Promise<number | undefined> | undefined {
  const server = usable(hub, name);
  const pids = server ? hub.pool.connectionsOf(server).flatMap(({ source }) => source?.pid ?? []) : [];
  const key = pids.join();
  if (key && !readings.has(key)) {
    readings.set(key, memoryOf(pids));
    setTimeout(() => readings.delete(key), MEMORY_CACHE_MS).unref();
  }
  return readings.get(key);
}

export const READS: Handlers<Reads> = {
  state: async ({ hub, canAct }) => ({
    canAct,
    complaints: [...hub.config.errors, ...hub.config.warnings],
    servers: await Promise.all(
      hub.status().map(async (status) => ({ ...status, memory: await memoryOfServer(hub, status.name) })),
    ),
    questions: hub.desk.waiting.map((slip) => ({
      ...slip,
      arguments: usable(hub, slip.server)?.config.secrets.redactResult(slip.arguments),
    })),
  }),
  tools: async ({ hub }) => {
    const session = hub.standingSession({ token: CONSOLE_CALLER, sender: CONSOLE_CALLER });
    // A server that has never let us in lists a stand-in for agents. Here it has a button.
    const known = hub.servers.filter((server) => server.catalogOf(CONSOLE_CALLER));
    const lists = known.map(async (server) =>
      ((await server.offerFor(session)?.tools("prefixed").listed()) ?? []).map(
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
  calls: ({ hub }) => hub.journal.calls().slice(-HISTORY_CALLS),
  log: taking(aServer, ({ hub }, { server }) => hub.journal.lines(server)),
};

export const ACTS: Handlers<Acts> = {
  connect: taking(aServer, ({ hub }, { server }) => hub.connect(server)),
  disconnect: taking(aServer, async ({ hub }, { server }) => void (await hub.disconnect(server))),
  "sign-in": taking(aServer, async ({ hub }, { server }) => {
    const { link, userCode, done } = await startSignIn(hub, hub.server(server), undefined, { redirect: "site" });
    // The server's card shows how it went.
    done.catch(() => {});
    return { link, userCode };
  }),
  call: taking(z.object({ name: z.string(), arguments: json }), async ({ hub, signal }, params) => {
    const caller: Caller = {
      session: hub.standingSession({ token: CONSOLE_CALLER, sender: CONSOLE_CALLER }),
      sender: CONSOLE_CALLER,
      agent: CONSOLE_CALLER,
      signal,
      can: { elicitation: ELICITATION },
      ask: ({ server, params: asked, signal }) => {
        const about = { server, subject: params.name, arguments: params.arguments, caller: CONSOLE_CALLER };
        return hub.desk.hold({ ...about, params: asked }, signal);
      },
    };
    return (await new View(hub, "prefixed").call("tools/call", params, caller)).result;
  }),
  answer: taking(
    z.object({ id: z.string(), action: z.enum(["accept", "decline"]), content: json.optional() }),
    ({ hub }, { id, ...answer }) => {
      if (!hub.desk.answer(id, answer)) throw new Fault("not-found", "This has been answered already, or has expired.");
    },
  ),
};
