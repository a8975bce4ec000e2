import type { Tool } from "@modelcontextprotocol/client";
import { messageOf } from "../errors.ts";
import { compareText, isObject, type JsonObject, listOf, nestsTooDeep, numberOf } from "../json.ts";
import { LIMITS } from "../limits.ts";
import type { Log } from "../log.ts";
import {
  bytesOf,
  type Catalog,
  definitionDigestOf,
  digestOf,
  LIST_NAMES,
  LISTS,
  type ListName,
} from "../protocol/catalog.ts";
import { validItem } from "../protocol/list-items.ts";
import { CODE, RpcError } from "../protocol/messages.ts";
import { headerProblem } from "../protocol/param-headers.ts";
import { mapInSlices, pauseIfBusy } from "../slices.ts";
import { settlesWithin } from "../time.ts";
import type { Connected } from "./connect.ts";
import type { RpcClient } from "./rpc-client.ts";

function problemOf(rpc: RpcClient, list: ListName, item: JsonObject): string | undefined {
  if (nestsTooDeep(item)) return `it nests more than ${LIMITS.nesting} levels`;
  if (bytesOf(item) > LIMITS.listBytes.item) return `it is larger than ${LIMITS.listBytes.item >> 20} MiB`;
  const overHttp = list === "tools" && rpc.envelope && rpc.transport.name === "streamable-http";
  return overHttp ? headerProblem(item as Tool) : undefined;
}

/** Every page of one list, sorted, with each item once and without those that cannot be used. */
export async function readList(rpc: RpcClient, list: ListName, timeoutMs: number, log: Log): Promise<JsonObject[]> {
  const { method, key } = LISTS[list];
  const items = new Map<string, JsonObject>();
  const cursors = new Set<unknown>();
  let bytes = 0;
  const isFull = (): boolean => items.size > LIMITS.listItems || bytes > LIMITS.listBytes.server;
  for (let cursor: unknown, more = true; more;) {
    const page = await rpc.request(method, { cursor }, { timeoutMs, isList: true });
    await pauseIfBusy();
    const before = items.size;
    let repeats = 0;
    await mapInSlices(listOf(page[list]).filter(isObject), (raw) => {
      const name = raw[key];
      if (isFull() || typeof name !== "string" || name === "" || (items.has(name) && ++repeats)) return;
      const item = validItem(list, raw);
      const problem = problemOf(rpc, list, item);
      if (problem) return log.warn(`"${name}" is left out of its ${list}: ${problem}.`);
      items.set(name, item);
      bytes += bytesOf(item);
    });
    cursor = page.nextCursor;
    const circling = cursors.has(cursor) || (repeats > 0 && items.size === before);
    more = (typeof cursor === "string" || numberOf(cursor) !== undefined) && cursor !== "" && !circling;
    if (isFull() || (more && cursors.add(cursor).size === LIMITS.listPages)) {
      const limits = `${LIMITS.listItems} items, ${LIMITS.listBytes.server >> 20} MiB or ${LIMITS.listPages} pages`;
      log.warn(`its ${list} were cut off at the limit of ${limits}.`);
      more = false;
    }
  }
  return [...items]
    .slice(0, LIMITS.listItems)
    .sort(([a], [b]) => compareText(a, b))
    .map(([, item]) => item);
}

export interface CatalogOptions {
  timeoutMs: number;
  /** Stands in for a list other than the tools that cannot be read. */
  previous?: Catalog;
  /** Gets the catalog ahead of time, as far as it goes, if the tools are there and another list is slow. */
  onTools(catalog: Catalog): void;
}

export async function readCatalog({ rpc, serverInfo }: Connected, log: Log, options: CatalogOptions): Promise<Catalog> {
  const { capabilities, instructions } = serverInfo;
  const declares = (list: ListName): boolean => LISTS[list].capability in capabilities;
  const lists = Object.fromEntries(
    LIST_NAMES.map((list) => [list, (declares(list) && options.previous?.[list]) || []]),
  );
  const read = async (list: ListName): Promise<void> => {
    // A server that declares nothing at all has most likely forgotten to declare its tools.
    const guessed = list === "tools" && !LIST_NAMES.some(declares);
    if (!declares(list) && !guessed) return;
    try {
      const items = await readList(rpc, list, guessed ? LIMITS.probeMs : options.timeoutMs, log);
      // The hub is about to need these all at once, to compare the lists and to note new definitions.
      if (list === "tools" || list === "prompts") await mapInSlices(items, definitionDigestOf);
      await mapInSlices([...items, ...(options.previous?.[list] ?? [])], digestOf);
      lists[list] = items as never;
    } catch (error) {
      if (error instanceof RpcError && error.code === CODE.methodNotFound) lists[list] = [];
      else if (rpc.closed || (list === "tools" && !guessed)) throw error;
      else log.debug(`${LISTS[list].method} failed: ${messageOf(error)}`);
    }
  };
  const catalog = (): Catalog =>
    ({
      capabilities: lists.tools?.length ? { tools: {}, ...capabilities } : capabilities,
      instructions,
      ...lists,
    }) as Catalog;
  const tools = read("tools");
  const others = Promise.all(LIST_NAMES.filter((list) => list !== "tools").map(read));
  others.catch(() => {});
  await tools;
  if (!(await settlesWithin(others, LIMITS.otherListsMs))) options.onTools(catalog());
  await others;
  await pauseIfBusy();
  return catalog();
}
