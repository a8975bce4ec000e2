import { isDenied } from "../../config/host-names.ts";
import { type JsonObject, membersOf, valueAt } from "../../json.ts";
import type { Sender } from "../command.ts";
import { lineOf } from "./config-line.ts";
import type { Layer, Reason } from "./explanation.ts";
import type { HostVerdict, PolicyQuery } from "./host-verdict.ts";

// OpenClaw says whether a session has a tool, but not which setting took it away. This finds the lines of its config
// that speak of the tool. Only the sandbox is decided here, because OpenClaw's verdict leaves it out.

/** What stands for every MCP tool in one of OpenClaw's lists. */
export const ALL_MCP = ["bundle-mcp", "group:plugins"];

type Path = string[];

/** A turn that nobody's message has started. OpenClaw's verdict is for such a one. */
export const NO_SENDER: Sender = { keyIn: (toolsBySender) => ("*" in toolsBySender ? "*" : undefined) };

interface Subject extends Pick<HostVerdict, "agent" | "session"> {
  sender: Sender;
}

const layerOf = (scope: Path, otherwise: Layer): Layer =>
  scope.includes("toolsBySender") ? "toolsBySender" : otherwise;

/** OpenClaw's config, as it bears on one tool for one sender in one session. */
export class HostRules {
  readonly #config: JsonObject;
  readonly #file?: string;
  readonly #question: PolicyQuery;
  readonly #subject: Subject;
  readonly #agent: Path;

  /** Without the config's `file`, no line is looked up. */
  constructor(config: JsonObject, question: PolicyQuery, subject: Subject, file?: string) {
    this.#config = config;
    this.#file = file;
    this.#question = question;
    this.#subject = subject;
    const ids = Object.keys(membersOf(valueAt(config, "agents", "entries")));
    this.#agent = ["agents", "entries", ids.find((id) => id.toLowerCase() === subject.agent) ?? subject.agent];
  }

  /** The lines that rule the tool out. */
  get against(): Reason[] {
    const scopes = this.#scopes;
    return [
      ...this.#profiles(),
      ...scopes.flatMap((scope) => this.#denial([...scope, "deny"], layerOf(scope, "deny list"))),
      ...scopes.flatMap((scope) => this.#omission(scope)),
      ...this.sandbox,
    ];
  }

  /** The lines that rule the tool out for other senders. */
  get againstOthers(): Reason[] {
    const own = new Set(this.#scopes.map(String));
    return [...this.#both("tools"), ...this.#chats]
      .map((holder) => [...holder, "toolsBySender"])
      .flatMap((path) => Object.keys(membersOf(this.#at(path))).map((sender) => [...path, sender]))
      .filter((scope) => !own.has(`${scope}`))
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
    const [, , channel] = this.#subject.session?.key.split(":") ?? [];
    return [
      ...this.#both("tools").flatMap((tools) => [tools, this.#byProvider(tools)]),
      this.#first(this.#both("tools").flatMap((tools) => this.#bySender(tools))),
      this.#first(this.#chats.flatMap((chat) => [...this.#bySender(chat), [...chat, "tools"]])),
      channel === "subagent" ? ["tools", "subagents", "tools"] : undefined,
    ].filter((path) => path !== undefined);
  }

  /** The settings of the session's chat, then those of all chats of its kind. An account's take the place of its channel's. */
  get #chats(): Path[] {
    const { session, sender } = this.#subject;
    const [, , named = "", ...rest] = session?.key.split(":") ?? [];
    const channel = ["channels", sender.channel ?? named];
    const kind = rest.includes("group") ? "groups" : rest.includes("channel") ? "channels" : "direct";
    const chats = this.#first([
      [...channel, "accounts", sender.accountId ?? "default", kind],
      [...channel, kind],
    ]);
    if (!chats) return [];
    // A session's key is in lower case.
    const ids = Object.keys(membersOf(this.#at(chats)));
    const own = ids.find((id) => (kind === "direct" && id === sender.id) || rest.includes(id.toLowerCase()));
    // A direct chat's entry takes nothing from the one for all.
    const keys = own === undefined ? ["*"] : kind === "direct" ? [own] : [own, "*"];
    return keys.map((key) => [...chats, key]);
  }

  /** The sender's entry in the `toolsBySender` of `holder`, if they have one. */
  #bySender(holder: Path): Path[] {
    const path = [...holder, "toolsBySender"];
    const key = this.#subject.sender.keyIn(membersOf(this.#at(path)));
    return key === undefined ? [] : [[...path, key]];
  }

  get isSandboxed(): boolean {
    const paths = [this.#agent, ["agents", "defaults"]];
    const mode = this.#at(this.#first(paths.map((path) => [...path, "sandbox", "mode"])));
    return mode === "all" || (mode === "non-main" && this.#subject.session?.isMain === false);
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
    return [{ layer: layerOf(scope, "allow list"), problem, place: this.#line(path) }];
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
    const { modelProvider = "", model } = this.#subject.session ?? {};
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

  #line(path: Path): string | undefined {
    return this.#file && lineOf({ file: this.#file, path });
  }
}
