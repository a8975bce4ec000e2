import { isObject } from "../../json-values.ts";
import type { Json, ToolEntry } from "../../serve/site/contract.ts";
import { draftOf, jsonOf } from "../form/draft.ts";
import { type SchemaForm, useSchemaForm } from "../form/schema-form.tsx";
import { useKept } from "../hooks/kept.ts";

const WHOLE = "Arguments";
const AS_JSON = { properties: { [WHOLE]: { type: "object" } } };

interface Arguments {
  /** The one that is shown. */
  form: SchemaForm;
  isJson: boolean;
  /** Undefined if something is wrong, which the form then says. */
  read(): Json | undefined;
  toggle(): void;
}

/** A tool's arguments, in fields or as one JSON text. Each way takes over what was typed in the other. */
export function useArguments({ name, inputSchema }: ToolEntry): Arguments {
  const fields = useSchemaForm(`fields ${name}`, inputSchema);
  const whole = useSchemaForm(`json ${name}`, AS_JSON);
  const [isJson, setJson] = useKept(`is json ${name}`, false);
  const readWhole = (): Json | undefined => {
    const values = whole.read();
    const value = values && (values[WHOLE] ?? {});
    if (value === undefined || isObject(value)) return value;
    whole.showRefusal(`"${WHOLE}": Give an object, as in { … }.`);
    return undefined;
  };
  const toggle = (): void => {
    const text = jsonOf(inputSchema, fields.draft);
    if (!isJson) whole.setDraft({ typed: new Map([[WHOLE, text]]), asJson: [] });
    else if (whole.draft.typed.get(WHOLE) !== text) {
      const values = readWhole();
      if (!values) return;
      fields.setDraft(draftOf(inputSchema, values));
    }
    setJson(!isJson);
  };
  return { form: isJson ? whole : fields, isJson, read: isJson ? readWhole : fields.read, toggle };
}
