import { hash } from "node:crypto";
import { SCRIPT, STYLE } from "virtual:console-page";
import type { Context } from "hono";
import { html, raw } from "hono/html";

const allow = (text: string): string => `'sha256-${hash("sha256", text, "base64")}'`;

/** Only our one script and one style sheet apply, nothing loads from anywhere, and no string can become markup. */
const POLICY = [
  "default-src 'none'",
  `script-src ${allow(SCRIPT)}`,
  `style-src ${allow(STYLE)}`,
  "img-src data:",
  "media-src data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

/** What the script is to show. It reads these from the body's `data-` attributes. `site` leads from here to the console. */
export type PageContent =
  | { view: "console" | "question" }
  | { view: "notice"; site: string; heading: string; text: string }
  /** The console in a frame of the face's own pages. */
  | { view: "tab"; site: string; key: string; url: string };

export function page(c: Context, content: PageContent, status: 200 | 400 = 200): Response | Promise<Response> {
  const data = Object.entries(content).map(([name, value]) => html` data-${name}="${value}"`);
  c.header("content-security-policy", `${POLICY}; frame-ancestors ${content.view === "tab" ? "'self'" : "'none'"}`);
  c.header("referrer-policy", "same-origin");
  const text = html`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
<title>Clawspan</title>
<link rel="icon" href="data:,">
<style>${raw(STYLE)}</style>
<body${data}>
<noscript>This page needs JavaScript.</noscript>
<script type="module">${raw(SCRIPT)}</script>`;
  return c.html(text, status);
}
