import { type ChildProcess, spawn } from "node:child_process";

/**
 * Each line of its input is the list of process groups to end. The input ends when the hub does, however it dies.
 * Descendants that left their group are looked up first, while their parents may still be there to name them.
 */
const SCRIPT = `
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
strays=$(ps -A -o pid= -o ppid= -o pgid= | awk -v groups=" $groups " '
  { parent[$1] = $2; if (index(groups, " -" $3 " ")) ours[$1] = 1 }
  END { do { more = 0; for (pid in parent) if (!(pid in ours) && (parent[pid] in ours)) { ours[pid] = more = 1; print pid } } while (more) }')
sleep 1; kill -s TERM -- $groups $strays
sleep 1; kill -s KILL -- $groups $strays`;

const groups = new Set<number>();
let watchdog: ChildProcess | undefined;

function start(): ChildProcess {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` };
  const child = spawn("/bin/sh", ["-c", SCRIPT, "clawspan-watchdog"], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const lost = (killed: boolean): void => {
    if (watchdog !== child) return;
    watchdog = undefined;
    // One that cannot run at all is tried again only with the next change.
    if (killed) brief();
  };
  child.on("error", () => lost(false)).on("exit", (_code, signal) => lost(signal !== null));
  child.stdin?.on("error", () => {});
  child.unref();
  return child;
}

function brief(): void {
  watchdog ??= start();
  watchdog.stdin?.write(`${[...groups].map((group) => -group).join(" ")}\n`);
  if (groups.size > 0) return;
  watchdog.stdin?.end();
  watchdog = undefined;
}

/**
 * Has a process group ended if this process dies first, even by SIGKILL. One shell serves all groups, and runs only
 * while there are any. Returns the function that takes the group off its list.
 */
export function guardGroup(group: number): () => void {
  groups.add(group);
  brief();
  return () => {
    if (groups.delete(group)) brief();
  };
}
