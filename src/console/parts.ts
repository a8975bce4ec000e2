import { messageOf } from "../errors.ts";
import type { State } from "../serve/site/contract.ts";
import { inFrame } from "./api.ts";
import { type Child, fill, h, svg } from "./dom.ts";

/** What the page shows at one time. It is told of the hub's state when it opens, and every few seconds after. */
export interface Screen {
  element: HTMLElement;
  update?(state: State): void | Promise<void>;
}

const ICONS = {
  mark: "M2.5 16.5h19M5 20c0-9 3-15 7-15s7 6 7 15M12 5v11.5",
  servers: "M4 4h16v6H4zM4 14h16v6H4zM7.5 7h.01M7.5 17h.01",
  tools: "M4 7l5 5-5 5M12 18h8",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h4.5l1 2.5h5l1-2.5H20",
  work: "M12 3.5a8.5 8.5 0 1 0 0 17a8.5 8.5 0 0 0 0-17M12 7.5V12l3 2",
  history: "M3 12h4l3-7 4 14 3-7h4",
  logs: "M4 6h16M4 10h10M4 14h16M4 18h7",
};

export type IconName = keyof typeof ICONS;

export function icon(name: IconName): SVGElement {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

export function brand(): HTMLElement {
  return h("div", "brand", icon("mark"), "Clawspan");
}

/** A screen that is one card. */
export function solo(...children: Child[]): HTMLElement {
  return h("main", "solo", brand(), ...children);
}

export function notice(heading: string, text: string): HTMLElement {
  return h("section", { class: "card", role: "status" }, h("h1", {}, heading), h("p", "muted", text));
}

export function empty(name: IconName, heading: string, ...text: Child[]): HTMLElement {
  return h("div", "empty", icon(name), h("h2", {}, heading), h("p", "muted", ...text));
}

export function pill(tone: "good" | "busy" | "warn" | "bad" | "quiet", text: string): HTMLElement {
  return h("span", `pill ${tone}`, text);
}

export function facts(className: string, values: Record<string, string | number>): HTMLElement {
  const pairs = Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, `${value}`)));
  return h("dl", className, ...pairs);
}

export function folded(summary: string, text: string, open = false): HTMLElement {
  return h("details", { open }, h("summary", {}, summary), h("pre", { tabindex: 0 }, text));
}

export function searchBox(label: string, oninput: () => void): HTMLInputElement {
  return h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

/** Where a button says what went wrong. */
export function problemLine(): HTMLElement {
  return h("p", { class: "problem", role: "alert" });
}

/** A button that is busy while its work runs, and then has the page look at the hub again. */
export function button(
  label: string,
  problem: Element,
  work: () => Promise<unknown>,
  className = "",
): HTMLButtonElement {
  const onclick = async (): Promise<void> => {
    // Not `disabled`, which would take the focus away.
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(problem);
    await work().catch((error) => fill(problem, messageOf(error)));
    element.ariaBusy = null;
    dispatchEvent(new Event("acted"));
  };
  const element = h("button", { type: "button", class: className, onclick }, label);
  return element;
}

/** A form whose Enter key presses `submit`. A sandboxed frame has no submit event. */
export function enterPresses(form: HTMLFormElement, submit: HTMLElement): HTMLFormElement {
  form.addEventListener("keydown", (event) => {
    const isField = event.target instanceof Element && event.target.matches("input, textarea:not(.code)");
    const plain = isField && !event.shiftKey && !event.isComposing;
    if (event.key !== "Enter" || !(plain || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    submit.click();
  });
  return form;
}

/** An address from a server: shown whole, with its real host first, and a link only if it is a web page's. */
export function outsideLink(address: string): HTMLElement {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    return h("p", "problem", "The server sent a link that is no web address.");
  const open = inFrame
    ? h("strong", {}, `Copy this address at ${url.host} into a new tab:`)
    : h("a", { href: url.href, target: "_blank", rel: "noreferrer" }, `Open ${url.host} ↗`);
  return h("div", "outside", open, h("code", {}, url.href));
}
