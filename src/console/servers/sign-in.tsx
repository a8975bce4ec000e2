import type { VNode } from "preact";
import { command } from "../api.ts";
import { useHub } from "../hooks/hub-state.ts";
import type { Attempt } from "../hooks/problem.ts";
import { Button } from "../parts/button.tsx";
import { OutsideLink } from "../parts/text.tsx";

/** The button that starts a sign-in, and the provider's link for as long as that is of use. */
export function useSignIn(server: string, attempt: Attempt): { button: VNode; link: VNode } {
  const { link, userCode } = useHub().servers.find(({ name }) => name === server)?.signIn ?? {};
  return {
    button: (
      <Button class="primary acts" onPress={attempt(() => command("auth", server))}>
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
