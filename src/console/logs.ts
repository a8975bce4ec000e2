import type { LogEntry, State } from "../serve/site/contract.ts";
import { read } from "./api.ts";
import { h, type Keyed, keyed, mirror } from "./dom.ts";
import { moment } from "./format.ts";
import { empty, type Screen, searchBox } from "./parts.ts";
import { serverPicker } from "./picker.ts";

export function logsScreen(server?: string): Screen {
  let lines: Keyed<LogEntry>[] = [];
  const pane = h("div", { class: "card log", role: "log", "aria-label": "Log", tabindex: 0 });
  const none = empty("logs", "No lines", "What a server logs or writes to stderr appears here, without its secrets.");
  const render = ({ at, text }: LogEntry): HTMLElement => h("p", {}, h("time", {}, moment(at)), h("span", {}, text));
  const show = mirror<Keyed<LogEntry>>(pane, ({ key }) => key, render);
  const filter = (): void => {
    const following = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8;
    const hits = lines.filter(({ text }) => text.toLowerCase().includes(query.value.toLowerCase()));
    show(hits);
    pane.hidden = hits.length === 0;
    none.hidden = hits.length > 0;
    if (following) pane.scrollTop = pane.scrollHeight;
  };
  const query = searchBox("Filter lines", filter);
  const picker = serverPicker(server, () => dispatchEvent(new Event("acted")));
  const update = async ({ servers }: State): Promise<void> => {
    picker.show(servers);
    const { value } = picker.element;
    const got = await read("log", { server: value });
    if (value !== picker.element.value) return;
    lines = keyed(got);
    filter();
  };
  pane.hidden = none.hidden = true;
  return { element: h("div", "stack", h("div", "row", query, picker.element), pane, none), update };
}
