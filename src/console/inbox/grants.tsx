import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { command } from "../api.ts";
import { moment } from "../format.ts";
import { useHub } from "../hooks/hub-state.ts";
import { useProblem } from "../hooks/problem.ts";
import { Button } from "../parts/button.tsx";
import { Steady } from "../parts/steady.tsx";
import { Problem, Said } from "../parts/text.tsx";

/** What "Allow always" has stored, with a way to revoke each. */
export function Grants(): VNode | null {
  const { grants } = useHub();
  const [problem, attempt] = useProblem();
  const [said, say] = useState<string>();
  if (grants.length === 0 && !said) return null;
  return (
    <section class="card rows" aria-label="Always allowed">
      <h2>Always allowed</h2>
      <ul>
        {grants.map(({ server, tool, holder, label = holder, grantedAt }) => {
          const revoke = async (): Promise<void> => {
            await command("approvals", "revoke", server, tool, holder);
            say(`Revoked ${tool} of ${server} for ${label}. Its next call asks again.`);
          };
          return (
            <li key={JSON.stringify([server, tool, holder])}>
              <div class="about">
                <p class="origin">
                  <strong>{server}</strong>
                  <code>{tool}</code>
                </p>
                <p>For {label}</p>
                {/* Two holders can have one name. */}
                <p class="hint">
                  {label !== holder && `${holder} · `}since {moment(grantedAt)}
                </p>
              </div>
              <Steady>
                <Button onPress={attempt(revoke)}>Revoke</Button>
              </Steady>
            </li>
          );
        })}
      </ul>
      <Problem text={problem} />
      <Said text={said} />
    </section>
  );
}
