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
import { isSkill, skillsSupportOf } from "../protocol/skills.ts";
import { mapInSlices, pauseIfBusy } from "../slices.ts";
import { FOREVER_MS, settlesWithin } from "../time.ts";
import type { Connected } from "./connect.ts";
import type { RpcClient } from "./rpc-client.ts";

function problemOf(rpc: RpcClient, list: ListName, item: JsonObject): string | undefined {
  if (nestsTooDeep(item)) return `it nests more than ${LIMITS.nesting} levels`;
  if (bytesOf(item) > LIMITS.listBytes.item) return `it is larger than ${LIMITS.listBytes.item >> 20} MiB`;
  if (list === "skills" && !isSkill(item)) return "it lacks a name, a description or its list of files";
  const overHttp = list === "tools" && rpc.envelope && rpc.transport.name === "streamable-http";
  return overHttp ? headerProblem(item as Tool) : undefined;
}

/** Every page of one list, sorted, with each item once and without those that cannot be used. */
export async function readList(
  rpc: RpcClient,
  list: ListName,
  timeoutMs: number,
  log: Log,
  onPage?: (page: JsonObject) => void,
): Promise<JsonObject[]> {
  const { method, key } = LISTS[list];
  const items = new Map<string, JsonObject>();
  const cursors = new Set<unknown>();
  let bytes = 0;
  const isFull = (): boolean => items.size > LIMITS.listItems || bytes > LIMITS.listBytes.server;
  for (let cursor: unknown, more = true; more;) {
    const page = await rpc.request(method, { cursor }, { timeoutMs, isList: true }).catch((error): JsonObject => {
      // A server that refuses its own empty cursor meant it as the end.
      if (cursor === "" && (error instanceof RpcError || error?.kind === "rejected")) return {};
      throw error;
    });
    onPage?.(page);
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
    // Before 2026, servers wrote an empty cursor for the end.
    const isCursor = typeof cursor === "string" ? cursor !== "" || !!rpc.envelope : numberOf(cursor) !== undefined;
    more = isCursor && !circling;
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
  const declares = (list: ListName): boolean =>
    list === "skills" ? skillsSupportOf(capabilities) !== undefined : LISTS[list].capability in capabilities;
  const lists = Object.fromEntries(
    LIST_NAMES.map((list) => [list, (declares(list) && options.previous?.[list]) || []]),
  );
  const ttlMs: Catalog["ttlMs"] = {};
  const noteTtl = (list: ListName, page: JsonObject): void => {
    const ms = numberOf(page.ttlMs);
    if (ms === undefined || capabilities[LISTS[list].capability]?.listChanged) return;
    ttlMs[list] = Math.max(0, Math.min(ms, ttlMs[list] ?? FOREVER_MS));
  };
  const read = async (list: ListName): Promise<void> => {
    // A server that declares nothing at all has most likely forgotten to declare its tools.
    const guessed = list === "tools" && !LIST_NAMES.some(declares);
    if (!declares(list) && !guessed) return;
    try {
      const items = await readList(rpc, list, guessed ? LIMITS.probeMs : options.timeoutMs, log, (page) =>
        noteTtl(list, page),
      );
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
      ttlMs: Object.keys(ttlMs).length > 0 ? { ...ttlMs } : undefined,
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
