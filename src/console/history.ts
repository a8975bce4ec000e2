import type { CallEntry, State } from "../serve/site/contract.ts";
import { read } from "./api.ts";
import { latencyChart } from "./chart.ts";
import { h, type Keyed, keyed, mirror } from "./dom.ts";
import { duration, moment, unprefixed } from "./format.ts";
import { empty, facts, folded, pill, type Screen } from "./parts.ts";
import { serverPicker } from "./picker.ts";

const COLUMNS = ["Time", "Call", "Caller", "Took", "Outcome"];

function summary(calls: CallEntry[]): HTMLElement {
  const times = calls.map(({ ms }) => ms).sort((a, b) => a - b);
  const percentile = (share: number): string => duration(times[Math.ceil(share * times.length) - 1] ?? 0);
  const failed = calls.filter(({ outcome }) => outcome !== "ok").length;
  const figures = {
    Calls: calls.length,
    "Not ok": failed,
    Median: percentile(0.5),
    "95th percentile": percentile(0.95),
  };
  return h("section", "card", facts("totals", figures), latencyChart(calls));
}

function row(call: CallEntry): HTMLElement {
  const { at, server, caller, ms, outcome, arguments: sent, result } = call;
  const payloads = sent !== undefined && folded("Arguments and result", `${sent}\n\n${result}`);
  const tone = outcome === "ok" ? "good" : /^(awaiting|denied)$/.test(outcome) ? "warn" : "bad";
  return h(
    "tr",
    {},
    h("td", "muted", moment(at)),
    h("td", {}, h("span", "tool-name", h("span", "muted", `${server} `), unprefixed(call)), payloads),
    h("td", "muted", caller),
    h("td", {}, duration(ms)),
    h("td", {}, pill(tone, outcome)),
  );
}

export function historyScreen(server?: string): Screen {
  let calls: CallEntry[] = [];
  const [top, body] = [h("div"), h("tbody")];
  const head = h("thead", {}, h("tr", {}, ...COLUMNS.map((name) => h("th", { scope: "col" }, name))));
  const table = h("div", { class: "card calls", hidden: true }, h("table", {}, head, body));
  const none = empty("history", "No calls yet", "Each call appears here with its time and outcome.");
  const showTop = mirror<CallEntry[]>(
    top,
    () => "",
    (shown) => (shown.length > 0 ? summary(shown) : none),
  );
  const showRows = mirror<Keyed<CallEntry>>(body, ({ key }) => key, row);
  const filter = (): void => {
    const shown = calls.filter((call) => !picker.element.value || call.server === picker.element.value);
    showTop([shown]);
    showRows(keyed(shown).reverse());
    table.hidden = shown.length === 0;
  };
  const picker = serverPicker(server, filter, "All servers");
  const update = async ({ servers }: State): Promise<void> => {
    picker.show(servers);
    calls = await read("calls");
    filter();
  };
  return { element: h("div", "stack", h("div", "row", picker.element), top, table), update };
}
