import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { inFormFor } from "../../advice.ts";
import type { ServerCard as Status } from "../../serve/site/contract.ts";
import { command } from "../api.ts";
import { megabytes, report } from "../format.ts";
import { useProblem } from "../hooks/problem.ts";
import { Button } from "../parts/button.tsx";
import { Facts, Problem, Said } from "../parts/text.tsx";
import { hashOf } from "../route.ts";
import { ServerState } from "./server-state.tsx";
import { useSignIn } from "./sign-in.tsx";

export function ServerCard({ status }: { status: Status }): VNode {
  const { name, state, version, transport, protocolVersion, tools, connections, memory, error } = status;
  const [problem, attempt] = useProblem(`${state} ${error}`);
  const [said, say] = useState<string>();
  const signIn = useSignIn(name, attempt);
  const isUsable = state !== "invalid" && state !== "disabled";
  const [label, verb] = state === "connected" ? ["Disconnect", "disconnect"] : ["Connect", "connect"];
  return (
    <article class={state === "disabled" ? "card server off" : "card server"} aria-label={name}>
      <ServerState status={status}>
        {transport && <p class="hint">{`${transport} · ${protocolVersion}`}</p>}
        {version && <p class="hint">Version {version}</p>}
        {tools !== undefined && (
          <Facts class="facts" values={{ Tools: tools, Connections: connections, Memory: megabytes(memory) }} />
        )}
      </ServerState>
      {signIn.link}
      <Said text={said} />
      {/* The card's own error may say the same. */}
      <Problem text={error && problem?.includes(inFormFor("console", error)) ? undefined : problem} />
      <footer>
        {state === "needs sign-in" && signIn.button}
        {isUsable && state !== "needs sign-in" && (
          <Button class="acts" onPress={attempt(() => command(verb, name))}>
            {label}
          </Button>
        )}
        {version && (
          <Button class="acts" onPress={attempt(async () => say(report(await command("update", name))))}>
            Update
          </Button>
        )}
        <div class="links">
          {Boolean(tools) && <a href={hashOf("tools", name)}>Tools</a>}
          <a href={hashOf("logs", name)}>Log</a>
          <a href={hashOf("servers", "options", name)}>Options</a>
        </div>
      </footer>
    </article>
  );
}
