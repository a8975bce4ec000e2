export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

/** Strings become text nodes, so nothing that a server says is ever read as markup. */
export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

function build<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : `${value}`);
  }
  fill(element, ...children);
  return element;
}

/** An element. A string in place of the attributes is its class. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return build(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes } : attributes,
    children,
  );
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Keeps `parent`'s children in step with a list. An item that has not changed keeps its element, and with it what was
 * typed or selected there. In one that has, the focus stays in its place.
 */
export function mirror<T>(
  parent: Element,
  keyOf: (item: T) => string,
  render: (item: T) => Element,
): (items: T[]) => void {
  let shown = new Map<string, { json: string; element: Element }>();
  const controls = (element: Element): HTMLElement[] => [...element.querySelectorAll<HTMLElement>("a, button")];
  return (items) => {
    const before = shown;
    shown = new Map();
    for (const item of items) {
      const json = JSON.stringify(item);
      const old = before.get(keyOf(item));
      const element = old?.json === json ? old.element : render(item);
      if (old && old.element !== element) {
        const focused = controls(old.element).indexOf(document.activeElement as HTMLElement);
        old.element.replaceWith(element);
        controls(element)[focused]?.focus({ preventScroll: true });
      }
      shown.set(keyOf(item), { json, element });
    }
    for (const [key, { element }] of before) if (!shown.has(key)) element.remove();
    for (const [index, { element }] of [...shown.values()].entries()) {
      if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
    }
  };
}

export type Keyed<T> = T & { key: string };

/** Gives entries of a journal the keys that `mirror` needs. Those of one millisecond are told apart by their order. */
export function keyed<T extends { at: number }>(entries: T[]): Keyed<T>[] {
  const seen = new Map<number, number>();
  return entries.map((entry) => {
    seen.set(entry.at, (seen.get(entry.at) ?? 0) + 1);
    return { ...entry, key: `${entry.at} ${seen.get(entry.at)}` };
  });
}
