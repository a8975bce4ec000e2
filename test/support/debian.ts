import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";

export const ROOT_USER = process.getuid?.() === 0;

export function onPath(name) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const HAS_APT = ROOT_USER && existsSync("/usr/bin/apt-get");

/** Test files run side by side, so one waits for another's turn at apt. */
function inTurn(script, cwd) {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  execFileSync("flock", ["/run/lock/clawspan-apt", "sh", "-c", script], {
    cwd,
    env,
    maxBuffer: 2 ** 26,
    stdio: "pipe",
  });
}

/** Root, as in CI, gets Debian's packages installed, unless what it needs is `found`. */
export function installAsRoot(packages, found) {
  // A program that is there already may be halfway through its installation.
  if (HAS_APT)
    inTurn(found ? "true" : `apt-get update -qq && apt-get install -qq -y --no-install-recommends ${packages}`);
}

/** Root gets one package unpacked in a folder, once. To install a server's would start it, on every address. */
export function unpackAsRoot(name, folder) {
  const unpack = `apt-get update -qq && apt-get download -qq ${name} && dpkg-deb -x ${name}_*.deb .`;
  mkdirSync(folder, { recursive: true });
  if (HAS_APT) inTurn(`test -e done || { ${unpack} && touch done; }`, folder);
}

/** Sees to it that this machine can confine a server. */
export function needSandbox() {
  const found = () => process.platform !== "linux" || ["bwrap", "socat"].every(onPath);
  installAsRoot("bubblewrap socat", found());
  if (!found()) throw new Error("This test needs bwrap and socat on PATH. On Debian: apt-get install bubblewrap socat");
}
