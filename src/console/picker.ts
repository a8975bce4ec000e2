import type { ServerCard } from "../serve/site/contract.ts";
import { h, mirror } from "./dom.ts";

/** A choice of server. With `all`, the first option has that label and an empty value. */
export function serverPicker(
  chosen: string | undefined,
  onchange: () => void,
  all?: string,
): { element: HTMLSelectElement; show(servers: ServerCard[]): void } {
  const element = h("select", { "aria-label": "Server", onchange });
  const show = mirror<string>(element, String, (value) =>
    h("option", { value, selected: value === chosen }, value || all),
  );
  return { element, show: (servers) => show([...(all ? [""] : []), ...servers.map(({ name }) => name)]) };
}
