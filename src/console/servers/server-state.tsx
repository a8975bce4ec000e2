import type { VNode } from "preact";
import { inFormFor } from "../../advice.ts";
import type { ServerCard } from "../../serve/site/contract.ts";
import { MissingKeys } from "../keys/key-field.tsx";
import { type Parent, Pill, type Tone } from "../parts/text.tsx";

const TONES: Record<ServerCard["state"], Tone> = {
  connected: "good",
  starting: "busy",
  idle: "quiet",
  "needs sign-in": "warn",
  failed: "bad",
  invalid: "bad",
  disabled: "quiet",
};

/** A server's name and state, and below its `children`, what is wrong with it and a field for each key that it lacks. */
export function ServerState({
  status: { name, state, error, missingKeys },
  children,
}: Parent & { status: ServerCard }): VNode {
  return (
    <>
      <header>
        <h2>{name}</h2>
        <Pill tone={TONES[state]}>{state}</Pill>
      </header>
      {children}
      {error && (
        <p class={`note ${TONES[state]}`} tabindex={0}>
          {inFormFor("console", error)}
        </p>
      )}
      <MissingKeys names={missingKeys} />
    </>
  );
}
