import type { State } from "../serve/site/contract.ts";
import { inFrame, signOut } from "./api.ts";
import { fill, h } from "./dom.ts";
import { codeAdvice, codeForm } from "./gate.ts";
import { historyScreen } from "./history.ts";
import { inboxScreen } from "./inbox.ts";
import { logsScreen } from "./logs.ts";
import { brand, button, type IconName, icon, problemLine, type Screen } from "./parts.ts";
import { serversScreen } from "./servers.ts";
import { toolsScreen } from "./tools.ts";
import { workScreen } from "./work.ts";

interface View {
  name: IconName;
  label: string;
  open(server?: string): Screen;
}

const SERVERS: View = { name: "servers", label: "Servers", open: serversScreen };
const VIEWS: View[] = [
  SERVERS,
  { name: "tools", label: "Tools", open: toolsScreen },
  { name: "inbox", label: "Inbox", open: inboxScreen },
  { name: "work", label: "Work", open: workScreen },
  { name: "history", label: "History", open: historyScreen },
  { name: "logs", label: "Logs", open: logsScreen },
];

function unlockBar(): HTMLElement {
  const own = h("code", {}, document.body.dataset.url);
  const advice = h(
    "p",
    "muted",
    ...codeAdvice(),
    " It lasts while this tab is open. To stay signed in, use ",
    own,
    ".",
  );
  return h(
    "details",
    "card unlock",
    h("summary", {}, "This tab is read-only. Unlock it to act."),
    advice,
    codeForm("Unlock"),
  );
}

/** The console: its navigation, and the view that the address names, as in `#logs/files`. */
export function consoleScreen(): Screen {
  const badge = h("span", "badge");
  const links = VIEWS.map(({ name, label }) =>
    h("a", { href: `#${name}` }, icon(name), h("span", {}, label), name === "inbox" && badge),
  );
  const [problem, place, unlock] = [problemLine(), h("div"), inFrame && unlockBar()];
  const leave = !inFrame && button("Sign out", problem, signOut, "plain");
  const header = h("header", "top", brand(), h("nav", { "aria-label": "Views" }, ...links), leave);
  const element = h("div", "shell", header, h("main", {}, problem, unlock, place));
  let shown: { hash: string; screen: Screen } | undefined;

  const open = (hash: string): Screen => {
    const [name, server] = hash.slice(1).split("/");
    const view = VIEWS.find((each) => each.name === name) ?? SERVERS;
    const screen = view.open(new URLSearchParams(`server=${server ?? ""}`).get("server") || undefined);
    for (const [at, link] of links.entries()) link.ariaCurrent = VIEWS[at] === view ? "page" : null;
    fill(place, h("h1", "unseen", view.label), screen.element);
    scrollTo(0, 0);
    return screen;
  };
  const update = async (state: State): Promise<void> => {
    const { hash } = location;
    const waiting = state.inbox.length;
    if (shown?.hash !== hash) shown = { hash, screen: open(hash) };
    element.classList.toggle("read-only", !state.canAct);
    if (unlock) unlock.hidden = state.canAct;
    fill(badge, waiting > 0 && `${waiting}`);
    document.title = waiting > 0 ? `(${waiting}) Clawspan` : "Clawspan";
    await shown.screen.update?.(state);
  };
  return { element, update };
}
