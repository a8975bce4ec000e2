import { setCommand } from "../../advice.ts";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { Quota } from "../../quota.ts";
import type { Server } from "../catalog/server.ts";
import { type Connection, EVERYONE } from "./connection.ts";

const mayMakeWay = ({ server, quietMs }: Connection): boolean =>
  server.config.idleTimeoutMs === undefined && quietMs >= LIMITS.quietMs.makeWay;

const costsNothing = ({ closing, expendable }: Connection): boolean => closing || expendable;

const soleUser = ([first, ...others]: Connection[]): string | undefined =>
  others.every((each) => each.claim?.accountable === first?.claim?.accountable) ? first?.claim?.accountable : undefined;

const WHEN = 'One makes way once it has been quiet for a minute, unless its server has an "idleTimeoutMs".';

/** Keeps to `maxConcurrentServers` and the limit on connections, and decides who makes way. */
export class Places {
  /** `maxConcurrentServers`. */
  limit = 0;
  readonly #all: ReadonlySet<Connection>;
  readonly #quota = new Quota(LIMITS.connections);
  /** The connections that count against a caller's share, each with the way to give that back. */
  readonly #counted = new Map<Connection, () => void>();

  constructor(all: ReadonlySet<Connection>) {
    this.#all = all;
  }

  /** Whether a server can start with nobody making way. */
  isFreeFor(server: Server): boolean {
    return this.#lacking(server) === 0 && this.#all.size < LIMITS.connections;
  }

  /** The places that are free, or can be had at no cost. */
  get spare(): number {
    return this.limit - this.#costly().length;
  }

  count(connection: Connection, accountable: string): void {
    this.#counted.set(connection, this.#quota.take(accountable));
    void connection.gone.then(() => this.#discount(connection));
  }

  /** Sees to it that a caller may have one more connection, or throws. None ends in vain. */
  makeShareFor(accountable: string): void {
    let room = this.#quota.roomFor(accountable);
    if (room > 0) return;
    const candidates = [...this.#counted.keys()].filter((each) => each.closing || mayMakeWay(each));
    const leaving: Connection[] = [];
    for (const each of candidates.sort((a, b) => Number(b.closing) - Number(a.closing) || b.quietMs - a.quietMs)) {
      if (room > 0) break;
      leaving.push(each);
      // One of its own both frees a place and lessens what it holds.
      room += each.claim?.accountable === accountable ? 2 : 1;
    }
    if (room <= 0) {
      const held = `this caller has ${this.#quota.heldBy(accountable)} connections open, which is its share`;
      throw new Fault(
        "limit",
        `it cannot start, because ${held}. ${WHEN} For a busy server, use ${setCommand({ sharing: "shared" })}.`,
      );
    }
    for (const connection of leaving) {
      this.#discount(connection);
      void connection.close();
    }
  }

  /** Where a place can be had only at the cost of someone's state, ends the server that has been quiet longest. */
  makeWayFor(server: Server, claimant?: string): void {
    if (this.#lacking(server) === 0) return;
    const costly = this.#costly();
    const needed = costly.length - this.limit + 1;
    if (needed <= 0) return;
    const quietOf = (group: Connection[]): number =>
      Math.min(...group.filter((each) => !costsNothing(each)).map(({ quietMs }) => quietMs));
    const quiet = costly
      .filter((group) => group.every((each) => costsNothing(each) || mayMakeWay(each)))
      .sort((a, b) => quietOf(b) - quietOf(a));
    const leaving = [...new Set([...quiet, ...(claimant ? this.#beyondShare(costly, claimant) : [])])].slice(0, needed);
    if (leaving.length === needed) for (const connection of leaving.flat()) void connection.close();
  }

  /** Frees a place for a server. Returns the connections that are closing for it, or nothing if there is no place. */
  clearFor(server: Server, canClose: (connection: Connection) => boolean): Connection[] | undefined {
    const needed = this.#lacking(server);
    if (needed === 0) return [];
    const cost = (group: Connection[]): number => (group.every((each) => each.closing) ? 0 : group[0]?.busy ? 2 : 1);
    const groups = [...this.#byName().values()]
      .filter((group) => group.every((connection) => connection.closing || canClose(connection)))
      .sort((a, b) => cost(a) - cost(b))
      .slice(0, needed);
    if (groups.length < needed) return undefined;
    for (const connection of groups.flat()) void connection.close();
    return groups.flat();
  }

  /** Why there is no place. */
  get refusal(): Fault {
    const inUse = `these are in use: ${[...this.#byName().keys()].join(", ")}`;
    const fix = `Try again then, disconnect one of them, or use \`clawspan set maxConcurrentServers=${this.limit * 2}\`.`;
    return new Fault(
      "limit",
      `it cannot start, because "maxConcurrentServers" is ${this.limit} and ${inUse}. ${WHEN} ${fix}`,
    );
  }

  /** A caller that has more than half of the places to itself gives one up to another, however briefly it has been quiet. */
  #beyondShare(groups: Connection[][], claimant: string): Connection[][] {
    const isSpared = ({ quiet, claim, server }: Connection): boolean =>
      !quiet || claim?.owner === EVERYONE || server.config.idleTimeoutMs === 0;
    return [...Map.groupBy(groups, soleUser)]
      .filter(([user, own]) => user !== undefined && user !== claimant && own.length > this.limit / 2)
      .flatMap(([, own]) => own.filter((group) => !group.some(isSpared)));
  }

  #discount(connection: Connection): void {
    this.#counted.get(connection)?.();
    this.#counted.delete(connection);
  }

  /** How many servers have to go before this one can start. */
  #lacking({ name }: Server): number {
    const live = this.#byName();
    return live.has(name) ? 0 : Math.max(0, live.size - this.limit + 1);
  }

  /** The connections of each server that cannot end at no cost. */
  #costly(): Connection[][] {
    return [...this.#byName().values()].filter((group) => !group.every(costsNothing));
  }

  #byName(): Map<string, Connection[]> {
    return Map.groupBy(this.#all, (connection) => connection.server.name);
  }
}
