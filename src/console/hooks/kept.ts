import { useLayoutEffect, useReducer } from "preact/hooks";

const values = new Map<string, unknown>();
const changes = new EventTarget();

/** State that outlives its view, such as what was typed. It is in memory alone, until a reload or a sign-out. */
export function useKept<T>(key: string, initial: T): [T, (value: T) => void] {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useLayoutEffect(() => {
    changes.addEventListener(key, redraw);
    return () => changes.removeEventListener(key, redraw);
  }, [key]);
  const keep = (value: T): void => {
    values.set(key, value);
    changes.dispatchEvent(new Event(key));
  };
  return [values.has(key) ? (values.get(key) as T) : initial, keep];
}

export function forgetKept(): void {
  values.clear();
}
