import { listOf, membersOf } from "../json-values.ts";
import { numberOf, parseJson, parseNumber } from "../parse-json.ts";
import { isFileReference } from "../protocol/file-reference.ts";
import { type Choice, choicesOf, isSame, objection, YES_OR_NO } from "../protocol/forms.ts";
import type { Json } from "../serve/site/contract.ts";
import { fill, h } from "./dom.ts";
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
  /** Undefined if a field is wrong, which it then says. */
  read(): Json | undefined;
  /** Puts the hub's refusal of a value beside its field. False if it is about no field. */
  showRefusal(message: string): boolean;
  /** The place where a property's value is typed. The whole object as JSON has the name `Arguments`. */
  fieldOf(name: string): HTMLInputElement | HTMLTextAreaElement | undefined;
}

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
]);

function oneOf(choices: Choice[], field: Json, required: boolean): Control {
  const options = choices.map(({ value, label }, at) =>
    h("option", { value: at, selected: isSame(value, field.default) }, label),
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
    const isEmptied = listOf(field.default).length > 0 && !numberOf(field.minItems);
    return values.length > 0 || required || isEmptied ? values : undefined;
  };
  return { element: h("div", { class: "choices", role: "group" }, ...labels), read };
}

/** A browser's own number field keeps only a double, and reads `1,5` as 15. */
function number(field: Json, required: boolean): Control {
  const least = numberOf(field.minimum) ?? -Infinity;
  const value = numberOf(field.default) === undefined ? undefined : `${field.default}`;
  const element = h("input", { required, value, inputmode: least >= 0 ? "decimal" : undefined });
  const read = (): unknown => {
    element.setCustomValidity(element.value.trim() && (objection(field, element.value) ?? ""));
    return parseNumber(element.value);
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
    const most = (isFileReference(element.value) ? undefined : numberOf(field.maxLength)) ?? Number.POSITIVE_INFINITY;
    element.setCustomValidity([...element.value].length > most ? `Use at most ${most} characters.` : "");
    const isEmptied = Boolean(field.default) && objection(field, "") === undefined;
    return element.value || (isEmptied ? "" : undefined);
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

interface Row {
  name: string;
  control: Control;
  element: HTMLElement;
  /** Where it says what is wrong with its value. */
  problem: HTMLElement;
}

function labelled(control: Control, name: string, field: Json, required: boolean): Row {
  const id = `field-${fields++}`;
  const hint = stringOf(field.description);
  control.element.id = id;
  control.element.setAttribute("aria-labelledby", `${id}-label`);
  control.element.setAttribute("aria-describedby", `${id}-problem ${id}-hint`);
  const label = h("label", { for: id, id: `${id}-label` }, stringOf(field.title) ?? name);
  const head = h("div", "field-head", label, required && h("span", { "aria-hidden": "true" }, "required"));
  const problem = h("p", { class: "problem", id: `${id}-problem` });
  const help = hint && h("p", { class: "hint", id: `${id}-hint` }, hint);
  return { name, control, problem, element: h("div", "field", head, control.element, problem, help) };
}

/** Shows what is wrong with each row, and goes to the first that is. False if none is. */
function showProblems(rows: Row[], problemOf: (row: Row) => string | undefined): boolean {
  for (const row of rows) {
    const problem = problemOf(row);
    fill(row.problem, problem);
    row.control.element.ariaInvalid = problem ? "true" : null;
  }
  const first = rows.find(({ control }) => control.element.ariaInvalid);
  first?.element.querySelector<HTMLElement>("input, select, textarea")?.focus();
  return first !== undefined;
}

function formOf(rows: Row[], draft: () => Json): SchemaForm {
  const read = (): Json | undefined => {
    const values = draft();
    const problemOf = (row: Row): string | undefined =>
      row.element.querySelector<HTMLInputElement>(":invalid")?.validationMessage;
    return showProblems(rows, problemOf) ? undefined : values;
  };
  const showRefusal = (message: string): boolean =>
    showProblems(rows, ({ name }) => (message.startsWith(`"${name}": `) ? message.slice(name.length + 4) : undefined));
  const fieldOf: SchemaForm["fieldOf"] = (name) => {
    const field = rows.find((row) => row.name === name)?.control.element;
    return field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement ? field : undefined;
  };
  return { element: h("form", {}, ...rows.map(({ element }) => element)), draft, read, showRefusal, fieldOf };
}

/** A field for each property of an object's schema. What has no control of its own is typed as JSON. */
export function schemaForm(schema: Json): SchemaForm {
  const rows = Object.entries(membersOf(schema.properties)).map(([name, given]) => {
    const field = plain(given, schema);
    const required = listOf(schema.required).includes(name);
    return labelled(controlFor(field, schema, required), name, field, required);
  });
  return formOf(rows, () => Object.fromEntries(rows.map(({ name, control }) => [name, control.read()])));
}

/** The whole object as JSON, for what fields cannot say. */
export function jsonForm(initial: Json): SchemaForm {
  const control = anyJson({ type: "object", default: initial }, true);
  return formOf([labelled(control, "Arguments", {}, false)], () => control.read() as Json);
}
