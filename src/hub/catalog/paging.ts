import type { JsonObject } from "../../json.ts";
import { LIMITS } from "../../limits.ts";
import { bytesOf } from "../../protocol/catalog.ts";
import { CODE, RpcError } from "../../protocol/messages.ts";
import { mapInSlices } from "../../slices.ts";

export interface Page {
  items: JsonObject[];
  nextCursor?: string;
}

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

/**
 * One page of the servers' lists. Many clients read only the first, so there is a second only where one message would
 * be too large for a client, and then the smallest lists go first.
 */
export async function pageOf(lists: JsonObject[][], cursor: unknown): Promise<Page> {
  const sized: { list: JsonObject[]; bytes: number }[] = [];
  for (const list of lists) sized.push({ list, bytes: sum(await mapInSlices(list, bytesOf)) });
  const fits = sum(sized.map(({ bytes }) => bytes)) <= LIMITS.listBytes.page;
  if (fits && !cursor) return { items: lists.flat() };
  if (cursor && !/^\d+$/.test(`${cursor}`))
    throw new RpcError(CODE.invalidParams, "This is not a cursor of this list.");
  const all = sized.sort((a, b) => a.bytes - b.bytes).flatMap(({ list }) => list);
  const start = Number(cursor ?? 0);
  let room = LIMITS.listBytes.page;
  const end = all.findIndex((item, at) => {
    if (at >= start) room -= bytesOf(item);
    return at > start && room < 0;
  });
  return end < 0 ? { items: all.slice(start) } : { items: all.slice(start, end), nextCursor: `${end}` };
}
