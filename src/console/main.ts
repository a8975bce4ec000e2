import { messageOf } from "../errors.ts";
import { inFrame, read, SignedOut, signIn } from "./api.ts";
import { fill, h } from "./dom.ts";
import { gateScreen } from "./gate.ts";
import { questionScreen } from "./inbox.ts";
import { notice, type Screen, solo } from "./parts.ts";
import { consoleScreen } from "./shell.ts";

/** Between looks at the hub, while the page is visible. */
const POLL_MS = 1500;

const { view, heading = "", text = "" } = document.body.dataset;
const root = h("div");
const trouble = h("p", { class: "trouble", role: "alert" });
let shown: { signedIn: boolean; screen: Screen } | undefined;
let complaint: string | undefined;
let looking = Promise.resolve();

function screenFor(signedIn: boolean): Screen {
  if (!signedIn) return gateScreen(view === "question" ? "Sign in to answer" : "Sign in to the console", complaint);
  return view === "question" ? questionScreen(new URLSearchParams(location.search).get("id") ?? "") : consoleScreen();
}

function show(signedIn: boolean): Screen {
  if (shown?.signedIn !== signedIn) {
    shown = { signedIn, screen: screenFor(signedIn) };
    fill(root, shown.screen.element);
    complaint = undefined;
  }
  return shown.screen;
}

async function spendCodeInAddress(): Promise<void> {
  const [, code] = /^#code=(.*)/.exec(location.hash) ?? [];
  if (code === undefined) return;
  history.replaceState(null, "", location.pathname + location.search);
  shown = undefined;
  complaint = await signIn(code).then(() => undefined, messageOf);
}

async function look(): Promise<void> {
  try {
    await spendCodeInAddress();
    const state = await read("state");
    await show(true).update?.(state);
    fill(trouble);
  } catch (error) {
    fill(trouble, !(error instanceof SignedOut) && `${messageOf(error)} Trying again…`);
    if (!(error instanceof SignedOut)) return;
    // The Control UI lends a frame a new key each time that it loads.
    if (inFrame && shown) location.reload();
    else show(false);
  }
}

/** Looks are taken one at a time, so that an old state never replaces a newer one. */
function refresh(): Promise<void> {
  looking = looking.then(look);
  return looking;
}

async function poll(): Promise<void> {
  if (!shown || !document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

document.body.append(root, trouble);
if (view === "notice") fill(root, solo(notice(heading, text)));
else {
  for (const event of ["acted", "hashchange", "visibilitychange"]) addEventListener(event, refresh);
  void poll();
}

addEventListener("keydown", (event) => {
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || !search || document.activeElement?.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

// The Control UI has a theme switch of its own, and tells its frames.
addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.type !== "openclaw:widget-theme") return;
  document.documentElement.style.colorScheme = data.mode === "dark" ? "dark" : "light";
});
