import { listOf, membersOf } from "../json-values.ts";
import { isWholeNumber, numberOf, parseJson, parseNumber } from "../parse-json.ts";
import { type Choice, choicesOf } from "../protocol/forms.ts";
import type { Json } from "../serve/site/contract.ts";
import { h } from "./dom.ts";
import { plain, stringOf } from "./schema.ts";

interface Control {
  element: HTMLElement;
  /** Undefined leaves the field out. */
  read(): unknown;
}

export interface SchemaForm {
  element: HTMLFormElement;
  /** What is filled in so far. */
  draft(): Json;
  /** Undefined if a field is wrong, which the browser then points out. */
  read(): Json | undefined;
}

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
]);
const YES_OR_NO = [
  { value: true, label: "Yes" },
  { value: false, label: "No" },
];

function oneOf(choices: Choice[], field: Json, required: boolean): Control {
  const options = choices.map(({ value, label }, at) =>
    h("option", { value: at, selected: value === field.default }, label),
  );
  const element = h("select", { required }, h("option", { value: "" }, required ? "Choose…" : "Not set"), ...options);
  return { element, read: () => choices[element.selectedIndex - 1]?.value };
}

function someOf(choices: Choice[], field: Json, required: boolean): Control {
  const boxes = choices.map(({ value }) =>
    h("input", { type: "checkbox", checked: listOf(field.default).includes(value) }),
  );
  const labels = choices.map(({ label }, at) => h("label", {}, boxes[at], label));
  const read = (): unknown => {
    const values = choices.filter((_, at) => boxes[at]?.checked).map(({ value }) => value);
    const least = values.length > 0 || required ? (numberOf(field.minItems) ?? 0) : 0;
    const most = numberOf(field.maxItems) ?? choices.length;
    boxes[0]?.setCustomValidity(values.length < least || values.length > most ? `Choose ${least} to ${most}.` : "");
    // To leave it out would bring back a default that was just unticked.
    return values.length > 0 || required || listOf(field.default).length > 0 ? values : undefined;
  };
  return { element: h("div", { class: "choices", role: "group" }, ...labels), read };
}

/** A browser's own number field keeps only a double, and reads `1,5` as 15. */
function number(field: Json, required: boolean): Control {
  const [least = -Infinity, most = Infinity] = [field.minimum, field.maximum].map(numberOf);
  const value = numberOf(field.default) === undefined ? undefined : `${field.default}`;
  const element = h("input", { required, value, inputmode: least >= 0 ? "decimal" : undefined });
  const problemWith = (given: unknown): string => {
    if (field.type === "integer" && !isWholeNumber(given)) return "Enter a whole number.";
    if (given === undefined) return "Enter a number, as in 1.5.";
    return Number(given) < least
      ? `At least ${field.minimum}.`
      : Number(given) > most
        ? `At most ${field.maximum}.`
        : "";
  };
  const read = (): unknown => {
    const given = parseNumber(element.value);
    element.setCustomValidity(element.value.trim() && problemWith(given));
    return given;
  };
  return { element, read };
}

function text(field: Json, required: boolean): Control {
  const type = INPUT_TYPES.get(`${field.format}`);
  const common = { required, minlength: numberOf(field.minLength), autocapitalize: "off" };
  const placeholder = field.format === "date-time" ? new Date().toISOString().replace(/\.\d+/, "") : undefined;
  const element = type ? h("input", { type, ...common }) : h("textarea", { rows: 1, placeholder, ...common });
  element.value = stringOf(field.default) ?? "";
  const read = (): unknown => {
    // `maxlength` would cut pasted text short without a word.
    const most = numberOf(field.maxLength) ?? Number.POSITIVE_INFINITY;
    element.setCustomValidity([...element.value].length > most ? `Use at most ${most} characters.` : "");
    return element.value || undefined;
  };
  return { element, read };
}

function anyJson(field: Json, required: boolean): Control {
  const placeholder = { array: "JSON, as in [ … ]", object: "JSON, as in { … }" }[`${field.type}`] ?? "JSON";
  const element = h("textarea", {
    class: "code",
    rows: 2,
    required,
    placeholder,
    spellcheck: "false",
    autocapitalize: "off",
  });
  element.value = JSON.stringify(field.default, null, 2) ?? "";
  const read = (): unknown => {
    const value = parseJson(element.value);
    const isWrong = value === undefined && element.value.trim() !== "";
    element.setCustomValidity(isWrong ? 'This is not JSON. Text goes in "double quotes".' : "");
    return value;
  };
  return { element, read };
}

function controlFor(field: Json, root: Json, required: boolean): Control {
  const choices = field.type === "boolean" ? YES_OR_NO : choicesOf(field);
  const items = field.type === "array" ? choicesOf(plain(field.items, root)) : [];
  if (choices.length > 0) return oneOf(choices, field, required);
  if (items.length > 0) return someOf(items, field, required);
  if (field.type === "number" || field.type === "integer") return number(field, required);
  return field.type === "string" ? text(field, required) : anyJson(field, required);
}

let fields = 0;

function labelled({ element }: Control, name: string, field: Json, required: boolean): HTMLElement {
  const id = `field-${fields++}`;
  const hint = stringOf(field.description);
  element.id = id;
  element.setAttribute("aria-labelledby", `${id}-label`);
  if (hint) element.setAttribute("aria-describedby", `${id}-hint`);
  const label = h("label", { for: id, id: `${id}-label` }, stringOf(field.title) ?? name);
  const head = h("div", "field-head", label, required && h("span", { "aria-hidden": "true" }, "required"));
  return h("div", "field", head, element, hint && h("p", { class: "hint", id: `${id}-hint` }, hint));
}

function formOf(rows: HTMLElement[], draft: () => Json): SchemaForm {
  const element = h("form", {}, ...rows);
  const read = (): Json | undefined => {
    const values = draft();
    return element.reportValidity() ? values : undefined;
  };
  return { element, draft, read };
}

/** A field for each property of an object's schema. What has no control of its own is typed as JSON. */
export function schemaForm(schema: Json): SchemaForm {
  const parts = Object.entries(membersOf(schema.properties)).map(([name, given]) => {
    const field = plain(given, schema);
    const required = listOf(schema.required).includes(name);
    const control = controlFor(field, schema, required);
    return { name, control, row: labelled(control, name, field, required) };
  });
  const draft = (): Json => Object.fromEntries(parts.map(({ name, control }) => [name, control.read()]));
  return formOf(
    parts.map(({ row }) => row),
    draft,
  );
}

/** The whole object as JSON, for what fields cannot say. */
export function jsonForm(initial: Json): SchemaForm {
  const control = anyJson({ type: "object", default: initial }, true);
  return formOf([labelled(control, "Arguments", {}, false)], () => control.read() as Json);
}
