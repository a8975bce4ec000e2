import { messageOf } from "../errors.ts";
import { membersOf } from "../json-values.ts";
import { plural } from "../plural.ts";
import { CONSOLE_CALLER, type FileParameter, type State, type ToolEntry } from "../serve/site/contract.ts";
import { act, read } from "./api.ts";
import { fill, h, mirror } from "./dom.ts";
import { ChosenFiles } from "./file-picker.ts";
import { jsonForm, schemaForm } from "./form.ts";
import { json } from "./format.ts";
import { cardList } from "./inbox.ts";
import { button, empty, enterPresses, folded, pill, problemLine, type Screen, searchBox } from "./parts.ts";
import { serverPicker } from "./picker.ts";
import { resultView } from "./result.ts";

/** How long a list of tools is shown when no count has changed. */
const RELIST_MS = 30_000;
const WHOLE_JSON: FileParameter = { name: "Arguments", takes: "inside" };

/** Every word must be there. Tools that have more of them in their name come first. */
function search(tools: ToolEntry[], query: string): ToolEntry[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
  const hits = tools.filter(({ name, description = "" }) => found(`${name} ${description}`) === words.length);
  return hits.sort((a, b) => found(b.name) - found(a.name));
}

function toolName({ name }: ToolEntry): HTMLElement {
  const at = name.indexOf("__") + 2;
  return h("span", "tool-name", h("span", "muted", name.slice(0, at)), h("wbr"), name.slice(at));
}

function bench(tool: ToolEntry, back: () => void): Required<Screen> {
  const { server, name, description, inputSchema, annotations } = tool;
  const [place, outcome, problem, questions] = [
    h("div"),
    h("div", { "aria-live": "polite" }),
    problemLine(),
    cardList(),
  ];
  let form = schemaForm(inputSchema);
  let asJson = false;
  const chosen = new ChosenFiles();
  const fileParameters = read("fileParameters", { server, name }).catch((error) => {
    fill(problem, messageOf(error));
    return [];
  });
  const addPickers = async (): Promise<void> => {
    const shown = form;
    for (const { name, takes } of asJson ? [WHOLE_JSON] : await fileParameters) {
      const field = shown.fieldOf(name);
      field?.after(chosen.picker(field, takes));
    }
  };
  void addPickers();
  const call = async (): Promise<void> => {
    const values = form.read();
    if (!values) return;
    fill(outcome);
    questions.clear();
    const files = await chosen.uploadFor(values);
    const startedAt = performance.now();
    const answer = await act("call", { name, arguments: values, files });
    fill(outcome, resultView(answer, performance.now() - startedAt));
  };
  const run = button("Run", problem, call, "primary");
  const toggle = (): void => {
    asJson = !asJson;
    form = asJson ? jsonForm(form.draft()) : schemaForm(inputSchema);
    fill(place, enterPresses(form.element, run));
    fill(mode, asJson ? "Use the form" : "Edit as JSON");
    void addPickers();
  };
  const mode = h("button", { type: "button", class: "plain", onclick: toggle }, "Edit as JSON");
  fill(place, Object.keys(membersOf(inputSchema.properties)).length > 0 && enterPresses(form.element, run));
  const effect = annotations?.readOnlyHint
    ? pill("good", "read-only")
    : annotations?.destructiveHint && pill("warn", "destructive");
  const element = h(
    "section",
    { class: "card", "aria-label": name },
    h("button", { type: "button", class: "plain back", onclick: back }, "← All tools"),
    h("header", {}, h("h2", { tabindex: -1 }, toolName(tool)), effect),
    description && h("p", "muted prose", `${description}`),
    place,
    h("div", "actions acts", run, mode),
    questions.element,
    problem,
    outcome,
    folded("Schema", json(inputSchema)),
  );
  const update = ({ inbox }: State): Promise<void> =>
    questions.show(inbox.filter((item) => item.caller === CONSOLE_CALLER && item.server === server));
  return { element, update };
}

export function toolsScreen(server?: string): Screen {
  let tools: ToolEntry[] = [];
  let listed = { counts: "", at: 0 };
  let open: Required<Screen> | undefined;
  const [list, count] = [h("div", "tool-list"), h("p", { class: "hint", role: "status" })];
  const detail = h("div", "detail", empty("tools", "Choose a tool", "You get a form from its schema, to try a call."));
  const filter = (): void => {
    const hits = search(
      tools.filter((tool) => !picker.element.value || tool.server === picker.element.value),
      query.value,
    );
    show(hits);
    fill(count, plural(hits.length, "tool"));
  };
  const query = searchBox("Search tools", filter);
  const picker = serverPicker(server, filter, "All servers");
  const row = (tool: ToolEntry): HTMLElement => {
    const back = (): void => {
      element.classList.remove("open");
      item.focus();
    };
    const onclick = (): void => {
      for (const each of list.children) each.ariaCurrent = each === item ? "true" : null;
      open = bench(tool, back);
      fill(detail, open.element);
      element.classList.add("open");
      detail.querySelector("h2")?.focus();
    };
    const item = h(
      "button",
      { type: "button", onclick },
      toolName(tool),
      h("span", "hint", `${tool.description ?? ""}`.slice(0, 200)),
    );
    return item;
  };
  const show = mirror(list, ({ name }) => name, row);
  const finder = h("div", "finder stack", h("div", "row", query, picker.element), count, list);
  finder.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const stops = [query, ...list.querySelectorAll("button")];
    const at = stops.indexOf(event.target as HTMLButtonElement);
    if (!step || at === -1) return;
    event.preventDefault();
    stops[at + step]?.focus();
  });
  const element = h("div", "split", finder, detail);
  const update = async (state: State): Promise<void> => {
    picker.show(state.servers);
    await open?.update(state);
    const counts = `${state.servers.map(({ name, tools }) => [name, tools])}`;
    if (counts === listed.counts && Date.now() - listed.at < RELIST_MS) return;
    tools = await read("tools");
    listed = { counts, at: Date.now() };
    filter();
  };
  return { element, update };
}
