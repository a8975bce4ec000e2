import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { FACADE_PATH } from "../../config/paths.ts";
import { messageOf } from "../../errors.ts";
import type { Hub } from "../../hub/hub.ts";
import { Endpoints } from "../../serve/endpoints.ts";
import { requireBearer, requireDirectLoopback } from "../../serve/guards.ts";
import { answer, Refusal } from "../../serve/replies.ts";
import { newSecret, readOrCreate } from "../../store/secret-file.ts";
import type { Agents } from "../turns/agents.ts";
import { senderIn } from "./sender-facades.ts";
import { FACADE, facadeHolder } from "./tool-names.ts";

export const SECRET_VARIABLE = "CLAWSPAN_FACADE_SECRET";

/** One MCP endpoint per server, on the gateway's port, for the gateway's own client alone. */
export class Facades {
  /** In the form of a `.env` file, so that a read-only config can refer to it without holding it. */
  readonly secretFile: string;
  readonly secret: string;
  readonly #hub: Hub;
  readonly #agents: Agents;
  /** By the sender whose lists they show. */
  readonly #endpoints = new Map<string | undefined, Endpoints>();

  constructor(hub: Hub, agents: Agents) {
    this.#hub = hub;
    this.secretFile = join(hub.config.paths.home, "facade.env");
    this.secret = process.env[SECRET_VARIABLE] || this.#storedSecret() || newSecret();
    this.#agents = agents;
  }

  handle(request: IncomingMessage, response: ServerResponse): void {
    answer(response, this.#hub.log, async () => {
      // The gateway's port may be open to the world.
      requireDirectLoopback(request);
      requireBearer(request, this.secret);
      const [segment] = (request.url ?? "").slice(FACADE_PATH.length).split("?");
      // An endpoint with every server would get round the host's policy, which goes by entry.
      if (!segment) throw new Refusal(404, "Name a server.");
      await this.#endpointsOf(senderIn(request.url ?? "")).handle(segment, request, response);
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.#endpoints.values().map((endpoints) => endpoints.close()));
  }

  #endpointsOf(sender: string | undefined): Endpoints {
    return this.#endpoints.getOrInsertComputed(
      sender,
      () =>
        new Endpoints(this.#hub, {
          ...facadeHolder(sender),
          naming: FACADE,
          // OpenClaw pauses a server for a minute after three JSON-RPC errors in a row.
          failsSoftly: true,
          // In 2026, all of Claude Code's conversations would share one connection, and it would get their questions.
          needsSessions: true,
          identify: (params, session, { server }) => this.#agents.identify(params, session, server),
          finish: (answer, caller) => this.#agents.finish(answer, caller),
        }),
    );
  }

  #storedSecret(): string | undefined {
    try {
      return parseEnv(readOrCreate(this.secretFile, `${SECRET_VARIABLE}=${newSecret()}`))[SECRET_VARIABLE];
    } catch (error) {
      this.#hub.log.warn(
        `The facades' secret will change at each start, since it cannot be kept: ${messageOf(error)}.`,
      );
      return undefined;
    }
  }
}
