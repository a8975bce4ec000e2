import { render } from "preact";
import { App } from "./app.tsx";
import { Notice, Solo } from "./parts/text.tsx";

const { view, site, heading = "", text = "" } = document.body.dataset;

render(
  view === "notice" ? (
    <Solo>
      <Notice heading={heading}>{text}</Notice>
      <a class="aside" href={site}>
        Back to the console
      </a>
    </Solo>
  ) : (
    <App isQuestion={view === "question"} />
  ),
  document.body.appendChild(document.createElement("div")),
);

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
