import { isLoopback } from "../addresses.ts";
import type { JsonObject } from "../json.ts";
import { type Inputs, template, Unusable } from "./inputs.ts";
import type { Remote } from "./server-json.ts";

const HEADER = /^[a-z\d][\w-]{0,99}$/i;
/** Those that say where a request goes, or where it ends. */
const OWN_HEADER = /^(host|connection|upgrade|content-length|transfer-encoding|proxy-.*|mcp-(session|protocol)-.*)$/i;

function urlOf({ url, variables }: Remote, inputs: Inputs): string {
  const text = inputs.fill("url", template(url, variables), true)?.text ?? "";
  // "https://github.com@example.com" is not GitHub.
  if (!/^(https?:\/\/[^/\\@\s]+([/?#]\S*)?|\$?\{\S+)$/i.test(text))
    throw new Unusable("its address is not a plain http:// or https:// URL");
  const { protocol, hostname } = URL.parse(text) ?? {};
  if (isLoopback(hostname)) inputs.notes.push("its address is on this machine");
  else if (protocol === "http:") inputs.notes.push("its address is http://, so nothing that it is sent is encrypted");
  return text;
}

/** The entry for a server that its publisher runs. */
export function remoteEntry(remote: Remote, inputs: Inputs): JsonObject {
  const entry: JsonObject = { url: urlOf(remote, inputs) };
  if (remote.type === "sse") entry.transport = "sse";
  const headers: Record<string, string> = {};
  for (const header of remote.headers) {
    const { name = "" } = header;
    if (!HEADER.test(name) || OWN_HEADER.test(name)) {
      inputs.leaveOut(name, "is no header for a server to choose");
      continue;
    }
    const whole = /^authorization$/i.test(name) && !header.value ? "(the whole header, as in: Bearer <key>)" : "";
    const description = `${header.description} ${whole}`.trim();
    const variables = { ...remote.variables, ...header.variables };
    const value = inputs.fill(`headers.${name}`, { ...header, description, variables }, true);
    if (value) headers[name] = value.text;
  }
  return Object.keys(headers).length > 0 ? { ...entry, headers } : entry;
}
