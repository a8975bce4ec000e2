import { type JsonObject, membersOf, valueAt } from "../../json.ts";
import { type Dialect, reference } from "./dialects.ts";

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

  /** Elsewhere an empty list allows nothing. Ours would allow everything. */
  include(tools: unknown): void {
    if (Array.isArray(tools) && tools.length === 0) this.exclude("*");
    else this.put("toolFilter", "include", [tools].flat());
  }

  ask(tools: string): void {
    this.put("approval", tools, "ask");
  }

  /** For a restriction that we cannot keep: to run without it is the user's decision. */
  turnOff(reason: string): void {
    this.entry.enabled = false;
    this.notes.push(`${reason}, so the server is turned off`);
  }

  drop(option: string, remark = ""): void {
    this.notes.push(`"${option}" is not carried${remark && `: ${remark}`}`);
  }

  variable(name: unknown): string {
    return reference(`${name}`, this.notes);
  }
}
