import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { isObject, type JsonObject, membersOf, valueAt } from "../json.ts";
import { Document } from "./document.ts";
import { ConfigFiles } from "./files.ts";
import { hostIsReadOnly } from "./paths.ts";

/** From this size, OpenClaw puts its backup in the place of a config that has halved. */
const GUARDED_BYTES = 512;

export const HALVED =
  "OpenClaw undoes an edit that halves its config; run this again once the gateway has loaded the present step";

function canWrite(file: string): boolean {
  if (!existsSync(file)) return true;
  try {
    accessSync(file, constants.W_OK);
    accessSync(dirname(file), constants.W_OK);
  } catch {
    return false;
  }
  return (statSync(file).mode & 0o222) !== 0;
}

/**
 * One top-level section of OpenClaw's config. The file is edited directly, because OpenClaw's own writer works on a
 * copy with the variables filled in, and drops comments.
 */
export class HostSection {
  /** The whole config, with `$include` followed and variables unexpanded. */
  readonly config: JsonObject;
  /** The file that holds the section. */
  readonly document: Document;
  readonly readOnly: boolean;
  readonly #path: string[];

  constructor(file: string, section: "mcp" | "plugins" | "nodeHost") {
    this.config = new ConfigFiles().document(file) ?? {};
    const root = new Document(file, false);
    const { $include, ...rest } = membersOf(root.value[section]);
    const moved = typeof $include === "string" && Object.keys(rest).length === 0;
    this.document = moved ? new Document(resolve(dirname(file), $include), false) : root;
    this.#path = moved ? [] : [section];
    this.readOnly = hostIsReadOnly() || !canWrite(this.document.file);
  }

  /** What this very file has at a path in the section. */
  written(...path: string[]): unknown {
    return valueAt(this.document.value, ...this.#path, ...path);
  }

  /** Whether the gateway takes up an edit of the file while it runs. */
  get reloads(): boolean {
    return valueAt(this.config, "gateway", "reload", "mode") !== "off";
  }

  get pluginIsOn(): boolean {
    const at = (...path: string[]): unknown => valueAt(this.config, "plugins", ...path);
    const [allow, deny] = [[at("allow") ?? []].flat(), [at("deny")].flat()];
    const listed = (allow.length === 0 || allow.includes("clawspan")) && !deny.includes("clawspan");
    return listed && at("enabled") !== false && at("entries", "clawspan", "enabled") === true;
  }

  get servers(): [string, JsonObject][] {
    const servers = valueAt(this.config, "mcp", "servers");
    return Object.entries(membersOf(servers)).filter((pair): pair is [string, JsonObject] => isObject(pair[1]));
  }

  set(path: string[], value: unknown): void {
    this.document.set([...this.#path, ...path], value);
  }

  /** An empty path stands for the section, which stays if it is a file of its own. */
  remove(path: string[]): void {
    if (this.#path.length + path.length > 0) this.set(path, undefined);
  }

  /** Replaces a server, unless the file would then be under half its size, which OpenClaw takes for damage. */
  replaceServer(name: string, entry: JsonObject | undefined, isOnlyPlanned = false): boolean {
    const { bytesBefore } = this.document;
    const guarded = !isOnlyPlanned && this.#path.length > 0 && bytesBefore >= GUARDED_BYTES;
    return this.document.set([...this.#path, "servers", name], entry, guarded ? bytesBefore / 2 : 0);
  }
}
