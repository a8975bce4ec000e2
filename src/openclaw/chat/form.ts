import type { JsonObject } from "../../json.ts";
import { numberOf, parseNumber } from "../../json.ts";
import { type Choice, choicesOf, type Field, FORMATS, fieldsOf, objection, outside } from "../../protocol/forms.ts";
import { cleanText } from "../../repair/untrusted.ts";
import { clip } from "../../repair/values.ts";

// An elicitation as a dialogue in a chat. OpenClaw's own form compiler refuses more than 12 fields or 4 choices, and
// drops the whole form over one mistyped answer.

/** One message, which waits for one reply. */
export interface FormStep {
  /** The server's words, which must reach the person as plain text. */
  quote: string;
  /** Our own. */
  advice: string;
  buttons?: string[];
  /** Whether a typed reply may be something other than a button's label. */
  open?: boolean;
  url?: string;
}

/** Resolves to the reply, or to nothing if the person dismissed the question. */
export type Say = (step: FormStep) => Promise<string | undefined>;

/** OpenClaw's limit, and what a phone shows of a label. */
const BUTTONS = { most: 4, chars: 48 };
/** Replies that do not fit a field, after which the person is taken to be talking about something else. */
const TRIES = 3;
/** With more optional fields than this, the person is offered to leave them all. */
const FEW_OPTIONAL = 2;

const [SKIP, EMPTY, DECLINE] = ["Skip", "Leave empty", "Decline"];
const YES_NO: Choice[] = [
  { value: true, label: "Yes" },
  { value: false, label: "No" },
];

type Reading = { value: unknown } | { objection: string };
type Ending = { action: "decline" | "cancel" };

const folded = (text: unknown): string => `${text}`.trim().toLowerCase();
const titleOf = ({ name, schema }: Field): string => `${schema.title ?? name}`;
const canSkip = ({ required, schema }: Field): boolean => !required || schema.default !== undefined;
/** Whether to skip it and to leave it empty are two things. */
const canEmpty = ({ required, schema }: Field): boolean => !required && schema.default !== undefined;
const endingOf = (reply: string | undefined): Ending => ({ action: reply === undefined ? "cancel" : "decline" });

function choicesIn({ schema }: Field): Choice[] {
  const choices = schema.type === "boolean" ? YES_NO : choicesOf(schema.type === "array" ? schema.items : schema);
  return choices.map(({ value, label }) => ({ value, label: cleanText(label).replace(/\s+/g, " ").trim() }));
}

/** The choices as buttons show them. */
export function markedChoices(field: Field): Choice[] {
  const isDefault = (value: unknown): boolean => JSON.stringify(value) === JSON.stringify(field.schema.default);
  return choicesIn(field).map(({ value, label }) => ({
    value,
    label: isDefault(value) ? `${label} (default)` : label,
  }));
}

/** Whether each would be seen whole on a button, and could be told from the others. */
export function areDistinctLabels(labels: string[]): boolean {
  const fit = labels.every((label) => label && label.length <= BUTTONS.chars);
  return fit && new Set(labels.map(folded)).size === labels.length;
}

/** Where a choice is itself a number, a typed number could mean two things, so the choices get none. */
const numbered = (choices: Choice[]): boolean => !choices.some(({ label }) => /^\d+$/.test(label));

function chosen(choices: Choice[], word: string): Choice | undefined {
  return (
    choices.find(({ label }) => label === word.trim()) ??
    choices.find(({ label }) => folded(label) === folded(word)) ??
    (numbered(choices) && /^\s*\d+\s*$/.test(word) ? choices[Number(word) - 1] : undefined) ??
    choices.find(({ value }) => folded(value) === folded(word))
  );
}

function read(field: Field, reply: string): Reading {
  const { schema } = field;
  const choices = choicesIn(field);
  const unlisted = { objection: "That is not one of the choices." };
  if (schema.type === "array") {
    const words = chosen(choices, reply) ? [reply] : reply.split(/[,\n]/).filter((word) => word.trim());
    const values = words.map((word) => (choices.length > 0 ? chosen(choices, word)?.value : word.trim()));
    if (values.includes(undefined)) return unlisted;
    const value = [...new Set(values)];
    const wrong = outside(value.length, schema.minItems, schema.maxItems, " of them");
    return wrong ? { objection: wrong } : { value };
  }
  if (choices.length > 0) return chosen(choices, reply) ?? chosen(markedChoices(field), reply) ?? unlisted;
  const wrong = objection(schema, reply);
  if (wrong) return { objection: wrong };
  return { value: schema.type === "integer" || schema.type === "number" ? parseNumber(reply) : reply };
}

function buttonsFor(field: Field): string[] | undefined {
  const choices = choicesIn(field);
  const leaving = field.required ? [] : [canEmpty(field) ? EMPTY : SKIP];
  const labels = [...markedChoices(field).map(({ label }) => label), ...leaving];
  if (labels.length < BUTTONS.most && !labels.some((label) => /^(deny|decline)$/i.test(label))) labels.push(DECLINE);
  const fit =
    choices.length > 0 &&
    field.schema.type !== "array" &&
    numbered(choices) &&
    labels.length >= 2 &&
    labels.length <= BUTTONS.most &&
    areDistinctLabels(labels);
  return fit ? labels : undefined;
}

function shownDefault(field: Field): string | undefined {
  if (field.schema.default === undefined) return undefined;
  const labelOf = (value: unknown): unknown => choicesIn(field).find((each) => each.value === value)?.label ?? value;
  return [field.schema.default].flat().map(labelOf).join(", ");
}

function hintFor(field: Field): string {
  const { type, format, minimum, maximum } = field.schema;
  const choices = choicesIn(field);
  if (type === "array") return "Reply with one or more, separated by commas.";
  if (choices.length > 0) return `Reply with one of them${numbered(choices) ? ", or its number" : ""}.`;
  if (type === "integer" || type === "number") {
    const bound = (word: string, limit: unknown): string =>
      numberOf(limit) !== undefined ? `, at ${word} ${limit}` : "";
    return `Reply with a ${type === "integer" ? "whole " : ""}number${bound("least", minimum)}${bound("most", maximum)}.`;
  }
  const example = FORMATS.get(format)?.example;
  return example ? `Reply in the form ${example}.` : "Reply with your answer.";
}

function stepFor(field: Field, message: string): FormStep {
  const buttons = buttonsFor(field);
  const choices = choicesIn(field);
  const fallback = shownDefault(field);
  const lines = [
    [titleOf(field), field.schema.description].filter(Boolean).join(": "),
    ...(buttons ? [] : choices.map(({ label }, at) => `${numbered(choices) ? `${at + 1}.` : "-"} ${label}`)),
    ...(fallback === undefined ? [] : [`Default: ${fallback}`]),
  ];
  const quote = [message, lines.join("\n")].filter(Boolean).join("\n\n");
  // A default can be typed without its mark.
  const open = fallback !== undefined || !buttons?.some((label) => /^(deny|decline)$/i.test(label));
  if (buttons) return { quote, advice: "", buttons, open };
  const empty = canEmpty(field) ? '"leave empty" sends nothing for it, ' : "";
  const skip = canSkip(field) ? `"skip" ${fallback === undefined ? "leaves it out" : "takes the default"}, and ` : "";
  return { quote, advice: `${hintFor(field)} A reply of ${empty}${skip}"decline" refuses the whole request.` };
}

async function askField(field: Field, message: string, say: Say): Promise<{ value: unknown } | Ending> {
  const step = stepFor(field, message);
  let complaint = "";
  for (let tries = 0; tries < TRIES; tries++) {
    const reply = await say({ ...step, advice: `${complaint} ${step.advice}`.trim() });
    if (reply === undefined) break;
    const word = choicesIn(field).some(({ label }) => folded(label) === folded(reply)) ? "" : folded(reply);
    if (word === folded(DECLINE)) return { action: "decline" };
    // The hub fills in the defaults, but not for null.
    if (word === folded(EMPTY) && !field.required) return { value: null };
    if (word === folded(SKIP) && canSkip(field)) return { value: undefined };
    const reading = word === folded(SKIP) ? { objection: "This one needs an answer." } : read(field, reply);
    if ("value" in reading) return reading;
    complaint = reading.objection;
  }
  return { action: "cancel" };
}

async function askLink(message: string, link: URL, say: Say): Promise<JsonObject> {
  const reply = await say({
    quote: `${message}\n\n${link.href}`,
    advice: `It wants you to open this link, which leads to ${link.hostname}. Choose Done when you have finished there.`,
    buttons: ["Done", DECLINE],
    // OpenClaw refuses any other address for a button.
    url: link.username || link.password || link.href.length > 2048 ? undefined : link.href,
  });
  return reply === "Done" ? { action: "accept" } : endingOf(reply);
}

/** Takes the parameters of `elicitation/create`, and resolves to its result. */
export async function elicit(params: JsonObject, say: Say): Promise<JsonObject> {
  let message = `${params.message ?? ""}`;
  if (params.mode === "url") return askLink(message, new URL(`${params.url}`), say);
  const fields = fieldsOf(params);
  if (fields.length === 0) {
    const reply = await say({ quote: message, advice: "", buttons: ["Accept", DECLINE] });
    return reply === "Accept" ? { action: "accept", content: {} } : endingOf(reply);
  }
  const optional = fields.filter(({ required }) => !required);
  const answers: [string, unknown][] = [];
  for (const field of [...fields.filter(({ required }) => required), ...optional]) {
    if (field === optional[0] && optional.length > FEW_OPTIONAL) {
      const list = optional.map((each) => `- ${titleOf(each)}: ${clip(shownDefault(each) ?? "(empty)", 200)}`);
      const reply = await say({
        quote: [message, list.join("\n")].filter(Boolean).join("\n\n"),
        advice: `These ${optional.length} fields are optional.`,
        buttons: ["Send as it is", "Fill them in", DECLINE],
      });
      if (reply === "Send as it is") break;
      if (reply !== "Fill them in") return endingOf(reply);
      message = "";
    }
    const outcome = await askField(field, message, say);
    if ("action" in outcome) return outcome;
    if (outcome.value !== undefined) answers.push([field.name, outcome.value]);
    message = "";
  }
  return { action: "accept", content: Object.fromEntries(answers) };
}
