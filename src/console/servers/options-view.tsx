import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Json, ServerOptions } from "../../serve/site/contract.ts";
import { wordsIn } from "../../words.ts";
import { command } from "../api.ts";
import { LINE } from "../form/fields.ts";
import { Fields, useSchemaForm } from "../form/schema-form.tsx";
import { report } from "../format.ts";
import { useHub } from "../hooks/hub-state.ts";
import { useProblem } from "../hooks/problem.ts";
import { useRead } from "../hooks/read.ts";
import { Button, Form } from "../parts/button.tsx";
import { Remove } from "../parts/remove.tsx";
import { Block, Notice, Problem, Said } from "../parts/text.tsx";
import { ServerState } from "./server-state.tsx";

/** The options that have a field of their own. */
const USUAL: Record<string, Json> = {
  agents: { ...LINE, title: "Agents", description: "As in main, work. If empty, every agent gets it." },
  approval: {
    title: "Ask before a call",
    oneOf: [
      { const: "never", title: "Never" },
      { const: "destructive", title: "If it may be destructive" },
      { const: "always", title: "Always" },
    ],
  },
  requestTimeoutMs: { type: "number", minimum: 1, title: "Time-out of a call, in ms" },
};

const anyOptions = (title: string, example: string): Json => ({
  ...LINE,
  title,
  description: `key=value, as in ${example}. A dotted key goes deeper, and an empty value removes an option.`,
});

function usualFields(options: Json): Record<string, Json> {
  const fields = Object.entries(USUAL).flatMap(([name, field]) => {
    const value = name === "agents" ? [options.agents ?? []].flat().join(", ") : options[name];
    // An approval for each tool is changed key by key.
    return Object.keys(options).some((key) => key.startsWith(`${name}.`)) ? [] : [[name, { ...field, default: value }]];
  });
  return Object.fromEntries(fields);
}

/** Runs `set` with what was changed in `fields`, and with what was typed as `other`. Without a server it sets the hub's. */
function SetForm({ server, fields, other }: { server?: string; fields: Record<string, Json>; other: Json }): VNode {
  const form = useSchemaForm(`options ${server ?? ""}`, { properties: { ...fields, other } });
  const [problem, attempt] = useProblem();
  const [said, say] = useState<string>();
  const save = async (): Promise<void> => {
    say(undefined);
    const values = form.read();
    if (!values) return;
    const changed = Object.keys(fields).filter((name) => `${values[name] ?? ""}` !== `${fields[name]?.default ?? ""}`);
    const words = [...changed.map((name) => `${name}=${values[name] ?? ""}`), ...wordsIn(`${values.other ?? ""}`)];
    if (words.length === 0) return say("Nothing has been changed.");
    say(report(await command("set", ...(server ? [server] : []), ...words)));
    form.reset();
  };
  return (
    <Form class="card acts">
      <Fields form={form} />
      <div class="actions">
        <Button submits onPress={attempt(save)}>
          Save
        </Button>
      </div>
      <Problem text={problem} />
      <Said text={said} />
    </Form>
  );
}

function Written({ target, options }: ServerOptions): VNode {
  const lines = Object.entries(options).map(
    ([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return <Block>{[target, ...lines].filter(Boolean).join("\n")}</Block>;
}

export function OptionsView({ server }: { server: string }): VNode {
  const status = useHub().servers.find(({ name }) => name === server);
  const { data, problem: unread } = useRead("options", { server });
  const [problem, attempt] = useProblem(status?.state);
  const [said, say] = useState<string>();
  const run = (name: string, ...words: string[]): (() => Promise<void>) =>
    attempt(async () => say(report(await command(name, server, ...words))));
  if (!status) return <Notice heading={`There is no server "${server}"`}>{said}</Notice>;
  const isOff = status.state === "disabled";
  return (
    <>
      <article class="card server" aria-label={server}>
        <ServerState status={status} />
        {data && <Written {...data} />}
        <div class="actions">
          <Button class="acts" onPress={run("set", `enabled=${isOff}`)}>
            {isOff ? "Enable" : "Disable"}
          </Button>
          <Remove name={server} onYes={run("remove")}>
            Agents lose its tools. Its keys stay stored.
          </Remove>
        </div>
        <Problem text={problem ?? unread} />
        <Said text={said} />
      </article>
      {data && (
        <SetForm
          server={server}
          fields={usualFields(data.options)}
          other={anyOptions("Other options", "sharing=shared")}
        />
      )}
    </>
  );
}

export function HubOptionsView(): VNode {
  return <SetForm fields={{}} other={anyOptions("Options of the hub", "toolMode=search")} />;
}
