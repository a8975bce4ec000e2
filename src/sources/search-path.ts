import { globSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, resolve } from "node:path";

/** Where installers put launchers such as `uvx` and `npx`. A service's PATH often has none of these. */
const USUAL = `.local/bin .cargo/bin .bun/bin .deno/bin .volta/bin .npm-global/bin go/bin .local/share/pnpm Library/pnpm
  .local/share/mise/shims .asdf/shims .pyenv/shims .nvm/versions/node/*/bin .nix-profile/bin .docker/bin
  AppData/Roaming/npm /opt/homebrew/bin /home/linuxbrew/.linuxbrew/bin /usr/local/bin /usr/bin /bin /snap/bin`.split(
  /\s+/,
);

/** The PATH of a server that sets none: ours, then Node's own folder, then the usual folders that exist. */
export function searchPath(): string {
  const home = homedir();
  const usual = USUAL.flatMap((pattern) => globSync(pattern, { cwd: home })).map((folder) => resolve(home, folder));
  const ours = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return [...new Set([...ours, dirname(process.execPath), ...usual])].join(delimiter);
}
