import { isObject, type JsonObject, membersOf, valueAt } from "../../json.ts";
import { restrictsServer } from "../guards.ts";
import { type Dialect, reference } from "./dialects.ts";
import { fits } from "./restrictions/patterns.ts";

/** An entry on its way into our form. */
export class Conversion {
  readonly entry: JsonObject = {};
  readonly notes: string[] = [];
  readonly dialect: Dialect;

  constructor(dialect: Dialect) {
    this.dialect = dialect;
  }

  /** Adds to one of the entry's objects. */
  put(option: string, key: string, value: unknown): void {
    if (value === undefined) return;
    this.entry[option] = { ...membersOf(this.entry[option]), [key]: value };
  }

  exclude(tools: unknown): void {
    const all = [valueAt(this.entry, "toolFilter", "exclude") ?? [], tools].flat();
    if (all.length > 0) this.put("toolFilter", "exclude", [...new Set(all)]);
  }

  /** Elsewhere an empty list allows nothing. Ours would allow everything. A second list narrows the first. */
  include(tools: unknown): void {
    const given = [tools].flat();
    const earlier = [valueAt(this.entry, "toolFilter", "include") ?? []].flat();
    const within = (list: unknown[], patterns: unknown[]): unknown[] =>
      list.filter((name) => patterns.some((pattern) => fits(`${pattern}`, `${name}`)));
    const both = earlier.length > 0 ? [...within(given, earlier), ...within(earlier, given)] : given;
    if (both.length === 0) this.exclude("*");
    else this.put("toolFilter", "include", [...new Set(both)]);
  }

  /** Never loosens what the entry has already. */
  ask(tools: string): void {
    const { approval = "never" } = this.entry;
    if (approval !== "never" && !isObject(approval)) {
      this.entry.approval = "always";
      return;
    }
    const verdicts = Object.entries(membersOf(approval));
    if (verdicts.some(([pattern, verdict]) => verdict === "deny" && fits(pattern, tools))) return;
    const kept = verdicts.filter(([pattern, verdict]) => verdict !== "allow" || !fits(tools, pattern));
    this.entry.approval = { ...Object.fromEntries(kept), [tools]: "ask" };
  }

  /** For a restriction that we cannot keep: to run without it is the user's decision. */
  turnOff(reason: string): void {
    this.entry.enabled = false;
    this.notes.push(`${reason}, so the server is turned off`);
  }

  drop(option: string, remark = ""): void {
    this.notes.push(`"${option}" is not carried${remark && `: ${remark}`}`);
  }

  /** For an option that we do not know, at a path of keys. */
  unknown(path: string[], value: unknown): void {
    if (!restrictsServer(`${path.at(-1)}`, value)) this.drop(path.join("."));
    else this.turnOff(`"${path.join(".")}" looks like a restriction that Clawspan does not know`);
  }

  variable(name: unknown): string {
    return reference(`${name}`, this.notes);
  }
}
