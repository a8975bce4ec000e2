import { confirm, isCancel, log, multiselect, select, text } from "@clack/prompts";
import { printable } from "../commands/format.ts";
import type { Terminal } from "../commands/terminal.ts";
import type { JsonObject } from "../json.ts";
import { listOf, parseNumber } from "../json.ts";
import { choicesOf, type Field, fieldsOf, objection } from "../protocol/forms.ts";

interface Common {
  output: NodeJS.WriteStream;
  signal: AbortSignal;
}

const SKIP = { value: undefined, label: "(skip)" };

const shown = (value: unknown): string => printable(`${value}`);

function optionsOf(schema: unknown): { value: string | undefined; label: string }[] {
  return choicesOf(schema).map(({ value, label }) => ({ value: value as string, label: shown(label) }));
}

/** Resolves to the value, to null for a field that was emptied, or to the symbol of a prompt that was given up. */
async function askField({ name, schema: field, required }: Field, common: Common): Promise<unknown> {
  const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
  const base = { ...common, message: shown(required ? label : `${label} (optional)`) };
  if (field.type === "boolean") return confirm({ ...base, initialValue: field.default === true });
  if (field.type === "array") {
    const initialValues = listOf(field.default) as string[];
    return multiselect({
      ...base,
      options: optionsOf(field.items),
      initialValues,
      required: Number(field.minItems) > 0,
    });
  }
  const choices = optionsOf(field);
  if (choices.length > 0) {
    const options = required || field.default !== undefined ? choices : [SKIP, ...choices];
    return select({ ...base, options, initialValue: field.default as string | undefined });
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
    if (value !== undefined) answers.push([field.name, value]);
  }
  return { action: "accept", content: Object.fromEntries(answers) };
}
