import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { StoredKey } from "../../serve/site/contract.ts";
import { command } from "../api.ts";
import { LINE } from "../form/fields.ts";
import { Fields, useSchemaForm } from "../form/schema-form.tsx";
import { age, report } from "../format.ts";
import { useHub } from "../hooks/hub-state.ts";
import { useProblem } from "../hooks/problem.ts";
import { useLoaded } from "../hooks/read.ts";
import { Button, Form } from "../parts/button.tsx";
import { Remove } from "../parts/remove.tsx";
import { Empty, Problem, Said } from "../parts/text.tsx";
import { hashOf } from "../route.ts";
import { KeyField } from "./key-field.tsx";

const NAME = {
  properties: { name: { ...LINE, title: "Name of a new key", description: "As in SEARCH_KEY. Its value comes next." } },
  required: ["name"],
};

function NewKey(): VNode {
  const form = useSchemaForm("new key", NAME);
  const next = async (): Promise<void> => {
    const name = form.read()?.name;
    if (typeof name !== "string") return;
    // A key that was typed here by mistake must not go into the address.
    if (!/^[A-Z_][A-Z\d_]*$/.test(name.trim())) return void form.showRefusal('"name": Use capitals, digits and _.');
    form.reset();
    location.assign(hashOf("keys", name.trim()));
  };
  return (
    <Form class="card">
      <Fields form={form} />
      <div class="actions">
        <Button submits onPress={next}>
          Next
        </Button>
      </div>
    </Form>
  );
}

function StoredKeys(): VNode {
  const { data: listed, problem: unlisted } = useLoaded("keys", () => command("secret", "list"));
  const keys = listed?.data as StoredKey[] | undefined;
  const [problem, attempt] = useProblem();
  const [said, say] = useState<string>();
  return (
    <section class="card rows" aria-label="Stored keys">
      <h2>Stored keys</h2>
      <ul>
        {keys?.map(({ name, servers, savedAt, hiddenBy }) => (
          <li key={name}>
            <div class="about">
              <a href={hashOf("keys", name)}>{name}</a>
              <p class="hint">
                {servers.length > 0 ? `For ${servers.join(", ")}` : "No server refers to it"} · saved {age(savedAt)}
              </p>
              {hiddenBy && <p class="note warn">It is not used while it is also set in {hiddenBy}.</p>}
            </div>
            <Remove name={name} onYes={attempt(async () => say(report(await command("secret", "remove", name))))}>
              Its value cannot be had back.
            </Remove>
          </li>
        ))}
      </ul>
      <p class="muted">
        {keys?.length === 0 ? "No key is stored." : "A value is never shown. Choose a name to replace it."}
      </p>
      <p class="note warn">{listed?.notes.join("\n")}</p>
      <Problem text={problem ?? unlisted} />
      <Said text={said} />
    </section>
  );
}

/** With a `name`, that key's field is open. */
export function KeysView({ name }: { name: string }): VNode {
  if (!useHub().canAct) {
    return (
      <Empty icon="keys" heading="Keys are the owner's">
        Unlock this tab to list and enter them.
      </Empty>
    );
  }
  return (
    <div class="stack narrow">
      {name && (
        <section class="card">
          <KeyField key={name} name={name} takesFocus />
          <p class="hint">
            It is stored encrypted. A server's options refer to it as <code>{`\${${name}}`}</code>.
          </p>
        </section>
      )}
      <StoredKeys />
      <NewKey />
    </div>
  );
}
