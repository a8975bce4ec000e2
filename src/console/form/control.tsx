import type { VNode } from "preact";
import { numberOf } from "../../parse-json.ts";
import { chosenIn, type Field, LINE } from "./fields.ts";

const INPUT_TYPES = new Map<unknown, string>([
  [LINE.format, "text"],
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
]);
const JSON_HINTS = new Map<unknown, string>([
  ["array", "JSON, as in [ … ]"],
  ["object", "JSON, as in { … }"],
]);

interface ControlProps {
  field: Field;
  typed: string;
  onType(typed: string): void;
  /** For its element: what ties that to its label, hint and problem. */
  labels: { id: string; "aria-labelledby": string; "aria-describedby": string; "aria-invalid"?: true };
}

function OneOf({ field, typed, onType, labels }: ControlProps): VNode {
  const { choices, required } = field;
  const [chosen] = chosenIn(field, typed);
  return (
    <select
      {...labels}
      required={required}
      value={JSON.stringify(chosen?.value) ?? ""}
      onChange={({ currentTarget }) => onType(currentTarget.value)}
    >
      <option value="">{required ? "Choose…" : "Not set"}</option>
      {choices.map(({ value, label }) => (
        <option value={JSON.stringify(value)}>{label}</option>
      ))}
    </select>
  );
}

function SomeOf({ field, typed, onType, labels }: ControlProps): VNode {
  const chosen = chosenIn(field, typed);
  return (
    <fieldset {...labels} class="choices">
      {field.choices.map((choice) => {
        const toggled = chosen.includes(choice) ? chosen.filter((each) => each !== choice) : [...chosen, choice];
        const toggle = (): void => onType(JSON.stringify(toggled.map(({ value }) => value)));
        return (
          <label>
            <input type="checkbox" checked={chosen.includes(choice)} onChange={toggle} />
            {choice.label}
          </label>
        );
      })}
    </fieldset>
  );
}

/** Where a field's value is chosen or typed. */
export function Control(props: ControlProps): VNode {
  const { field, typed, onType, labels } = props;
  const { kind, schema, required } = field;
  if (kind === "one") return <OneOf {...props} />;
  if (kind === "some") return <SomeOf {...props} />;
  const common = {
    ...labels,
    required,
    value: typed,
    autocapitalize: "off" as const,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onType(currentTarget.value),
  };
  // A browser's own number field keeps only a double, and reads `1,5` as 15.
  if (kind === "number")
    return <input {...common} inputmode={(numberOf(schema.minimum) ?? -1) >= 0 ? "decimal" : undefined} />;
  if (kind === "json") {
    return (
      <textarea
        {...common}
        class="code"
        rows={2}
        spellcheck={false}
        placeholder={JSON_HINTS.get(schema.type) ?? "JSON"}
      />
    );
  }
  const [type, minlength] = [INPUT_TYPES.get(schema.format), numberOf(schema.minLength)];
  if (type) return <input {...common} type={type as "text"} minlength={minlength} />;
  const placeholder = schema.format === "date-time" ? new Date().toISOString().replace(/:\d\d\.\d+/, ":00") : undefined;
  return <textarea {...common} rows={1} minlength={minlength} placeholder={placeholder} />;
}
