import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useArrival } from "../hooks/arrival.ts";
import { Button } from "./button.tsx";
import { Steady } from "./steady.tsx";
import type { Parent } from "./text.tsx";

/** A button that removes `name`, after saying what that means and getting a yes. */
export function Remove({ name, onYes, children }: Parent & { name: string; onYes(): Promise<void> }): VNode {
  const [isAsking, setAsking] = useState(false);
  const question = useArrival<HTMLDivElement>(isAsking);
  return (
    <>
      <button type="button" class="acts" aria-expanded={isAsking} onClick={() => setAsking(true)}>
        Remove
      </button>
      {isAsking && (
        <div class="stack confirm" role="alert" ref={question}>
          <p>
            <strong>Remove {name}?</strong> {children}
          </p>
          <Steady>
            <Button class="primary" onPress={onYes}>
              Yes, remove it
            </Button>
            <Button onPress={async () => setAsking(false)}>Keep it</Button>
          </Steady>
        </div>
      )}
    </>
  );
}
