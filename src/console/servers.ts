import type { ServerCard, State } from "../serve/site/contract.ts";
import { act } from "./api.ts";
import { fill, h, mirror } from "./dom.ts";
import { megabytes } from "./format.ts";
import { button, empty, facts, outsideLink, pill, problemLine, type Screen } from "./parts.ts";

const TONES = {
  connected: "good",
  starting: "busy",
  idle: "quiet",
  "needs sign-in": "warn",
  failed: "bad",
  invalid: "bad",
  disabled: "quiet",
} as const;

/** The parts of a card that outlive a change in its server's state. */
interface Kept {
  problem: HTMLElement;
  signIn: HTMLElement;
  updated: HTMLElement;
}

async function signIn(server: string, place: Element): Promise<void> {
  const { link, userCode } = (await act("command", { name: "auth", args: [server] })).data as {
    link?: string;
    userCode?: string;
  };
  fill(place, link && outsideLink(link), userCode && h("p", {}, "Enter this code there: ", h("code", {}, userCode)));
}

/** `place` gets the provider's link. */
export function signInButton(server: string, problem: Element, place: Element): HTMLElement {
  return button("Sign in", problem, () => signIn(server, place), "primary acts");
}

function updateButton(server: string, { problem, updated }: Kept): HTMLElement {
  const update = async (): Promise<void> => {
    const { text } = await act("command", { name: "update", args: [server] });
    fill(updated, ...text.split("\n").map((line) => h("p", "hint", line)));
  };
  return button("Update", problem, update, "acts");
}

function card(status: ServerCard, kept: Kept): HTMLElement {
  const { name: server, state, version, transport, protocolVersion, tools, connections, memory, error } = status;
  const usable = state !== "invalid" && state !== "disabled";
  const link = (view: string, label: string): HTMLElement =>
    h("a", { href: `#${view}/${encodeURIComponent(server)}` }, label);
  const action = (): HTMLElement => {
    if (state === "needs sign-in") return signInButton(server, kept.problem, kept.signIn);
    const [label, name] = connections > 0 ? (["Disconnect", "disconnect"] as const) : (["Connect", "connect"] as const);
    return button(label, kept.problem, () => act("command", { name, args: [server] }), "acts");
  };
  if (state !== "needs sign-in") fill(kept.signIn);
  // The card's own error says the same.
  kept.problem.hidden = state === "failed";
  return h(
    "article",
    { class: `card server ${state === "disabled" ? "off" : ""}`, "aria-label": server },
    h("header", {}, h("h2", {}, server), pill(TONES[state], state)),
    transport && h("p", "hint", `${transport} · ${protocolVersion}`),
    version && h("p", "hint", `Version ${version}`),
    tools !== undefined &&
      facts("facts", { Tools: tools, Connections: connections, Memory: memory ? megabytes(memory) : "–" }),
    error && h("p", { class: `note ${TONES[state]}`, tabindex: 0 }, error),
    kept.signIn,
    kept.updated,
    kept.problem,
    usable &&
      h(
        "footer",
        {},
        action(),
        version && updateButton(server, kept),
        Boolean(tools) && link("tools", "Tools"),
        link("logs", "Log"),
      ),
  );
}

function totals(servers: ServerCard[]): HTMLElement {
  const sum = (of: "tools" | "connections" | "memory"): number =>
    servers.reduce((total, each) => total + (each[of] ?? 0), 0);
  const memory = sum("memory") ? megabytes(sum("memory")) : "–";
  return facts("card totals", {
    Servers: servers.length,
    Tools: sum("tools"),
    Connections: sum("connections"),
    Memory: memory,
  });
}

export function serversScreen(): Screen {
  const [top, notes, grid] = [h("div"), h("div", "stack"), h("div", "grid")];
  const none = empty(
    "servers",
    "No servers yet",
    "Add one with ",
    h("code", {}, "clawspan add"),
    ". It appears here at once.",
  );
  const kept = new Map<string, Kept>();
  const render = (status: ServerCard): HTMLElement => {
    const parts = kept.get(status.name) ?? {
      problem: problemLine(),
      signIn: h("div", "stack"),
      updated: h("div", "stack"),
    };
    kept.set(status.name, parts);
    return card(status, parts);
  };
  const showCards = mirror(grid, ({ name }) => name, render);
  const showNotes = mirror<string>(notes, String, (text) => h("p", "note warn", text));
  const update = ({ servers, complaints }: State): void => {
    fill(top, servers.length > 0 ? totals(servers) : none);
    showNotes(complaints);
    showCards(servers);
  };
  return { element: h("div", "stack wide", top, notes, grid), update };
}
