import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { OpenCall, WatchEntry } from "../serve/site/contract.ts";
import { command } from "./api.ts";
import { age, day } from "./format.ts";
import { useProblem } from "./hooks/problem.ts";
import { useRead } from "./hooks/read.ts";
import { Button } from "./parts/button.tsx";
import { Steady } from "./parts/steady.tsx";
import { type Parent, Pill, Problem, Said, type Tone } from "./parts/text.tsx";

const TONES: Record<string, Tone> = {
  running: "busy",
  held: "warn",
  asking: "warn",
  done: "good",
  failed: "bad",
  unknown: "bad",
  active: "good",
};

function About({ item: { server, subject, state }, children }: Parent & { item: OpenCall | WatchEntry }): VNode {
  return (
    <div class="about">
      <p class="origin">
        <Pill tone={TONES[state] ?? "quiet"}>{state === "active" ? "watching" : state}</Pill>
        <strong>{server}</strong>
        <code>{subject}</code>
      </p>
      {state === "held" && <a href="#inbox">Waits for an answer in the inbox</a>}
      {children}
    </div>
  );
}

function aboutCall(call: OpenCall): VNode {
  const { id, caller, startedAt, hasEnded, progress: { progress, total } = {}, progressText } = call;
  return (
    <About item={call}>
      {!hasEnded && progress !== undefined && !!total && (
        <progress value={progress} max={total} aria-label="Progress" />
      )}
      {hasEnded ? <p>Its caller has yet to collect the outcome.</p> : progressText && <p>{progressText}</p>}
      <p class="hint">{`For ${caller} · begun ${age(startedAt)} · ${id}`}</p>
    </About>
  );
}

function aboutWatch(watch: WatchEntry): VNode {
  const { id, note, caller, everySeconds, changedAt, expiresAt, problem } = watch;
  const how = everySeconds === undefined ? "By subscription" : `Every ${everySeconds} s`;
  const change = changedAt ? `last change ${age(changedAt)}` : "no change yet";
  return (
    <About item={watch}>
      <p class="prose">{note}</p>
      {problem && <p class="note warn">Its last look failed: {problem}</p>}
      <p class="hint">{`${how} · ${change} · expires ${day(expiresAt)}`}</p>
      <p class="hint">{`For ${caller} · ${id}`}</p>
    </About>
  );
}

interface ListProps<T> {
  heading: string;
  none: string;
  items?: T[];
  about(item: T): VNode;
  /** The button that ends one, and the command behind it. */
  end: [label: string, command: string, action: string];
}

function List<T extends { id: string; hasEnded?: boolean }>({ heading, none, items, about, end }: ListProps<T>): VNode {
  const [label, name, action] = end;
  const [problem, attempt] = useProblem();
  const [said, say] = useState<string>();
  return (
    <section class="card rows work" aria-label={heading}>
      <h2>{heading}</h2>
      <ul>
        {items?.map((item) => (
          <li key={item.id}>
            {about(item)}
            {!item.hasEnded && (
              <Steady>
                <Button onPress={attempt(async () => say((await command(name, action, item.id)).text))}>{label}</Button>
              </Steady>
            )}
          </li>
        ))}
      </ul>
      {items?.length === 0 && <p class="muted">{none}</p>}
      <Problem text={problem} />
      <Said text={said} />
    </section>
  );
}

/** Calls that have not reached their callers, and watches. */
export function WorkView(): VNode {
  const { data, problem } = useRead("work");
  return (
    <div class="stack narrow">
      <Problem text={problem} />
      <List
        heading="Calls"
        none="No call is held, running or uncollected."
        items={data?.calls}
        about={aboutCall}
        end={["Cancel", "calls", "cancel"]}
      />
      {data?.notes.map((note) => (
        <p key={note} class="hint">
          {note}
        </p>
      ))}
      <List
        heading="Watches"
        none='Nothing is being watched. Ask an OpenClaw agent: "Tell me when this changes."'
        items={data?.watches}
        about={aboutWatch}
        end={["Stop", "watches", "stop"]}
      />
    </div>
  );
}
