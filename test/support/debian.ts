import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export const ROOT_USER = process.getuid?.() === 0;

export function onPath(name) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** Root, as in CI, gets Debian's packages installed, unless what it needs is `found`. */
export function installAsRoot(packages, found) {
  if (!ROOT_USER || !existsSync("/usr/bin/apt-get")) return;
  // Test files run side by side, so one waits for another's installation, even when the program is there already.
  const script = found ? "true" : `apt-get update -qq && apt-get install -qq -y --no-install-recommends ${packages}`;
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  execFileSync("flock", ["/run/lock/clawspan-apt", "sh", "-c", script], { env, maxBuffer: 2 ** 26 });
}

/** Sees to it that this machine can confine a server. */
export function needSandbox() {
  const found = () => process.platform !== "linux" || ["bwrap", "socat"].every(onPath);
  installAsRoot("bubblewrap socat", found());
  if (!found()) throw new Error("This test needs bwrap and socat on PATH. On Debian: apt-get install bubblewrap socat");
}
