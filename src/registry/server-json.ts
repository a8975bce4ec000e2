import * as z from "zod";
import { valueAt } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { scrubForPrompt } from "../repair/untrusted.ts";
import { roomAfter } from "../repair/values.ts";
import { REGISTRY_NAME } from "./names.ts";

// The parts of a registry's `server.json` that Clawspan uses. Anyone can publish one, so none of it is trusted.

const OFFICIAL = "io.modelcontextprotocol.registry/official";

/** Text for people and models. It is one bounded line, and can be missing. */
const prose = z
  .string()
  .catch("")
  .transform((text) => scrubForPrompt(text, LIMITS.registry.chars));
const optional = <Value>(schema: z.ZodType<Value>) => schema.nullish().transform((value) => value ?? undefined);
const text = optional(z.union([z.string(), z.number(), z.boolean()]).transform(String));
const flag = z.boolean().catch(false);
const list = <Item>(item: z.ZodType<Item>) =>
  z
    .array(item)
    .max(LIMITS.registry.inputs)
    .nullish()
    .transform((items) => items ?? []);

const variable = z.object({
  description: prose,
  isRequired: flag,
  isSecret: flag,
  format: text,
  value: text,
  default: text,
  choices: list(text),
});
const variables = optional(z.record(z.string(), variable));
const input = variable.extend({ type: text, name: text, valueHint: text, variables });

const remote = z.object({ type: z.string(), url: z.string(), headers: list(input), variables });
const localPackage = z.object({
  registryType: z.string(),
  registryBaseUrl: text,
  identifier: z.string(),
  version: text,
  runtimeHint: text,
  transport: optional(z.object({ type: z.string() })),
  runtimeArguments: list(input),
  packageArguments: list(input),
  environmentVariables: list(input),
});

/** One that cannot be read leaves the others to be used. */
const readable = <Item>(item: z.ZodType<Item>) =>
  z
    .array(z.unknown())
    .catch([])
    .transform((items) => items.slice(0, LIMITS.registry.ways).flatMap((each) => item.safeParse(each).data ?? []));

const name = z.string().regex(REGISTRY_NAME);
const summary = z.object({ name, title: prose, description: prose, version: prose });
const server = summary.extend({
  websiteUrl: prose,
  repository: z.object({ url: prose }).catch({ url: "" }),
  remotes: readable(remote),
  packages: readable(localPackage),
});

export type Variable = z.output<typeof variable>;
/** An argument, a header or an environment variable. */
export type Input = z.output<typeof input>;
export type Remote = z.output<typeof remote>;
export type LocalPackage = z.output<typeof localPackage>;
export type ServerJson = z.output<typeof server>;

const fits = (json: unknown): boolean => roomAfter(json, LIMITS.registryBytes.entry) >= 0;

export function readServerJson(json: unknown): ServerJson | undefined {
  return fits(json) ? server.safeParse(json).data : undefined;
}

/** One version of one server in a registry's list. */
export interface Listing extends z.output<typeof summary> {
  /** Its `server.json` as it came, for `entryOf`. */
  server: unknown;
  status: "active" | "deprecated" | "deleted";
  statusMessage: string;
  isLatest: boolean;
  updatedAt?: number;
}

/** Nothing for an item that has no usable name, or is too large. */
export function readListing(item: unknown): Listing | undefined {
  const json = valueAt(item, "server");
  const read = fits(json) ? summary.safeParse(json).data : undefined;
  const meta = (key: string): unknown => valueAt(item, "_meta", OFFICIAL, key);
  const [status, updatedAt] = [meta("status"), meta("updatedAt")];
  return (
    read && {
      ...read,
      server: json,
      status: status === "deprecated" || status === "deleted" ? status : "active",
      statusMessage: prose.parse(meta("statusMessage") ?? ""),
      isLatest: meta("isLatest") !== false,
      updatedAt: (typeof updatedAt === "string" && Date.parse(updatedAt)) || undefined,
    }
  );
}
