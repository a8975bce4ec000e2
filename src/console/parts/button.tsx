import type { Ref, VNode } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import { lookAgain } from "../hooks/hub-state.ts";
import { IsPaused } from "./steady.tsx";
import type { Parent } from "./text.tsx";

/** A second click or tap within this time is the rest of a double one. */
const DOUBLE_TAP_MS = 500;

interface ButtonProps extends Parent {
  class?: string;
  /** It is the main button of its `Form`. */
  submits?: boolean;
  /** It may appear under the finger that has just tapped something else. */
  restsAtFirst?: boolean;
  /** Its work was begun before its view was last opened, and goes on. */
  isStillBusy?: boolean;
  onPress(): Promise<void>;
}

/** A button whose work runs once for a press, however that is doubled or held. Then the page looks at the hub again. */
export function Button({ class: look, submits, restsAtFirst, isStillBusy, onPress, children }: ButtonProps): VNode {
  const [isWorking, setWorking] = useState(false);
  const isBusy = isWorking || isStillBusy;
  const [isResting, setResting] = useState(restsAtFirst);
  const isPaused = useContext(IsPaused);
  const timer = useRef<number>(undefined);
  const rest = (): void => {
    setResting(true);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setResting(false), DOUBLE_TAP_MS);
  };
  useLayoutEffect(() => {
    if (restsAtFirst) rest();
  }, []);
  const press = async ({ detail: clicks }: MouseEvent): Promise<void> => {
    // Not `disabled`, which would take the focus away. A key makes no clicks.
    if (isBusy || (clicks > 0 && isResting)) return;
    setWorking(true);
    rest();
    await onPress();
    setWorking(false);
    lookAgain();
  };
  return (
    <button
      type="button"
      class={submits ? "primary submit" : look}
      aria-busy={isBusy || undefined}
      aria-disabled={isPaused || isResting || undefined}
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    >
      {children}
    </button>
  );
}

/**
 * Enter presses its main button, but not from a field that can hold lines: there it takes Ctrl or ⌘ too. A sandboxed frame
 * has no submit event.
 */
export function Form({ children, ...props }: Parent & { class?: string; ref?: Ref<HTMLFormElement> }): VNode {
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLFormElement }): void => {
    const sends = event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement;
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    if (!event.repeat) event.currentTarget.querySelector<HTMLElement>(".submit")?.click();
  };
  return (
    <form {...props} onKeyDown={onKeyDown}>
      {children}
    </form>
  );
}
