import { hash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

// The runtime's `apply-seccomp` keeps a program from Unix sockets. The build puts it beside this code.

const shipped = join(import.meta.dirname, "vendor", `apply-seccomp-${process.arch}`);
/** Read as this module loads, since OpenClaw may remove the file. */
const content = process.platform === "linux" && existsSync(shipped) ? readFileSync(shipped) : undefined;
const name = content && `apply-seccomp-${hash("sha256", content).slice(0, 16)}`;

/** The path of a copy in the state folder that can be run. */
export function seccompHelperIn(state: string): string {
  if (!content || !name) throw new Error(`${shipped} is missing. The sandbox runs on x64 and arm64`);
  const path = join(state, "sandbox", name);
  if (!existsSync(path)) {
    const draft = `${path}.${randomUUID()}`;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, content, { mode: 0o700 });
    renameSync(draft, path);
  }
  return path;
}
