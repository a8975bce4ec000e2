import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { act } from "../api.ts";
import { useProblem } from "../hooks/problem.ts";
import { Button, Form } from "../parts/button.tsx";
import { Problem, Said } from "../parts/text.tsx";

/** The masked field for one key. Its value goes to the hub alone, and is kept nowhere in the page. */
export function KeyField({ name, takesFocus }: { name: string; takesFocus?: boolean }): VNode {
  const [id, input] = [useId(), useRef<HTMLInputElement>(null)];
  const [value, setValue] = useState("");
  const [said, say] = useState<string>();
  const [problem, attempt] = useProblem();
  useLayoutEffect(() => {
    if (takesFocus) input.current?.focus();
  }, []);
  const save = async (): Promise<void> => {
    say(undefined);
    if (!input.current?.reportValidity()) return;
    say((await act("secret", { name, value })).text);
    setValue("");
  };
  // A masked field would join the lines of a private key.
  const keepLines = (event: ClipboardEvent): void => {
    const pasted = event.clipboardData?.getData("text") ?? "";
    if (!pasted.trim().includes("\n")) return;
    event.preventDefault();
    setValue(pasted);
  };
  return (
    <Form class="field acts">
      <label class="field-head" for={id}>
        Key {name}
      </label>
      <div class="row">
        <input
          id={id}
          ref={input}
          type="password"
          required
          autocomplete="off"
          value={value}
          onInput={({ currentTarget }) => setValue(currentTarget.value)}
          onPaste={keepLines}
        />
        <Button submits onPress={attempt(save)}>
          Save key
        </Button>
      </div>
      <Problem text={problem} />
      <Said text={said} />
    </Form>
  );
}

/** A field for each key that something lacks. */
export function MissingKeys({ names = [] }: { names?: string[] }): VNode {
  return (
    <div class="stack">
      {names.map((name) => (
        <KeyField key={name} name={name} />
      ))}
    </div>
  );
}
