import { hash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { SCRIPT, STYLE } from "virtual:console-page";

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

/** What the script is to show. It reads these from the body's `data-` attributes. */
export type PageContent =
  | { view: "console" | "question" }
  | { view: "notice"; heading: string; text: string }
  /** The console in a frame of the face's own pages. `site` leads from its address to the site's. */
  | { view: "tab"; site: string; key: string; url: string };

const escaped = (text: string): string => text.replace(/[&"<>]/g, (character) => `&#${character.charCodeAt(0)};`);

export function sendPage(response: ServerResponse, page: PageContent, status = 200): void {
  const data = Object.entries(page).map(([name, value]) => `data-${name}="${escaped(value)}"`);
  response.writeHead(status, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": `${POLICY}; frame-ancestors ${page.view === "tab" ? "'self'" : "'none'"}`,
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
  });
  response.end(`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover">
<title>Clawspan</title>
<style>${STYLE}</style>
<body ${data.join(" ")}>
<noscript>This page needs JavaScript.</noscript>
<script type="module">${SCRIPT}</script>`);
}
