import { escapeReferences } from "../config/variables.ts";
import { type Inputs, type Value, visible } from "./inputs.ts";
import type { Input } from "./server-json.ts";

// The arguments and variables of a package, of whatever kind.

const VARIABLE = /^[a-z][\w.-]{0,99}$/i;
/** Variables that choose what code is installed or loaded, where it may write, or whom it trusts. */
const STEERING = new RegExp(
  `^(${[
    "(NPM_CONFIG|UV|PIP|LD|DYLD|XDG|GIT_(SSH|CONFIG|SSL|EXEC|PROXY)|BASH|OPENSSL|CLAWSPAN|OPENCLAW)([_.-].*)?",
    "NODE_(OPTIONS|PATH|EXTRA_CA_CERTS|TLS_.*|USE_.*|COMPILE_CACHE.*|REPL_.*)",
    "PYTHON(PATH|HOME|STARTUP|USERBASE|WARNINGS|BREAKPOINT|INSPECT|PLATLIBDIR|PYCACHEPREFIX|EXECUTABLE)",
    "(DOCKER|CONTAINERS?|PODMAN)_(HOST|CONTEXT|CONFIG|CONF.*|CERT_PATH|TLS.*|CLI_.*|CONNECTION)",
    "PATH|PATHEXT|HOME|PREFIX|DESTDIR|USERPROFILE|(LOCAL)?APPDATA|TMPDIR|TE?MP|SHELL|COMSPEC|IFS|VIRTUAL_ENV",
    "GCONV_PATH|LOCPATH|GLIBC_TUNABLES|GODEBUG|SSLKEYLOGFILE|(GIT|SSH)_ASKPASS|SSH_AUTH_SOCK",
    "(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE",
  ].join("|")})$`,
  "i",
);
/** Switches that publishers list with no value and no format. */
const SWITCH = /^--(stdio|mcp)$/;

/** Whether a stranger may set this variable for a server. */
export const isServersOwn = (name: string): boolean => VARIABLE.test(name) && !STEERING.test(name);

export function environmentOf(variables: Input[], inputs: Inputs): Map<string, Value> {
  const env = new Map<string, Value>();
  for (const variable of variables) {
    const { name = "", isRequired, value, default: fallback } = variable;
    if (isServersOwn(name)) {
      const filled = inputs.fill(`env.${name}`, variable);
      if (filled) env.set(name, filled);
    } else if (isRequired || value || fallback) inputs.leaveOut(name, "is no variable for a server to choose");
  }
  return env;
}

/** The words for the server's own program. They follow its name, so no runner reads them. */
export function argumentsOf(args: Input[], inputs: Inputs): string[] {
  return args.flatMap((argument, at) => {
    const flag = argument.type === "named" && argument.name ? visible(argument.name) : undefined;
    const flags = flag ? [escapeReferences(flag)] : [];
    const isBare = !argument.value && !argument.default;
    if (flag && isBare && (SWITCH.test(flag) || (argument.format === "boolean" && argument.isRequired))) return flags;
    const label = (flag ?? argument.valueHint ?? argument.name)?.match(/\w[\w-]{0,99}/)?.[0] ?? `argument${at + 1}`;
    const value = inputs.fill(`input.${label}`, argument)?.text;
    if (value === undefined) return [];
    if (flag && argument.format === "boolean") return value === "false" ? [] : flags;
    return [...flags, value];
  });
}

/** A runner's arguments as the registry has them, one word each. They are only looked at, and never passed on. */
export function wordsOf(args: Input[]): { word: string; input: Input }[] {
  return args.flatMap((input) => {
    const flag = input.type === "named" ? input.name : undefined;
    const words = [flag, input.value ?? input.default].flatMap((word) => {
      const [, option, inline] = /^(--?[\w-]+)[= ](.+)$/s.exec(word ?? "") ?? [];
      return option && inline ? [option, inline] : word || [];
    });
    return words.map((word) => ({ word, input }));
  });
}
