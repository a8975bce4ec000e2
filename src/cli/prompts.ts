import { confirm, isCancel, log, multiselect, select, text } from "@clack/prompts";
import { isObject, type JsonObject } from "../json.ts";
import { printable } from "./format.ts";
import type { Terminal } from "./terminal.ts";

interface Common {
  output: NodeJS.WriteStream;
  signal: AbortSignal;
}

const SKIP = { value: undefined, label: "(skip)" };

const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const shown = (value: unknown): string => printable(`${value}`);

/** MCP has three ways to write an enum: bare, with `enumNames`, and as titled constants. */
function choicesOf(field: unknown): { value: string | undefined; label: string }[] {
  if (!isObject(field)) return [];
  const titled = list(field.oneOf ?? field.anyOf).filter(isObject);
  return [
    ...list(field.enum).map((value, at) => ({ value: `${value}`, label: shown(list(field.enumNames)[at] ?? value) })),
    ...titled.map((each) => ({ value: `${each.const}`, label: shown(each.title ?? each.const) })),
  ];
}

function outside(amount: number, least: unknown, most: unknown, unit = ""): string | undefined {
  if (amount < Number(least ?? -Infinity)) return `At least ${least}${unit}.`;
  return amount > Number(most ?? Infinity) ? `At most ${most}${unit}.` : undefined;
}

function objection(field: JsonObject, typed: string): string | undefined {
  if (field.type === "integer" && !Number.isInteger(Number(typed))) return "Enter a whole number.";
  if (field.type === "number" && !Number.isFinite(Number(typed))) return "Enter a number.";
  if (field.type === "integer" || field.type === "number") return outside(Number(typed), field.minimum, field.maximum);
  return outside([...typed].length, field.minLength, field.maxLength, " characters");
}

/** Resolves to the value, to nothing for a field left empty, or to the symbol of a prompt that was given up. */
async function askField(name: string, field: JsonObject, required: boolean, common: Common): Promise<unknown> {
  const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
  const base = { ...common, message: shown(required ? label : `${label} (optional)`) };
  if (field.type === "boolean") return confirm({ ...base, initialValue: field.default === true });
  if (field.type === "array") {
    const initialValues = list(field.default).map(String);
    return multiselect({
      ...base,
      options: choicesOf(field.items),
      initialValues,
      required: Number(field.minItems) > 0,
    });
  }
  const choices = choicesOf(field);
  if (choices.length > 0) {
    const options = required || field.default !== undefined ? choices : [SKIP, ...choices];
    return select({ ...base, options, initialValue: field.default as string | undefined });
  }
  const needed = required && field.default === undefined ? "This needs an answer." : undefined;
  const typed = await text({
    ...base,
    placeholder: shown(field.default ?? ""),
    validate: (value) => (value?.trim() ? objection(field, value) : needed),
  });
  if (isCancel(typed)) return typed;
  if (!typed.trim()) return undefined;
  return field.type === "integer" || field.type === "number" ? Number(typed) : typed;
}

/** Puts a server's question, or an approval, to the person at this terminal. */
export async function prompt(
  server: string,
  params: JsonObject,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<JsonObject> {
  const common = { output: process.stderr, signal };
  if (signal.aborted) return { action: "cancel" };
  log.info(shown(`Server "${server}": ${params.message}`), common);
  const { properties, required } = isObject(params.requestedSchema) ? params.requestedSchema : ({} as JsonObject);
  const fields = Object.entries(isObject(properties) ? properties : {});
  if (params.mode === "url" || fields.length === 0) {
    const link = params.mode === "url" ? new URL(`${params.url}`).href : undefined;
    const agreed = await confirm({ ...common, message: link ? `Open ${link} ?` : "Go ahead?", initialValue: false });
    if (agreed !== true) return { action: isCancel(agreed) ? "cancel" : "decline" };
    if (link) terminal.browse(link);
    return { action: "accept", content: link ? undefined : {} };
  }
  const answers: [string, unknown][] = [];
  for (const [name, field] of fields) {
    const value = await askField(name, isObject(field) ? field : {}, list(required).includes(name), common);
    if (isCancel(value)) return { action: "cancel" };
    if (value !== undefined) answers.push([name, value]);
  }
  return { action: "accept", content: Object.fromEntries(answers) };
}
