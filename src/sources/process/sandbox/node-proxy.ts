import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

// A Node that finds a proxy in its variables loads its whole HTTP client as it starts, which costs more than the sandbox
// itself. So it starts without them. A preload puts them back, and sets `fetch` up when that is first used.

const VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

const PRELOAD = `const { env } = process;
if (env.CLAWSPAN_PROXY) {
  for (const name of ${JSON.stringify(VARIABLES)}) env[name] = env.CLAWSPAN_PROXY;
  const settings = { ...env };
  delete env.CLAWSPAN_PROXY;
  delete env.NODE_OPTIONS;
  const keys = [1, 2].map((version) => Symbol.for("undici.globalDispatcher." + version));
  let dispatchers;
  // It leaves alone any dispatcher or agent that the server has put in place by now.
  const setUp = () => {
    const [http, https] = [require("node:http"), require("node:https")];
    const [chosen, agents] = [keys.map((key) => globalThis[key]), [http.globalAgent, https.globalAgent]];
    http.setGlobalProxyFromEnv(settings);
    const made = keys.map((key) => globalThis[key]);
    keys.forEach((key, at) => (globalThis[key] = chosen[at]));
    [http.globalAgent, https.globalAgent] = agents;
    return made;
  };
  keys.forEach((key, at) => {
    const get = (_, name) => {
      const dispatcher = (dispatchers ??= setUp())[at];
      return typeof dispatcher[name] === "function" ? dispatcher[name].bind(dispatcher) : dispatcher[name];
    };
    globalThis[key] = new Proxy({}, { get });
  });
}
`;

/** For the Node that runs this hub. Returns a variable to set, and a shell's step to take before it starts. */
export function deferredProxy(readableFolder: string): { NODE_OPTIONS: string; step: string } {
  const file = join(readableFolder, "proxy.cjs");
  writeFileSync(file, PRELOAD);
  return {
    // What `--require` names would run before Node looks for a proxy.
    NODE_OPTIONS: `--import=${pathToFileURL(file)}`,
    step: `export CLAWSPAN_PROXY="$HTTP_PROXY"; unset ${VARIABLES.join(" ")}; `,
  };
}
