import { unescape as percentDecode } from "node:querystring";
import type { ServerOptions } from "./schema.ts";
import { Secrets } from "./secrets.ts";

// Tells an entry's credentials from its ordinary values: by their name, their place or their look. An ordinary value
// must stay readable, since an agent cannot mend a call from an error in which the table or the folder is blanked out.

const SECRET_WORD =
  /(key|token|secret|password|passwd|passphrase|credential)s?$|^(pass|pwd?|pat|auth|authorization|bearer|cookie|jwt|salt|sig|signature|session)$/;
/** A name that ends in one of these says something about a credential, or is about something else. */
const ORDINARY_WORD =
  /^(id|file|path|dir|folder|root|home|url|uri|endpoint|host|port|domain|name|user|username|email|region|bucket|model|version|mode|type|method|scheme|provider|scopes?|header|prefix|timeout|ttl|limit|size|length|count|enabled|commit|sha)$/;
const ORDINARY_KEY = /(^| )((project|issue|space|team|sort|primary|partition|cache|public) keys?|max \w* ?tokens)$/;

/** How well-known providers' credentials begin. */
const KNOWN_TOKEN =
  /(?<![\w-])(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|ntn_|secret_|lin_api_|hf_|npm_|pypi-|sbp_|tvly-|pplx-|dop_v1_|shpat_|AKIA|ASIA|AIza|ya29\.|eyJ)(?=[\w.-]{0,200}\d)[\w.-]{16,}/g;
const USER_INFO = /:\/\/([^\s:/@]*)(?::([^\s]*))?@(?=[^\s@]*(?:\s|$))/g;
/** As in a query, a connection string, a header or JSON. */
const PAIR =
  /(?<![\w-])([\w-]{1,64})["']?\s{0,4}(?:=|:(?!\/\/))\s{0,4}(?=(?:"([^"]*)"|'([^']*)'|((?:(?:Bearer|Basic|Token) )?[^\s"'&;,]+)))/gi;
const PATH = /^(~|\.{1,2}|[A-Za-z]:)?[/\\][^+=]*$/;

function wordsOf(name: string): string[] {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase();
  return words.split(/[^a-z]+/).filter(Boolean);
}

function kindOf(name: string): "secret" | "ordinary" | "unknown" {
  const words = wordsOf(name);
  const phrase = words.join(" ");
  if (/(key|session) id$/.test(phrase)) return "unknown";
  if (ORDINARY_WORD.test(words.at(-1) ?? "") || ORDINARY_KEY.test(phrase)) return "ordinary";
  return words.some((word) => SECRET_WORD.test(word)) ? "secret" : "unknown";
}

/** A UUID, or a long run of letters and digits that no person would choose as a name. */
function looksRandom(value: string): boolean {
  if (!/^[\w+/=.~-]{20,}$/.test(value)) return false;
  const isMixed = (run: string): boolean =>
    (run.match(/\d[a-z]|[a-z]\d|(?<=[a-z])[A-Z]{2}/g)?.length ?? 0) >= 2 || (run.match(/\d[A-Z]/g)?.length ?? 0) >= 2;
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value) || (value.match(/[a-z\d]{12,}/gi) ?? []).some(isMixed);
}

class Finder {
  readonly secrets = new Secrets();

  /** A value that is a credential as a whole. */
  credential(value: string, label: string): void {
    const [, scheme = "", rest = value] = /^(bearer|basic|token|bot|api-?key) +(\S+)$/i.exec(value.trim()) ?? [];
    this.secrets.add(rest, label);
    this.secrets.add(percentDecode(rest), label);
    if (/^basic$/i.test(scheme))
      this.secrets.add(
        Buffer.from(rest, "base64")
          .toString()
          .replace(/^[^:]*:(?!$)|:$/g, ""),
        label,
      );
  }

  named(name: string, value: string): void {
    const kind = kindOf(name);
    const label = name.replace(/^-+/, "") || "secret";
    // Base64 can begin with a slash.
    const isPath =
      PATH.test(value) && !(kind === "secret" && /^\/[^./]*(\/[^./]*)?$/.test(value) && looksRandom(value));
    if (isPath || /^(true|false|none|null|disabled?|enabled?|required)$/i.test(value)) return;
    if (kind === "secret") this.credential(value, label);
    else if (kind === "unknown" && looksRandom(value)) this.secrets.add(value, label, false);
    this.#inside(value, label);
  }

  /** Some hosted servers and every webhook carry their key as a path segment. One in hex may be an account's id. */
  #inPath(url: URL | null, label: string): void {
    if (!url?.protocol.startsWith("http")) return;
    for (const segment of url.pathname.split("/").map((each) => percentDecode(each))) {
      if (looksRandom(segment))
        this.secrets.add(segment, label, !/^[\da-f-]+$/i.test(segment) && /^url$|hook/i.test(label));
    }
  }

  #inside(text: string, label: string): void {
    for (const [, user = "", password] of text.matchAll(USER_INFO)) {
      if (password) this.credential(password, "password");
      else if (looksRandom(user)) this.credential(user, label);
    }
    for (const [, name = "", ...values] of text.matchAll(PAIR)) {
      const value = values.find(Boolean) ?? "";
      if (kindOf(name) === "secret" && !PATH.test(value) && !value.includes("@")) this.credential(value, name);
      else if (kindOf(name) === "secret" && !text.includes(`://${name}:`)) this.named(name, value);
      else if (kindOf(name) === "unknown" && looksRandom(value)) this.secrets.add(value, name, false);
    }
    for (const [token] of text.matchAll(KNOWN_TOKEN)) this.secrets.add(token, label);
    this.#inPath(URL.parse(text), label);
  }
}

/**
 * The credentials of an entry. `used` maps each value that was filled in to the name of its variable, and `stored` has
 * those that came from a secret store.
 */
export function secretsOf(
  { command, args, env, url, headers, apiKey, auth }: ServerOptions,
  sentHeaders: Record<string, string>,
  used: Map<string, string>,
  stored: Set<string>,
): Secrets {
  const finder = new Finder();
  for (const [value, name] of used) {
    // A stored address is a secret too, but one whose parts can be told apart.
    if (stored.has(value) && !value.includes("://")) finder.secrets.add(value, name, kindOf(name) !== "ordinary");
    finder.named(name, value);
  }
  if (command) {
    for (const [name, value] of Object.entries(env)) finder.named(name, value);
    for (const [at, arg] of args.entries()) {
      const flag = args[at - 1] ?? "";
      finder.named(/^-[\w-]+$/.test(flag) && !arg.startsWith("--") ? flag : "", arg);
    }
    return finder.secrets;
  }
  for (const [name, value] of Object.entries({ ...headers, ...sentHeaders })) finder.named(name, value);
  finder.credential(apiKey ?? "", "apiKey");
  finder.credential(auth?.clientSecret ?? "", "clientSecret");
  finder.named("url", url ?? "");
  return finder.secrets;
}
