import { isDenied } from "../../config/host-names.ts";
import { type JsonObject, membersOf, valueAt } from "../../json.ts";
import { lineOf } from "./config-line.ts";
import type { Layer, Reason } from "./explanation.ts";
import type { HostVerdict, PolicyQuery } from "./host-verdict.ts";

// OpenClaw says whether a session has a tool, but not which setting took it away. This finds the lines of its config
// that speak of the tool. Only the sandbox is decided here, because OpenClaw's verdict leaves it out.

/** What stands for every MCP tool in one of OpenClaw's lists. */
export const ALL_MCP = ["bundle-mcp", "group:plugins"];

type Path = string[];

/** OpenClaw's config, as it bears on one tool in one session. */
export class HostRules {
  readonly #config: JsonObject;
  readonly #file: string;
  readonly #question: PolicyQuery;
  readonly #verdict: HostVerdict;
  readonly #agent: Path;

  constructor(config: JsonObject, file: string, question: PolicyQuery, verdict: HostVerdict) {
    this.#config = config;
    this.#file = file;
    this.#question = question;
    this.#verdict = verdict;
    this.#agent = ["agents", "entries", verdict.agent];
  }

  /** The lines that rule the tool out. */
  get against(): Reason[] {
    const scopes = this.#scopes;
    return [
      ...this.#profiles(),
      ...scopes.flatMap((scope) => this.#denial([...scope, "deny"], "deny list")),
      ...scopes.flatMap((scope) => this.#omission(scope)),
      ...this.sandbox,
    ];
  }

  /** The lines that rule the tool out for some senders. OpenClaw's verdict is for no sender. */
  get againstSenders(): Reason[] {
    const inGroups = this.#groups.map((group) => [...group, "toolsBySender"]);
    return [...this.#both("tools", "toolsBySender"), ...inGroups]
      .flatMap((path) => Object.keys(membersOf(this.#at(path))).map((sender) => [...path, sender]))
      .flatMap((scope) => [...this.#denial([...scope, "deny"], "deny list"), ...this.#omission(scope)]);
  }

  /** Every list and profile that is in force, for when none of them names the tool. */
  get inForce(): string[] {
    const scopes = [...this.#scopes, ...(this.isSandboxed ? this.#both("tools", "sandbox", "tools") : [])];
    const paths = scopes.flatMap((scope) =>
      ["profile", "allow", "deny", "toolsBySender"].map((key) => [...scope, key]),
    );
    return paths.filter((path) => this.#at(path)).map((path) => `${path.join(".")} (${this.#line(path)})`);
  }

  /** The objects with `allow` and `deny` that apply to the session, but for the sandbox's. */
  get #scopes(): Path[] {
    const [, , channel] = this.#verdict.session?.key.split(":") ?? [];
    return [
      ...this.#both("tools").flatMap((tools) => [tools, this.#byProvider(tools)]),
      this.#first(this.#groups.map((group) => [...group, "tools"])),
      channel === "subagent" ? ["tools", "subagents", "tools"] : undefined,
    ].filter((path) => path !== undefined);
  }

  /** The settings of the session's group chat, then those of all groups. */
  get #groups(): Path[] {
    const [, , channel = "", ...rest] = this.#verdict.session?.key.split(":") ?? [];
    return rest.includes("group") ? [...rest, "*"].map((id) => ["channels", channel, "groups", id]) : [];
  }

  get isSandboxed(): boolean {
    const paths = [this.#agent, ["agents", "defaults"]];
    const mode = this.#at(this.#first(paths.map((path) => [...path, "sandbox", "mode"])));
    return mode === "all" || (mode === "non-main" && this.#verdict.session?.isMain === false);
  }

  #profiles(): Reason[] {
    const tools = this.#both("tools");
    return [tools, tools.flatMap((path) => [this.#byProvider(path) ?? []])].flatMap((scopes) => {
      const setting = (key: string): Path | undefined => this.#first(scopes.map((scope) => [...scope, key]));
      const path = setting("profile");
      // Every other profile has the MCP tools.
      if (!path || this.#at(path) !== "minimal" || this.#match(setting("alsoAllow"))) return [];
      const also = (setting("alsoAllow") ?? path.with(-1, "alsoAllow")).join(".");
      const problem = `${path.join(".")} is "minimal". Add ${this.#wanted} to ${also}, or choose another profile.`;
      return { layer: "profile", problem, place: this.#line(path) };
    });
  }

  #denial(path: Path | undefined, layer: Layer): Reason[] {
    const rule = this.#match(path);
    if (!path || rule === undefined) return [];
    return [{ layer, problem: `${path.join(".")} has "${rule}". Take it out.`, place: this.#line(path) }];
  }

  #omission(scope: Path): Reason[] {
    const path = [...scope, "allow"];
    const rules = this.#list(path);
    // Only OpenClaw knows which of its own tools are in a group.
    const unclear = !this.#question.entry && rules.some((rule) => rule.startsWith("group:"));
    if (rules.length === 0 || unclear || this.#match(path) || this.#match([...scope, "alsoAllow"])) return [];
    const problem = `${path.join(".")} does not have it. Add ${this.#wanted}.`;
    return [{ layer: "allow list", problem, place: this.#line(path) }];
  }

  /** What the sandbox's own lists say. Its default lists have no MCP tool, and only OpenClaw knows what else. */
  get sandbox(): Reason[] {
    if (!this.isSandboxed) return [];
    const setting = (key: string): Path | undefined => this.#first(this.#both("tools", "sandbox", "tools", key));
    const [allow, alsoAllow] = [setting("allow"), setting("alsoAllow")];
    const denials = this.#denial(setting("deny"), "sandbox");
    const open = allow && this.#list(allow).length === 0;
    if (!this.#question.entry || open || this.#match(allow) || this.#match(alsoAllow)) return denials;
    const path = alsoAllow ?? allow ?? ["tools", "sandbox", "tools", "alsoAllow"];
    const problem = `The session is sandboxed, and a sandbox has its own allow list. Add ${this.#wanted} to ${path.join(".")}.`;
    return [...denials, { layer: "sandbox", problem, place: this.#line(path) }];
  }

  get #wanted(): string {
    const { id, entry } = this.#question;
    return entry ? `"${id}" (or "bundle-mcp", for all MCP tools)` : `"${id}"`;
  }

  /** The agent's own setting, then everyone's. */
  #both(...path: Path): Path[] {
    return [[...this.#agent, ...path], path];
  }

  #byProvider(tools: Path): Path | undefined {
    const { modelProvider = "", model } = this.#verdict.session ?? {};
    return this.#first([`${modelProvider}/${model}`, modelProvider].map((key) => [...tools, "byProvider", key]));
  }

  /** The rule in a list that speaks of the tool. */
  #match(path: Path | undefined): string | undefined {
    const { id, entry } = this.#question;
    const isAll = (rule: string): boolean => entry !== undefined && ALL_MCP.includes(rule.trim().toLowerCase());
    return this.#list(path).find((rule) => isAll(rule) || isDenied([rule], [id]));
  }

  #list(path: Path | undefined): string[] {
    return [this.#at(path) ?? []].flat().map(String);
  }

  #first(paths: Path[]): Path | undefined {
    return paths.find((path) => this.#at(path) !== undefined);
  }

  #at(path: Path | undefined): unknown {
    return path && valueAt(this.#config, ...path);
  }

  #line(path: Path): string {
    return lineOf({ file: this.#file, path });
  }
}
