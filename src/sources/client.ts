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
  return { "~standard": { version: 1, vendor: "clawspan", validate: (raw) => ({ value: read(raw as JsonObject) }) } };
}

const RELAYED = `tools/call prompts/get resources/read completion/complete resources/subscribe resources/unsubscribe
  tasks/get tasks/result tasks/update tasks/cancel`.split(/\s+/);

const READERS = new Map<string, StandardSchemaV1>([
  ...RELAYED.map((method): [string, StandardSchemaV1] => [method, reader((result) => result)]),
  ...LIST_NAMES.map((list): [string, StandardSchemaV1] => [
    LISTS[list].method,
    reader((page) => ({ [list]: usableItems(list, page[list]), nextCursor: page.nextCursor || undefined })),
  ]),
]);

/** The SDK's client, without the schemas that drop unknown members and refuse a list over one odd item. */
export class RelayClient extends Client {
  constructor(options: ClientOptions) {
    super(IMPLEMENTATION, { ...options, listMaxPages: LIMITS.listPages });
    for (const method of READERS.keys()) {
      for (const type of ["complete", "input_required", "task"]) this.acceptResultType(method, type);
    }
  }

  override request(request: Request, ...rest: unknown[]): Promise<never> {
    const schema = READERS.get(request.method);
    const args = schema && rest.length < 2 ? [schema, ...rest] : rest;
    return super.request(request, ...(args as [StandardSchemaV1, RequestOptions])) as Promise<never>;
  }
}
