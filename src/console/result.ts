import { listOf, membersOf } from "../json-values.ts";
import type { Json } from "../serve/site/contract.ts";
import { h } from "./dom.ts";
import { duration, json } from "./format.ts";
import { folded, pill } from "./parts.ts";
import { stringOf } from "./schema.ts";

/** Characters of one text that are laid out. Megabytes would freeze the page, so the rest is offered as a file. */
const SHOWN_CHARS = 100_000;

function shortened(text: string): string {
  return text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}\n… The download has the rest.` : text;
}

function block(given: unknown): HTMLElement {
  const { type, text, data, mimeType, resource } = membersOf(given);
  const src = `data:${mimeType};base64,${data}`;
  if (type === "image") return h("img", { src, alt: "An image in the result" });
  if (type === "audio") return h("audio", { src, controls: true });
  return h("pre", { tabindex: 0 }, shortened(stringOf(text) ?? stringOf(membersOf(resource).text) ?? json(given)));
}

export function resultView(result: Json, ms: number): HTMLElement {
  const blocks = listOf(result.content).map(block);
  const whole = JSON.stringify(result, null, 2);
  const download = (): HTMLElement => {
    const href = URL.createObjectURL(new Blob([whole], { type: "application/json" }));
    return h("a", { href, download: "result.json" }, "Download");
  };
  const head = [result.isError ? pill("bad", "error") : pill("good", "ok"), h("span", "hint", duration(ms))];
  return h(
    "section",
    { class: "stack result", "aria-label": "Result" },
    h("div", "row", ...head, whole.length > SHOWN_CHARS && download()),
    ...blocks,
    folded("As JSON", shortened(whole), blocks.length === 0),
  );
}
