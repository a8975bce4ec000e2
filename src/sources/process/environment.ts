import { setCommand } from "../../advice.ts";
import { searchPath } from "./search-path.ts";

const names = (words: string): string[] => words.split(/\s+/);

/** What a program needs to find its tools, folders and language. None of these holds a credential. */
const BASIC = names(`HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LC_ALL APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA
  PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR`);

/** What it needs to open a window. */
export const DESKTOP = names(`DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR XDG_SESSION_TYPE XDG_CURRENT_DESKTOP
  DBUS_SESSION_BUS_ADDRESS`);

const PROXIES = names("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY").flatMap((name) => [name, name.toLowerCase()]);

/** What it needs behind a proxy, or where certificates have a private issuer. */
export const NETWORK = PROXIES.concat(
  names(`NODE_USE_ENV_PROXY NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE
    CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT UV_NATIVE_TLS`),
);

export interface Environment {
  env: NodeJS.ProcessEnv;
  /** What to set, if a variable was kept back. */
  advice?: string;
}

/** The variables of a server's process: its `own`, and those of the hub's that hold no credential. */
export function environmentFor(own: Record<string, string>): Environment {
  // Programs differ on which spelling of a proxy's variable wins, so an entry that sets one gets neither of ours.
  const overridden = new Set(Object.keys(own).map((name) => name.toUpperCase()));
  const offered = [...BASIC, ...DESKTOP, ...NETWORK].filter(
    (name) => process.env[name] !== undefined && !(PROXIES.includes(name) && overridden.has(name.toUpperCase())),
  );
  const withheld = offered.filter((name) => PROXIES.includes(name) && process.env[name]?.includes("@"));
  const inherited = offered.filter((name) => !withheld.includes(name)).map((name) => [name, process.env[name]]);
  return {
    env: { ...Object.fromEntries(inherited), PATH: searchPath(), ...own },
    advice:
      withheld.length > 0
        ? `It was not given the proxy, whose address holds a credential. If it needs that, use ${setCommand(withheld.map((name) => [`env.${name}`, `\${${name.toUpperCase()}}`]))}.`
        : undefined,
  };
}
