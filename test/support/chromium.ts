import { existsSync } from "node:fs";
import { installAsRoot, onPath, ROOT_USER } from "./debian.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const MAC = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function find() {
  return NAMES.map(onPath).find(Boolean) ?? [MAC].find(existsSync);
}

/** Flags that keep Chromium on this machine. As root it does not start with its sandbox. */
export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
  ...(ROOT_USER ? ["--no-sandbox"] : []),
];

/** The path of Chromium. Root, as in CI, gets Debian's installed. */
export function chromium() {
  installAsRoot("chromium", find());
  const path = find();
  if (!path) throw new Error(`This test needs one of ${NAMES.join(", ")} on PATH. On Debian: apt-get install chromium`);
  return path;
}

/** The same engine with no windows or toolbars, which opens a page for a third of the CPU time. Otherwise Chromium. */
export function headlessChromium() {
  const shell = "chromium-headless-shell";
  installAsRoot(shell, onPath(shell));
  return onPath(shell) ?? chromium();
}
