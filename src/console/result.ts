import { listOf, membersOf } from "../json-values.ts";
import { sizeText } from "../protocol/file-reference.ts";
import type { Acts, ShownFile } from "../serve/site/contract.ts";
import { inFrame } from "./api.ts";
import { h } from "./dom.ts";
import { duration, json } from "./format.ts";
import { folded, pill } from "./parts.ts";
import { stringOf } from "./schema.ts";

/** Characters of one text that are laid out. Megabytes would freeze the page, so the rest is offered as a file. */
const SHOWN_CHARS = 100_000;

function shortened(text: string): string {
  return text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}\n… The download has the rest.` : text;
}

/** The addresses of the last result's downloads. Each keeps its bytes in memory until it is revoked. */
const addresses: string[] = [];

/** The address has this page's origin, so its type is never one that a browser would show, whatever the bytes are. */
function download(name: string, content: BlobPart, label: string): HTMLElement {
  // The Control UI's sandbox stops downloads without a word.
  if (inFrame) return h("span", "hint", `To download ${name}, use the console at its own address.`);
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  addresses.push(href);
  return h("a", { href, download: name }, label);
}

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function fileBlock(given: unknown, { name, mimeType, base64: mended }: ShownFile): HTMLElement {
  const { data, resource } = membersOf(given);
  const base64 = mended ?? `${data ?? membersOf(resource).blob}`;
  const bytes = bytesOf(base64);
  const src = `data:${mimeType};base64,${base64}`;
  // An SVG runs no script as an image, but would in a tab of its own, so it has no menu to open one.
  const look = mimeType.includes("xml") ? "no-menu" : undefined;
  return h(
    "div",
    "stack file",
    mimeType.startsWith("image/") && h("img", { src, class: look, alt: "An image in the result" }),
    mimeType.startsWith("audio/") && h("audio", { src, controls: true }),
    h("p", {}, download(name, bytes, `Download ${name}`), " ", h("span", "hint", sizeText(bytes.length))),
  );
}

function textBlock(given: unknown): HTMLElement {
  const { text, resource } = membersOf(given);
  return h("pre", { tabindex: 0 }, shortened(stringOf(text) ?? stringOf(membersOf(resource).text) ?? json(given)));
}

export function resultView({ result, files }: ReturnType<Acts["call"]>, ms: number): HTMLElement {
  for (const address of addresses.splice(0)) URL.revokeObjectURL(address);
  const blocks = listOf(result.content).map((given, at) => {
    const file = files[at];
    return file ? fileBlock(given, file) : textBlock(given);
  });
  const whole = JSON.stringify(result, null, 2);
  const head = [result.isError ? pill("bad", "error") : pill("good", "ok"), h("span", "hint", duration(ms))];
  return h(
    "section",
    { class: "stack result", "aria-label": "Result" },
    h("div", "row", ...head, whole.length > SHOWN_CHARS && download("result.json", whole, "Download")),
    ...blocks,
    folded("As JSON", shortened(whole), blocks.length === 0),
  );
}
