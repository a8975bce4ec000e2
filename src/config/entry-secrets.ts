import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import type { ServerConfig } from "./entry.ts";
import type { ServerOptions } from "./schema.ts";
import { Secrets } from "./secrets.ts";

const PLAIN_VARIABLE = /^(HOME|USER|LOGNAME|PATH|SHELL|LANG|LC_ALL|TZ|NODE_ENV|LOG_LEVEL)$/;

/** An agent cannot mend a wrong path from an error in which the folder is blanked out. */
function isPlain(name: string, value: string): boolean {
  return PLAIN_VARIABLE.test(name) || (isAbsolute(value) && existsSync(value));
}

/** Whatever in an entry may be a secret. `used` maps each value that was filled in to the name of its variable. */
export function secretsOf(options: ServerOptions, target: ServerConfig["target"], used: Map<string, string>): Secrets {
  const secrets = new Secrets();
  for (const [value, name] of used) if (!isPlain(name, value)) secrets.add(value, name);
  if (target.transport === "stdio") {
    for (const [name, value] of Object.entries(target.env)) if (!isPlain(name, value)) secrets.add(value, name);
    for (const [, flag = "", value = ""] of target.args
      .join("\0")
      .matchAll(/([\w-]*(?:key|token|secret|password|bearer|:\/\/\w*))[=:\0 ]([^\0@]+)/gi)) {
      secrets.add(value, flag.includes("://") ? "password" : flag);
    }
    return secrets;
  }
  for (const [name, value] of Object.entries(target.headers)) secrets.add(value.replace(/^\w+ /, ""), name);
  const url = new URL(options.url ?? target.url);
  for (const [name, value] of url.searchParams) secrets.add(value, name);
  // Some hosted servers carry their key as a long path segment.
  for (const segment of url.pathname.split("/")) if (segment.length >= 20) secrets.add(segment, "url");
  secrets.add(percentDecode(url.password), "password");
  secrets.add(options.auth?.clientSecret ?? "", "clientSecret");
  return secrets;
}
