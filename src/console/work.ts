import type { OpenCall, WatchEntry } from "../serve/site/contract.ts";
import { act, read } from "./api.ts";
import { type Child, fill, h, mirror } from "./dom.ts";
import { age, day } from "./format.ts";
import { button, pill, problemLine, type Screen } from "./parts.ts";
import { steady } from "./steady.ts";

type Look = Parameters<typeof pill>;

const CALL_STATES: Record<string, Look> = {
  running: ["busy", "running"],
  held: ["warn", "held"],
  asking: ["warn", "asking"],
  done: ["good", "done"],
  failed: ["bad", "failed"],
  unknown: ["bad", "unknown"],
};
const WATCH_STATES: Record<string, Look> = { active: ["good", "watching"], held: ["warn", "held"] };

interface Kind<T> {
  heading: string;
  none: string;
  /** The button that ends one, and the command behind it. */
  end: { label: string; command: string; action: string };
  hasEnded?(item: T): boolean;
  describe(item: T): Child[];
}

function head({ server, subject, state }: OpenCall | WatchEntry, looks: Record<string, Look>): HTMLElement {
  const look = looks[state] ?? ["quiet", state];
  return h("p", "origin", pill(...look), h("strong", {}, server), h("code", {}, subject));
}

const toInbox = (): HTMLElement => h("a", { href: "#inbox" }, "Waits for an answer in the inbox");

const CALLS: Kind<OpenCall> = {
  heading: "Calls",
  none: "No call is held, running or uncollected.",
  end: { label: "Cancel", command: "calls", action: "cancel" },
  hasEnded: ({ hasEnded }) => hasEnded,
  describe(call) {
    const { id, state, caller, startedAt, hasEnded, progress: { progress, total } = {}, progressText } = call;
    const hasBar = !hasEnded && progress !== undefined && !!total;
    return [
      head(call, CALL_STATES),
      hasBar && h("progress", { value: progress, max: total, "aria-label": "Progress" }),
      hasEnded ? h("p", {}, "Its caller has yet to collect the outcome.") : progressText && h("p", {}, progressText),
      state === "held" && toInbox(),
      h("p", "hint", `For ${caller} · begun ${age(startedAt)} · ${id}`),
    ];
  },
};

const WATCHES: Kind<WatchEntry> = {
  heading: "Watches",
  none: 'Nothing is being watched. Ask an OpenClaw agent: "Tell me when this changes."',
  end: { label: "Stop", command: "watches", action: "stop" },
  describe(watch) {
    const { id, state, note, caller, everySeconds, changedAt, expiresAt, problem } = watch;
    const how = everySeconds === undefined ? "By subscription" : `Every ${everySeconds} s`;
    const change = changedAt ? `last change ${age(changedAt)}` : "no change yet";
    return [
      head(watch, WATCH_STATES),
      h("p", "prose", note),
      problem && h("p", "note warn", `Its last look failed: ${problem}`),
      state === "held" && toInbox(),
      h("p", "hint", `${how} · ${change} · expires ${day(expiresAt)}`),
      h("p", "hint", `For ${caller} · ${id}`),
    ];
  },
};

/** A row's button outlives changes of its text. A new one would take no tap for a moment. */
function listOf<T extends { id: string }>(kind: Kind<T>): { element: HTMLElement; show(items: T[]): void } {
  const { heading, end } = kind;
  const [list, none, problem] = [h("ul"), h("p", "muted"), problemLine()];
  const said = h("p", { class: "hint", role: "status" });
  const showRows = mirror<string>(list, String, (id) => {
    const finish = async (): Promise<void> =>
      fill(said, (await act("command", { name: end.command, args: [end.action, id] })).text);
    return h("li", {}, h("div", "about"), steady(h("div", "acts", button(end.label, problem, finish))));
  });
  const show = (items: T[]): void => {
    showRows(items.map(({ id }) => id));
    for (const [at, item] of items.entries()) {
      const [about, acts] = (list.children[at] as Element).children as unknown as [Element, HTMLElement];
      const next = h("div", "about", ...kind.describe(item));
      if (!next.isEqualNode(about)) about.replaceWith(next);
      acts.hidden = kind.hasEnded?.(item) ?? false;
    }
    fill(none, items.length === 0 && kind.none);
  };
  const attributes = { class: "card rows work", "aria-label": heading };
  return { element: h("section", attributes, h("h2", {}, heading), list, none, problem, said), show };
}

/** Calls that have not reached their callers, and watches. */
export function workScreen(): Screen {
  const [calls, watches] = [listOf(CALLS), listOf(WATCHES)];
  const update = async (): Promise<void> => {
    const work = await read("work");
    calls.show(work.calls);
    watches.show(work.watches);
  };
  return { element: h("div", "stack questions", calls.element, watches.element), update };
}
