import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { signIn } from "./api.ts";
import { useProblem } from "./hooks/problem.ts";
import { Button, Form } from "./parts/button.tsx";
import { Problem, Solo } from "./parts/text.tsx";

function CodeForm({ label, complaint }: { label: string; complaint?: string }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const [problem, attempt] = useProblem(complaint);
  // The whole link will do as well.
  const submit = (): unknown =>
    input.current?.reportValidity() && signIn(input.current.value.replace(/.*code=|&.*/g, ""));
  return (
    <div class="stack">
      <Form class="row">
        <input
          ref={input}
          class="code"
          required
          aria-label="Code"
          placeholder="XXXX-XXXX-XXXX-XXXX"
          autocomplete="one-time-code"
          spellcheck={false}
        />
        <Button submits onPress={attempt(submit)}>
          {label}
        </Button>
      </Form>
      <Problem text={problem ?? complaint} />
    </div>
  );
}

function CodeAdvice(): VNode {
  return (
    <>
      Send <code>/clawspan console</code> in a direct chat, or run <code>clawspan console</code>, and enter the code
      here.
    </>
  );
}

/** What a browser sees until it has signed in. */
export function Gate({ heading, complaint }: { heading: string; complaint?: string }): VNode {
  return (
    <Solo>
      <section class="card">
        <h1>{heading}</h1>
        <p class="muted">
          <CodeAdvice />
        </p>
        <CodeForm label="Sign in" complaint={complaint} />
        <p class="hint">Type the code only on this page. Never give it to an agent.</p>
      </section>
    </Solo>
  );
}

/** What the Control UI's tab shows until it may act. */
export function UnlockBar(): VNode {
  return (
    <details class="card unlock">
      <summary>This tab is read-only. Unlock it to act.</summary>
      <p class="muted">
        <CodeAdvice /> It lasts while this tab is open. To stay signed in, use <code>{document.body.dataset.url}</code>.
      </p>
      <CodeForm label="Unlock" />
    </details>
  );
}
