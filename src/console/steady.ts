// A tap is aimed some time before it lands. So buttons that decide something take none just after they have appeared
// or moved, or just after a tap on others of their kind.

/** Longer than a double tap, and than it takes to see a change and hold back. */
const STEADY_MS = 800;

interface Watched {
  /** Where it was on the screen, and in the page. Scrolling changes only the first. */
  onScreen?: string;
  inPage?: string;
  readyAt: number;
  timer?: number;
}

const groups = new Map<HTMLElement, Watched>();

/** Has a group take no tap for a moment. */
export function pause(group: HTMLElement): void {
  const watched = groups.get(group);
  if (!watched) return;
  const mark = (disabled: "true" | null): void => {
    for (const button of group.querySelectorAll("button")) button.ariaDisabled = disabled;
  };
  mark("true");
  clearTimeout(watched.timer);
  watched.readyAt = performance.now() + STEADY_MS;
  watched.timer = setTimeout(mark, STEADY_MS, null);
}

function measure(): void {
  for (const [group, watched] of groups) {
    if (!group.isConnected) {
      if (watched.onScreen) groups.delete(group);
      continue;
    }
    const { top, left, width } = group.getBoundingClientRect();
    const onScreen = `${[top, left, width].map(Math.round)}`;
    // A page that gets shorter scrolls by itself.
    const inPage = `${[top + scrollY, left, width, document.documentElement.scrollHeight].map(Math.round)}`;
    if (onScreen !== watched.onScreen && inPage !== watched.inPage) pause(group);
    Object.assign(watched, { onScreen, inPage });
  }
}

new MutationObserver(measure).observe(document.body, { childList: true, subtree: true });
new ResizeObserver(measure).observe(document.body);
addEventListener("scroll", measure);

/** Guards a group of buttons, until it leaves the page. Keys go by the focus, not by place, so they always count. */
export function steady(group: HTMLElement): HTMLElement {
  const watched: Watched = { readyAt: Infinity };
  groups.set(group, watched);
  const onClick = (event: MouseEvent): void => {
    if (event.detail === 0) return;
    measure();
    if (event.timeStamp < watched.readyAt) event.stopPropagation();
    else for (const other of groups.keys()) if (other !== group) pause(other);
  };
  group.addEventListener("click", onClick, { capture: true });
  return group;
}
