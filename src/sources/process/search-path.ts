import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, resolve } from "node:path";

/** Where installers put launchers such as `uvx` and `npx`. A service's PATH often has none of these. */
const USUAL = `.local/bin .cargo/bin .bun/bin .deno/bin .volta/bin .npm-global/bin go/bin .local/share/pnpm Library/pnpm
  .local/share/mise/shims .asdf/shims .pyenv/shims .nix-profile/bin .docker/bin AppData/Roaming/npm
  /opt/homebrew/bin /home/linuxbrew/.linuxbrew/bin /usr/local/bin /usr/bin /bin /snap/bin`.split(/\s+/);

/** The PATH of a server that sets none: ours, then Node's own folder (nvm's, for one), then the usual ones that exist. */
export function searchPath(): string {
  const usual = USUAL.map((folder) => resolve(homedir(), folder)).filter(existsSync);
  const ours = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return [...new Set([...ours, dirname(process.execPath), ...usual])].join(delimiter);
}
