import { confirm, isCancel, log, multiselect, select, text } from "@clack/prompts";
import { printable } from "../commands/format.ts";
import type { Terminal } from "../commands/terminal.ts";
import type { JsonObject } from "../json.ts";
import { listOf, parseNumber } from "../json.ts";
import { type Choice, choicesOf, type Field, fieldsOf, objection, outside, YES_OR_NO } from "../protocol/forms.ts";

interface Common {
  output: NodeJS.WriteStream;
  signal: AbortSignal;
}

const SKIP = { value: null, label: "(skip)" };

const shown = (value: unknown): string => printable(`${value}`);

function optionsOf(schema: unknown): Choice[] {
  return choicesOf(schema).map(({ value, label }) => ({ value, label: shown(label) }));
}

/** Resolves to the value, to null for a field that was emptied, or to the symbol of a prompt that was given up. */
async function askField({ name, schema: field, required }: Field, common: Common): Promise<unknown> {
  const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
  const base = { ...common, message: shown(required ? label : `${label} (optional)`) };
  if (field.type === "boolean" && required) return confirm({ ...base, initialValue: field.default === true });
  if (field.type === "array") {
    const initialValues = listOf(field.default);
    const values = await multiselect({
      ...base,
      options: optionsOf(field.items),
      initialValues,
      required: required && Number(field.minItems) > 0,
    });
    if (isCancel(values)) return values;
    const problem = outside(values.length, field.minItems, field.maxItems, " of them");
    if (!problem) return values;
    if (values.length === 0) return null;
    log.warn(problem, common);
    return askField({ name, schema: { ...field, default: values }, required }, common);
  }
  const choices = field.type === "boolean" ? YES_OR_NO : optionsOf(field);
  if (choices.length > 0) {
    const options = required ? choices : [SKIP, ...choices];
    return select({ ...base, options, initialValue: field.default });
  }
  const needed = required ? "This needs an answer." : undefined;
  const typed = await text({
    ...base,
    initialValue: shown(field.default ?? ""),
    validate: (value) => (value?.trim() ? objection(field, value) : needed),
  });
  if (isCancel(typed)) return typed;
  if (!typed.trim()) return null;
  return field.type === "integer" || field.type === "number" ? parseNumber(typed) : typed;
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
  const fields = fieldsOf(params);
  if (params.mode === "url" || fields.length === 0) {
    const link = params.mode === "url" ? new URL(`${params.url}`).href : undefined;
    const agreed = await confirm({ ...common, message: link ? `Open ${link} ?` : "Go ahead?", initialValue: false });
    if (agreed !== true) return { action: isCancel(agreed) ? "cancel" : "decline" };
    if (link) terminal.browse(link);
    return { action: "accept", content: link ? undefined : {} };
  }
  const answers: [string, unknown][] = [];
  for (const field of fields) {
    const value = await askField(field, common);
    if (isCancel(value)) return { action: "cancel" };
    answers.push([field.name, value]);
  }
  return { action: "accept", content: Object.fromEntries(answers) };
}
