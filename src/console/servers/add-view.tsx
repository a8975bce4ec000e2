import type { VNode } from "preact";
import type { FoundServer, Json } from "../../serve/site/contract.ts";
import { wordsIn } from "../../words.ts";
import { command } from "../api.ts";
import { LINE } from "../form/fields.ts";
import { useKept } from "../hooks/kept.ts";
import { useProblem } from "../hooks/problem.ts";
import { Button, Form } from "../parts/button.tsx";
import { SearchBox } from "../parts/filters.tsx";
import { Pill, Problem } from "../parts/text.tsx";
import { AddForm } from "./add-form.tsx";

const TYPED = {
  properties: {
    server: {
      type: "string",
      title: "Server",
      description: "A registry name, an npm package, a URL, a command line or a JSON snippet. A name may come first.",
    },
    options: {
      ...LINE,
      title: "Options",
      description: "key=value, as in agents=work apiKey=${SEARCH_KEY}. Never a key itself.",
    },
  },
  required: ["server"],
};

const typedRequest = ({ server, options = "" }: Json): { args: string[]; set: string[] } => ({
  args: wordsIn(`${server}`),
  set: wordsIn(`${options}`),
});

/** What it needs is asked for here, but for its keys. Those get masked fields on the proposal. */
function Found({ server }: { server: FoundServer }): VNode {
  const { name, description, publisher, version, runs, deprecated, statusMessage, needs, problem } = server;
  const keys = needs.filter(({ secret }) => secret).map(({ key }) => key.slice(key.indexOf(".") + 1));
  const fields = needs
    .filter(({ secret }) => !secret)
    .map(({ key, description, choices }) => [key, { ...LINE, description, enum: choices }] as const);
  const schema = { properties: Object.fromEntries(fields), required: fields.map(([key]) => key) };
  const request = (values: Json): { args: string[]; set: string[] } => ({
    args: [name],
    set: Object.entries(values).map(([key, value]) => `${key}=${value}`),
  });
  return (
    <section class="card" aria-label={name}>
      <header>
        <h2>{name}</h2>
        {deprecated && <Pill tone="warn">deprecated</Pill>}
      </header>
      <p>{description}</p>
      <p class="hint">
        {[`By ${publisher}`, runs, `version ${version}`, keys.length > 0 && `needs the key ${keys.join(", ")}`]
          .filter(Boolean)
          .join(" · ")}
      </p>
      <p class="note warn">{statusMessage}</p>
      {problem ? <p class="note bad">{problem}</p> : <AddForm id={name} schema={schema} request={request} />}
    </section>
  );
}

/** Finds servers in the registry, and adds those or any other. */
export function AddView(): VNode {
  const [words, setWords] = useKept("find", "");
  const [found, setFound] = useKept<{ servers: FoundServer[]; notes: string[] } | undefined>("found", undefined);
  const [problem, attempt] = useProblem();
  const find = async (): Promise<void> => {
    if (!words.trim()) throw new Error("Say what the server should do, as in: postgres");
    setFound(undefined);
    const { data, notes } = await command("find", words);
    setFound({ servers: data as FoundServer[], notes });
  };
  return (
    <>
      <Form class="row acts">
        <SearchBox label="What should it do?" value={words} onType={setWords} />
        <Button submits onPress={attempt(find)}>
          Find
        </Button>
      </Form>
      <Problem text={problem} />
      <p class="note warn">{found?.notes.join("\n")}</p>
      {found?.servers.length === 0 && <p class="muted">No server matches.</p>}
      {found?.servers.map((server) => (
        <Found key={server.name} server={server} />
      ))}
      <section class="card acts" aria-label="Add any server">
        <h2>Or add any server</h2>
        <AddForm id="" schema={TYPED} request={typedRequest} />
      </section>
    </>
  );
}
