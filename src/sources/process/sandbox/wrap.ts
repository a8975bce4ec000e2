import { readFileSync, writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { dirname } from "node:path";
import {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { formatAuthority } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { join, quote, split } from "shlex";
import { searchPath } from "../search-path.ts";
import { type Folders, wayTo } from "./folders.ts";
import { findProgram } from "./program.ts";
import type { HostProxy } from "./proxy.ts";
import { PROXY_PORT, type Route } from "./routes.ts";
import { seccompHelperIn } from "./seccomp.ts";

// The runtime's `SandboxManager` is one for a whole process: it hooks the signals, leaves a relay behind when that is
// killed, and does not say which command wants a host. So its parts are used, with a proxy for each program.

interface Wrapping {
  /** For `/bin/sh`. */
  script: string;
  cwd: string;
  folders: Folders;
  proxy: HostProxy;
  routes: Route[];
  /** Where the proxy may listen, in a private folder. */
  socket: string;
  /** Clawspan's state folder. */
  state: string;
}

/** By Debian's package, the programs that Linux needs. */
const NEEDED = { bubblewrap: "bwrap", socat: "socat" };

function neededPrograms(): string[] {
  const path = searchPath();
  const found = Object.entries(NEEDED).map(([name, program]) => ({ name, file: findProgram(program, path) }));
  const missing = found.filter(({ file }) => !file).map(({ name }) => name);
  if (missing.length === 0) return found.map(({ file }) => wayTo(file as string).real);
  throw new Error(
    `this machine lacks ${missing.join(" and ")}. On Debian or Ubuntu: apt-get install ${missing.join(" ")}`,
  );
}

/**
 * What runs inside bubblewrap: the relay from the runtime's proxy port to ours, one to that port for each route, and then
 * the script under seccomp. The runtime's own also starts a relay for SOCKS, keeps four shells, and spins until they listen.
 */
function relayThen({ script, socket, routes }: Wrapping, socat: string, seccomp: string, login: string): string {
  const relay = (address: string, port: number, to: string): string => {
    const ends = [`TCP4-LISTEN:${port},bind=${address},fork,nodelay,backlog=1024`, to];
    return `{ ${join([socat, "-d", "-d", ...ends])} 2>&1 & } | while read -r line; do case $line in *listening*) break; esac; done`;
  };
  const options = `proxyport=${PROXY_PORT},proxyauthfile=${login},nodelay`;
  return [
    relay("127.0.0.1", PROXY_PORT, `UNIX-CONNECT:${socket}`),
    ...routes.map(({ host, port, inside }) =>
      relay(inside, port, `PROXY:127.0.0.1:${formatAuthority(host, port, 0)},${options}`),
    ),
    `SRT_ALLOW_NESTED_USERNS=0 exec ${quote(seccomp)} /bin/sh -c ${quote(script)}`,
  ].join("\n");
}

/** Writes a hosts file in which the routes' names lead to their relays. Returns bubblewrap's words for it. */
function privateHosts(routes: Route[], file: string): string[] {
  const named = routes.filter(({ host }) => !isIP(host) && host !== "localhost");
  if (named.length === 0) return [];
  const { real } = wayTo("/etc/hosts");
  const ours = new Set(named.map(({ host, inside }) => `${inside} ${host}\n`));
  const others = readFileSync(real, "utf8").replace(/\S+/g, (word) =>
    named.some(({ host }) => host === word.toLowerCase()) ? "" : word,
  );
  writeFileSync(file, [...ours, others].join(""));
  return ["--ro-bind", file, real];
}

async function onLinux(wrapping: Wrapping): Promise<string[]> {
  const { cwd, folders, proxy, routes, socket, state } = wrapping;
  const [bwrapPath, socatPath] = neededPrograms() as [string, string];
  const applyPath = wayTo(seccompHelperIn(state)).real;
  await proxy.listen(socket);
  const login = `${socket}.login`;
  if (routes.length > 0) writeFileSync(login, `relay:${proxy.token}`, { mode: 0o600 });
  const writable = folders.with("write");
  // The runtime mounts what may be read over what may be written. Within a rule of its own, the order is right.
  const covered = writable.filter((path) => path !== "/" && folders.accessTo(dirname(path)) === "read");
  const line = await wrapCommandWithSandboxLinux({
    command: "false",
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    httpSocketPath: socket,
    socksSocketPath: socket,
    proxyAuthToken: proxy.token,
    readConfig: {
      denyOnly: [...folders.with("none"), ...covered],
      allowWithinDeny: [...folders.with("read"), applyPath, socatPath, socket, ...(routes.length > 0 ? [login] : [])],
    },
    // `allowByDefault` opens nothing here. It skips a search of the hub's own working folder for files to protect.
    writeConfig: { allowOnly: [], literalAllowOnly: writable, denyWithinAllow: [], allowByDefault: true },
    // With `argv0`, it does not look for the helper elsewhere.
    seccompConfig: { applyPath, argv0: "apply-seccomp" },
    bwrapPath,
    socatPath,
  });
  cleanupBwrapMountPoints();
  const words = split(line)
    .map((word) => word.replace(/(?<=^http:.*@)localhost(?=:3128$)/, "127.0.0.1"))
    .with(-1, relayThen(wrapping, socatPath, applyPath, login));
  if (words[0] !== bwrapPath) throw new Error("it has too many folders for one command line");
  const isHidden = (path: string): boolean => folders.accessTo(path) === "none";
  const links = [...folders.links].filter(([path]) => isHidden(path));
  // A hidden folder is an empty one in memory, where a write would seem to work and then be lost.
  const empty = new Set(words.filter((path, at) => words[at - 1] === "--tmpfs" && isHidden(path)));
  return words.toSpliced(
    words.indexOf("--dev"),
    0,
    ...links.flatMap(([path, text]) => ["--symlink", text, path]),
    ...privateHosts(routes, `${socket}.hosts`),
    ...(isHidden(cwd) ? ["--dir", cwd] : []),
    ...[...empty].flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--unshare-ipc"],
  );
}

async function onMacOS({ script, folders, proxy }: Wrapping): Promise<string[]> {
  const line = wrapCommandWithSandboxMacOS({
    command: script,
    binShell: "/bin/sh",
    needsNetworkRestriction: true,
    httpProxyPort: await proxy.listen(),
    proxyAuthToken: proxy.token,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: folders.with("none"),
      literalAllowWithinDeny: [...folders.with("read"), ...folders.with("write")],
    },
    writeConfig: {
      allowOnly: ["/dev/null", "/dev/stdout", "/dev/stderr"],
      literalAllowOnly: folders.with("write"),
      denyWithinAllow: [],
      literalDenyWithinAllow: folders.with("none").filter((path) => folders.accessTo(dirname(path)) === "write"),
    },
  });
  return split(line);
}

/** Starts the proxy. Resolves to the command line that runs a script confined. */
export const wrap = process.platform === "darwin" ? onMacOS : onLinux;
