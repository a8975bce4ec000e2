import type { ComponentChildren, VNode } from "preact";
import { inFrame } from "../api.ts";
import { useArrival } from "../hooks/arrival.ts";
import { Brand, Icon, type IconName } from "./icon.tsx";

// The parts that only show something.

export type Tone = "good" | "busy" | "warn" | "bad" | "quiet";

export interface Parent {
  children?: ComponentChildren;
}

/** A page that is one card. */
export function Solo({ children }: Parent): VNode {
  return (
    <main class="solo">
      <Brand />
      {children}
    </main>
  );
}

export function Notice({ heading, children }: Parent & { heading: string }): VNode {
  return (
    <section class="card" role="status">
      <h1>{heading}</h1>
      <p class="muted">{children}</p>
    </section>
  );
}

export function Empty({ icon, heading, children }: Parent & { icon: IconName; heading: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{heading}</h2>
      <p class="muted">{children}</p>
    </div>
  );
}

export function Pill({ tone, children }: Parent & { tone: Tone }): VNode {
  return <span class={`pill ${tone}`}>{children}</span>;
}

export function Facts(props: { class: string; values: Record<string, string | number> }): VNode {
  return (
    <dl class={props.class}>
      {Object.entries(props.values).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Text as it is. It can be scrolled by keyboard. */
export function Block({ children }: Parent): VNode {
  return <pre tabindex={0}>{children}</pre>;
}

export function Folded({ summary, open, children }: Parent & { summary: string; open?: boolean }): VNode {
  return (
    <details open={open}>
      <summary>{summary}</summary>
      <Block>{children}</Block>
    </details>
  );
}

/** What went wrong. It is there while empty too, so that a screen reader tells when it fills. */
export function Problem({ text }: { text?: string }): VNode {
  return (
    <p class="problem" role="alert" ref={useArrival<HTMLParagraphElement>(text)}>
      {text}
    </p>
  );
}

/** What a button has done. */
export function Said({ text }: { text?: string }): VNode {
  return (
    <p class="hint said" role="status" ref={useArrival<HTMLParagraphElement>(text)}>
      {text}
    </p>
  );
}

/** An address from a server: shown whole, with its real host first, and a link only if it is a web page's. */
export function OutsideLink({ address }: { address: string }): VNode {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    return <p class="problem">The server sent a link that is no web address.</p>;
  return (
    <div class="outside">
      {inFrame ? (
        <strong>Copy this address at {url.host} into a new tab:</strong>
      ) : (
        <a href={url.href} target="_blank" rel="noreferrer">
          Open {url.host} ↗
        </a>
      )}
      <code>{url.href}</code>
    </div>
  );
}
