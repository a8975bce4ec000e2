import { messageOf } from "../../errors.ts";
import { Recent } from "../../recent.ts";
import type { Host, Route } from "../host.ts";

/** The members that we read. The SDK's type lacks most of them. */
export interface CronJob {
  id: string;
  name: string;
  agentId?: string;
  sessionKey?: string;
  sessionTarget: string;
  schedule: { kind: string };
  payload: { message?: string; text?: string; toolsAllow?: string[] };
  delivery?: Partial<Route> & { mode: string };
}

/** Finds the cron job behind a run. */
export class CronJobs {
  readonly #host: Host;
  readonly #ids = new Recent<string>();

  constructor(host: Host) {
    this.#host = host;
  }

  /** The prompt and tool hooks are not told the job. */
  started({ runId, jobId }: { runId?: string; jobId?: string }): void {
    if (runId && jobId) this.#ids.set(runId, jobId);
  }

  idOf(runId = ""): string | undefined {
    return this.#ids.get(runId);
  }

  /** A job for the main session runs as a heartbeat with no id, and is known by its text unless another fits too. */
  async find(id: string | undefined, prompt: string): Promise<CronJob | undefined> {
    const fits = (job: CronJob): boolean =>
      id ? job.id === id : job.sessionTarget === "main" && !!job.payload.text && prompt.includes(job.payload.text);
    try {
      const jobs = (await this.#host.service?.getCron?.()?.list({ includeDisabled: true })) ?? [];
      const found = (jobs as CronJob[]).filter(fits);
      return found.length === 1 ? found[0] : undefined;
    } catch (error) {
      return void this.#host.warn(`The cron jobs could not be read: ${messageOf(error)}`);
    }
  }

  /** Where a job announces its results. `ofRun` is the route that the host gave this run. */
  routeOf({ delivery, agentId, sessionKey, sessionTarget }: CronJob, ofRun: Route | undefined): Route | undefined {
    if (sessionTarget === "main") return ofRun;
    if (delivery?.mode !== "announce") return undefined;
    if (delivery.to && delivery.channel && delivery.channel !== "last") return asRoute(delivery);
    return ofRun ?? (sessionKey && !delivery.to ? asRoute(this.#host.lastRoute(agentId, sessionKey)) : undefined);
  }
}

function asRoute({ channel, to, accountId, threadId }: Partial<Route> = {}): Route | undefined {
  return channel && to ? { channel, to, accountId, threadId } : undefined;
}
