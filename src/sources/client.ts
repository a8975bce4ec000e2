import {
  Client,
  type ClientOptions,
  type Request,
  type RequestOptions,
  type StandardSchemaV1,
} from "@modelcontextprotocol/client";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { IMPLEMENTATION } from "../version.ts";
import { LIST_NAMES, LISTS, usableItems } from "./catalog.ts";

function reader(read: (result: JsonObject) => JsonObject): StandardSchemaV1 {
  const validate = (raw: unknown): { value: JsonObject } => {
    const { resultType: _resultType, ...result } = raw as JsonObject;
    return { value: read(result) };
  };
  return { "~standard": { version: 1, vendor: "clawspan", validate } };
}

const whole = reader((result) => result);

const READERS = new Map<string, StandardSchemaV1>([
  ["tools/call", whole],
  ["prompts/get", whole],
  ["resources/read", whole],
  ...LIST_NAMES.map((list): [string, StandardSchemaV1] => [
    LISTS[list].method,
    reader((page) => ({ [list]: usableItems(list, page[list]), nextCursor: page.nextCursor || undefined })),
  ]),
]);

/** The SDK's client, without the schemas that drop unknown members and refuse a list over one odd item. */
export class RelayClient extends Client {
  constructor(options: ClientOptions) {
    super(IMPLEMENTATION, { ...options, listMaxPages: LIMITS.listPages });
    for (const method of READERS.keys()) this.acceptResultType(method, "complete");
  }

  override request(request: Request, ...rest: unknown[]): Promise<never> {
    const schema = READERS.get(request.method);
    const args = schema && rest.length < 2 ? [schema, ...rest] : rest;
    return super.request(request, ...(args as [StandardSchemaV1, RequestOptions])) as Promise<never>;
  }
}
