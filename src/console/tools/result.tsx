import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { listOf, membersOf } from "../../json-values.ts";
import { sizeText } from "../../protocol/file-reference.ts";
import type { Acts, ShownFile } from "../../serve/site/contract.ts";
import { inFrame } from "../api.ts";
import { stringOf } from "../form/schema.ts";
import { duration, json, readable } from "../format.ts";
import { Block, Folded, type Parent, Pill } from "../parts/text.tsx";

export type Outcome = ReturnType<Acts["call"]> & { ms: number };

/** Characters of one text that are laid out. Megabytes would freeze the page, so the rest is offered as a file. */
const SHOWN_CHARS = 100_000;

function shortened(text: string): string {
  return text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}\n… The download has the rest.` : text;
}

/** The address has this page's origin, so its type is never one that a browser would show, whatever the bytes are. */
function Download({ name, content, children }: Parent & { name: string; content: BlobPart }): VNode {
  const href = useMemo(() => URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })), [content]);
  useEffect(() => () => URL.revokeObjectURL(href), [href]);
  // The Control UI's sandbox stops downloads without a word.
  if (inFrame) return <span class="hint">To download {name}, use the console at its own address.</span>;
  return (
    <a href={href} download={name}>
      {children}
    </a>
  );
}

function FileBlock({ block, file: { name, mimeType, base64: mended } }: { block: unknown; file: ShownFile }): VNode {
  const { data, resource } = membersOf(block);
  const base64 = mended ?? `${data ?? membersOf(resource).blob}`;
  const bytes = Uint8Array.fromBase64(base64);
  const src = `data:${mimeType};base64,${base64}`;
  // An SVG runs no script as an image, but would in a tab of its own, so it has no menu to open one.
  const look = mimeType.includes("xml") ? "no-menu" : undefined;
  return (
    <div class="stack file">
      {mimeType.startsWith("image/") && <img src={src} class={look} alt={name} />}
      {/* biome-ignore lint/a11y/useMediaCaption: A result has none. */}
      {mimeType.startsWith("audio/") && <audio src={src} controls />}
      <p>
        <Download name={name} content={bytes}>
          Download {name}
        </Download>{" "}
        <span class="hint">{sizeText(bytes.length)}</span>
      </p>
    </div>
  );
}

function textOf(block: unknown): string {
  const { text, resource } = membersOf(block);
  const given = stringOf(text) ?? stringOf(membersOf(resource).text) ?? json(block);
  return shortened(given.length > SHOWN_CHARS ? given : readable(given));
}

function blocksOf({ result, error, files }: Outcome): VNode[] {
  if (!error) {
    return listOf(result?.content).map((block, at) => {
      const file = files[at];
      return file ? <FileBlock block={block} file={file} /> : <Block>{textOf(block)}</Block>;
    });
  }
  const data = error.data === undefined ? [] : [JSON.stringify(error.data, null, 2)];
  return [`${error.message} (code ${error.code})`, ...data].map((text) => <Block>{shortened(text)}</Block>);
}

function layOut(outcome: Outcome): VNode {
  const { result, error, ms } = outcome;
  const [blocks, whole] = [blocksOf(outcome), JSON.stringify(error ?? result, null, 2)];
  return (
    <section class="stack result" aria-label="Result">
      <div class="row">
        {error || result?.isError ? <Pill tone="bad">error</Pill> : <Pill tone="good">ok</Pill>}
        <span class="hint">{duration(ms)}</span>
        {whole.length > SHOWN_CHARS && (
          <Download name="result.json" content={whole}>
            Download
          </Download>
        )}
      </div>
      {blocks}
      <Folded summary="As JSON" open={blocks.length === 0}>
        {shortened(whole)}
      </Folded>
    </section>
  );
}

/** It may have megabytes, so it is laid out once. */
export function Result({ outcome }: { outcome: Outcome }): VNode {
  return useMemo(() => layOut(outcome), [outcome]);
}
