import { createContext, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Parent } from "./text.tsx";

// A tap is aimed some time before it lands. So buttons that decide something take none just after they have appeared
// or moved, or just after a tap on others of their kind.

/** Longer than a double tap, and than it takes to see a change and hold back. */
const STEADY_MS = 800;

interface Group {
  element: HTMLElement | null;
  /** Where it was on the screen, and in the page. Scrolling changes only the first. */
  onScreen?: string;
  inPage?: string;
  readyAt: number;
  timer?: number;
  dim(isPaused: boolean): void;
}

export const IsPaused = createContext(false);
const groups = new Set<Group>();

function pause(group: Group): void {
  group.dim(true);
  clearTimeout(group.timer);
  group.readyAt = performance.now() + STEADY_MS;
  group.timer = setTimeout(group.dim, STEADY_MS, false);
}

function measure(): void {
  for (const group of groups) {
    const { top, left, width } = group.element?.getBoundingClientRect() ?? new DOMRect();
    const onScreen = `${[top, left, width].map(Math.round)}`;
    // A page that gets shorter scrolls by itself.
    const inPage = `${[top + scrollY, left, width, document.documentElement.scrollHeight].map(Math.round)}`;
    if (onScreen !== group.onScreen && inPage !== group.inPage) pause(group);
    Object.assign(group, { onScreen, inPage });
  }
}

new MutationObserver(measure).observe(document.body, { childList: true, characterData: true, subtree: true });
new ResizeObserver(measure).observe(document.body);
addEventListener("scroll", measure);

/** Guards its buttons, also when what they are `about` changes. Keys go by the focus, not by place, so they always count. */
export function Steady({ about, children }: Parent & { about?: string }): VNode {
  const [isPaused, dim] = useState(true);
  const { current: group } = useRef<Group>({ element: null, readyAt: Infinity, dim });
  useLayoutEffect(() => {
    groups.add(group);
    pause(group);
    return () => void groups.delete(group);
  }, [about]);
  const guard = (event: MouseEvent): void => {
    if (event.detail === 0) return;
    measure();
    if (event.timeStamp < group.readyAt) event.stopPropagation();
    else for (const other of groups) if (other !== group) pause(other);
  };
  const hold = (element: HTMLElement | null): void => {
    group.element = element;
  };
  return (
    <div class="actions acts" ref={hold} onClickCapture={guard}>
      <IsPaused value={isPaused}>{children}</IsPaused>
    </div>
  );
}
