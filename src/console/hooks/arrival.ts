import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** Scrolls an element into view when it gets something new to show. What it has from the start is not new. */
export function useArrival<E extends Element>(content: unknown): RefObject<E | null> {
  const [element, first] = [useRef<E>(null), useRef(content)];
  useLayoutEffect(() => {
    if (content && content !== first.current) element.current?.scrollIntoView({ block: "nearest" });
    first.current = undefined;
  }, [content]);
  return element;
}
