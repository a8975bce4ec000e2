import { digest, type JsonObject, membersOf } from "../../json.ts";
import { Recent } from "../../recent.ts";

/** Codex ends a longer name in a hash. */
const NAME_CHARS = 40;

/** Each harness has its own way with capitals and punctuation. */
const plain = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "_");

/** How the names that Codex and Claude Code give to the tools of an `mcp.servers` entry begin. */
export const harnessPrefix = (entry: string): string => `mcp__${entry}__`;

export const isToolOf = (entry: string, toolName: string): boolean =>
  plain(toolName).startsWith(plain(harnessPrefix(entry)));

/** Whether `toolName` is what a harness calls an entry's tool `name`. */
const isNameOf = (entry: string, name: string, toolName: string): boolean =>
  plain(toolName).slice(0, NAME_CHARS) === plain(harnessPrefix(entry) + name).slice(0, NAME_CHARS);

/** A call as the hook sees it, before the harness sends it. */
export interface Announcement {
  callId: string;
  runId: string;
  toolName: string;
  args: JsonObject;
}

/** The hook gets numbers as doubles. */
const keyOf = (callId: unknown, args: unknown): string => digest([callId, JSON.parse(JSON.stringify(args ?? {}))]);

/**
 * Codex and Claude Code reach a facade with their own MCP clients, and Codex refuses a call whose arguments a hook has
 * changed. But both send the model's id for the call, which the hook has too, and that joins a request to its turn.
 */
export class AnnouncedCalls<T> {
  readonly #waiting = new Recent<(Announcement & { value: T })[]>();

  add(call: Announcement, value: T): void {
    const key = keyOf(call.callId, call.args);
    this.#waiting.set(key, [...(this.#waiting.get(key) ?? []), { ...call, args: {}, value }]);
  }

  /** What was added for a request to `entry`, once. A provider's ids need not be unique, so in doubt there is nothing. */
  take({ name, arguments: args, _meta }: JsonObject, entry: string): T | undefined {
    const { callId, "claudecode/toolUseId": id = callId } = membersOf(_meta);
    if (typeof id !== "string" || typeof name !== "string") return undefined;
    const key = keyOf(id, args);
    const [first, ...others] = this.#waiting.get(key) ?? [];
    if (!first || others.some(({ runId }) => runId !== first.runId)) return undefined;
    if (!isNameOf(entry, name, first.toolName)) return undefined;
    this.#keep(key, others);
    return first.value;
  }

  /** Drops the calls that a turn never sent, as when another hook refused them. */
  ended(runId: string | undefined): void {
    for (const [key, calls] of [...this.#waiting]) {
      const others = calls.filter((call) => call.runId !== runId);
      if (others.length < calls.length) this.#keep(key, others);
    }
  }

  #keep(key: string, calls: (Announcement & { value: T })[]): void {
    if (calls.length > 0) this.#waiting.set(key, calls);
    else this.#waiting.delete(key);
  }
}
