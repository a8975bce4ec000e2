import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { command } from "../api.ts";
import { useHub } from "../hooks/hub-state.ts";
import type { Attempt } from "../hooks/problem.ts";
import { Button } from "../parts/button.tsx";
import { OutsideLink } from "../parts/text.tsx";

interface Started {
  link?: string;
  userCode?: string;
}

/** The button that starts a sign-in, and the provider's link for as long as that is of use. */
export function useSignIn(server: string, attempt: Attempt): { button: VNode; link: VNode } {
  const { state } = useHub().servers.find(({ name }) => name === server) ?? {};
  const [{ link, userCode }, setStarted] = useState<Started>({});
  useLayoutEffect(() => {
    if (state !== "needs sign-in") setStarted({});
  }, [state]);
  const start = async (): Promise<void> => setStarted((await command("auth", server)).data as Started);
  return {
    button: (
      <Button class="primary acts" onPress={attempt(start)}>
        Sign in
      </Button>
    ),
    link: (
      <div class="stack">
        {link && <OutsideLink address={link} />}
        {userCode && (
          <p>
            Enter this code there: <code>{userCode}</code>
          </p>
        )}
      </div>
    ),
  };
}
