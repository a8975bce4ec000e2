import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const MAC = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
const ROOT_USER = process.getuid?.() === 0;

function find() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return [...NAMES.flatMap((name) => folders.map((folder) => join(folder, name))), MAC].find(existsSync);
}

/** Flags that keep Chromium on this machine. As root it does not start with its sandbox. */
export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
  ...(ROOT_USER ? ["--no-sandbox"] : []),
];

/** The path of Chromium. Root, as in CI, gets Debian's installed. */
export function chromium() {
  if (ROOT_USER && existsSync("/usr/bin/apt-get")) {
    // Test files run side by side, so one waits for another's installation, even when the program is there already.
    const install = "apt-get update -qq && apt-get install -qq -y --no-install-recommends chromium";
    const script = find() ? "true" : install;
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    execFileSync("flock", ["/run/lock/clawspan-chromium", "sh", "-c", script], { env, maxBuffer: 2 ** 26 });
  }
  const path = find();
  if (!path) throw new Error(`This test needs one of ${NAMES.join(", ")} on PATH. On Debian: apt-get install chromium`);
  return path;
}
