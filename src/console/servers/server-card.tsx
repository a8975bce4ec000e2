import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ServerCard as Status } from "../../serve/site/contract.ts";
import { command } from "../api.ts";
import { megabytes } from "../format.ts";
import { useProblem } from "../hooks/problem.ts";
import { Button } from "../parts/button.tsx";
import { Facts, Pill, Problem, Said, type Tone } from "../parts/text.tsx";
import { hashOf } from "../route.ts";
import { useSignIn } from "./sign-in.tsx";

const TONES: Record<Status["state"], Tone> = {
  connected: "good",
  starting: "busy",
  idle: "quiet",
  "needs sign-in": "warn",
  failed: "bad",
  invalid: "bad",
  disabled: "quiet",
};

export function ServerCard({ status }: { status: Status }): VNode {
  const { name, state, version, transport, protocolVersion, tools, connections, memory, error } = status;
  const [problem, attempt] = useProblem(`${state} ${error}`);
  const [said, say] = useState<string>();
  const signIn = useSignIn(name, attempt);
  const isUsable = state !== "invalid" && state !== "disabled";
  const [label, verb] = state === "connected" ? ["Disconnect", "disconnect"] : ["Connect", "connect"];
  return (
    <article class={state === "disabled" ? "card server off" : "card server"} aria-label={name}>
      <header>
        <h2>{name}</h2>
        <Pill tone={TONES[state]}>{state}</Pill>
      </header>
      {transport && <p class="hint">{`${transport} · ${protocolVersion}`}</p>}
      {version && <p class="hint">Version {version}</p>}
      {tools !== undefined && (
        <Facts class="facts" values={{ Tools: tools, Connections: connections, Memory: megabytes(memory) }} />
      )}
      {error && (
        <p class={`note ${TONES[state]}`} tabindex={0}>
          {error}
        </p>
      )}
      {signIn.link}
      <Said text={said} />
      {/* The card's own error may say the same. */}
      <Problem text={error && problem?.includes(error) ? undefined : problem} />
      {isUsable && (
        <footer>
          {state === "needs sign-in" ? (
            signIn.button
          ) : (
            <Button class="acts" onPress={attempt(() => command(verb, name))}>
              {label}
            </Button>
          )}
          {version && (
            <Button class="acts" onPress={attempt(async () => say((await command("update", name)).text))}>
              Update
            </Button>
          )}
          {Boolean(tools) && <a href={hashOf("tools", name)}>Tools</a>}
          <a href={hashOf("logs", name)}>Log</a>
        </footer>
      )}
    </article>
  );
}
