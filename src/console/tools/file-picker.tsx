import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { listOf } from "../../json-values.ts";
import { LIMITS } from "../../limits.ts";
import { parseJson } from "../../parse-json.ts";
import { sizeText } from "../../protocol/file-reference.ts";
import type { FileParameter } from "../../serve/site/contract.ts";
import { typedIn } from "../form/draft.ts";
import type { Field } from "../form/fields.ts";
import type { SchemaForm } from "../form/schema-form.tsx";
import type { ChosenFiles } from "./chosen-files.ts";

const LABELS = { file: "Choose a file", files: "Add files", text: "From a file", inside: "Insert a file" };

interface PickerProps {
  form: SchemaForm;
  field: Field;
  takes: FileParameter["takes"];
  chosen: ChosenFiles;
}

/** The button that puts a file into a field, and the names and sizes of those that it holds. */
export function FilePicker({ form, field, takes, chosen }: PickerProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [refused, setRefused] = useState<{ file: File; typed: string }>();
  const [typed, isJson] = [typedIn(form.draft, field), field.kind === "json"];
  const filledWith = (references: string[]): string => {
    const [first = ""] = references;
    if (!isJson) return first;
    if (takes === "files") return JSON.stringify([...listOf(parseJson(typed)), ...references], null, 2);
    if (takes !== "inside") return JSON.stringify(first);
    const box = input.current?.closest(".field")?.querySelector("textarea");
    return typed.slice(0, box?.selectionStart) + JSON.stringify(first) + typed.slice(box?.selectionEnd);
  };
  const take = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const files = [...(currentTarget.files ?? [])];
    // So that the same file can be chosen again.
    currentTarget.value = "";
    const file = files.find(({ size }) => size > LIMITS.fileBytes);
    if (file) setRefused({ file, typed });
    else if (files.length > 0) form.type(field.name, filledWith(files.map((each) => chosen.add(each))));
  };
  const large = refused?.typed === typed && refused.file;
  const held = chosen.namedIn(isJson ? parseJson(typed) : typed);
  return (
    <div class="row file-picker">
      <button
        type="button"
        class={takes === "text" || takes === "inside" ? "plain" : undefined}
        onClick={() => input.current?.click()}
      >
        {LABELS[takes]}
      </button>
      <p class={large ? "problem" : "hint"} role="status">
        {large
          ? `"${large.name}" has ${sizeText(large.size)}, and the limit is ${sizeText(LIMITS.fileBytes)}.`
          : held.map(([, { name, size }]) => `${name}, ${sizeText(size)}`).join(" · ")}
      </p>
      <input ref={input} type="file" hidden multiple={takes === "files"} onChange={take} />
    </div>
  );
}
