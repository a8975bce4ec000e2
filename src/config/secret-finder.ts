import { unescape as percentDecode } from "node:querystring";
import { kindOfName, type NameKind, namesConnection, takesScheme, takesValue } from "./secret-names.ts";
import { isNeverCredential, isPlain, looksRandom, providerTokensIn } from "./secret-shapes.ts";

// Finds the credentials in one named value. An ordinary value must stay readable, since an agent cannot mend a call from
// an error in which the table or the folder is blanked out. Nothing here recurses, so the time is linear.

export interface Finding {
  value: string;
  label: string;
  /** Otherwise it only may be a credential. */
  certain: boolean;
}

type Findings = Generator<Finding>;

/** `name=`, `"name":`, `Name: ` or `--name `. A bare colon, as in `mcp-auth:latest`, counts only after a header's name. */
const PAIR_START =
  /(?<![\w-])(?:([\w-]+)(?:["']? ?=|["'] ?:|:(?=\s))|(authorization|x-[\w-]+):|(--[\w-]+)(?= +[^\s-]))\s*/gi;
const QUOTED = /"([^"]*)|'([^']*)|\{(?!\s*["'])([^}]*)/y;
/** How far a value without quotes goes. */
const BARE = {
  inQuery: /[^\s"'&#]*/y,
  inConnectionString: /[^"';]*/y,
  withScheme: /(?:[\w-]+ +(?![\w-]+=[^=\s]|-))?[^\s"';,]*/y,
  elsewhere: /[^\s"'&;,]*/y,
  /** Stops where another pair may begin, as in `--env=API_KEY=…`. */
  oneWord: /["']?([\w+/.~-]*={0,2})/y,
};
const URL_AHEAD = /["']?[a-z]{1,20}:\/\//y;
/** As in `app:password@tcp(db)/app` and `scott/password@db`. A package's or an image's version is no host. */
const LOGIN = /^(?:jdbc:\w+:\w+:)?[\w.-]+[:/](?!\/\/)(\S+)@(?!v?\d+(?:\.\d+){0,2}$|sha256:|latest$)([^\s@]+)$/;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The password in the credential of a Basic header, or the user where there is no password. */
function basicPassword(encoded: string): string | undefined {
  const [, user, password] = /^([ -9;-~]*):(.*)$/.exec(Buffer.from(encoded, "base64").toString()) ?? [];
  return password || user;
}

/** A value that is a credential as a whole, less a scheme such as `Bearer`. */
export function* asCredential(label: string, written: string): Findings {
  for (const form of new Set([written.trim(), percentDecode(written.trim())])) {
    const [, scheme = "", rest = ""] = /^([\w-]+) +(\S+)$/.exec(form) ?? [];
    const hasScheme = /^(bearer|basic|token|bot|api-?key)$/i.test(scheme) || (scheme && takesScheme(label));
    yield { value: hasScheme ? rest : form, label, certain: true };
    if (/^basic$/i.test(scheme)) yield { value: basicPassword(rest) ?? "", label, certain: true };
  }
}

/** A value that is sent to a server in a place where credentials go. */
export function* asPossible(label: string, value: string): Findings {
  if (!isNeverCredential(value) && !isPlain(value)) yield { value, label, certain: false };
}

function* byName(label: string, kind: NameKind, value: string): Findings {
  if (kind === "ordinary" || isNeverCredential(value)) return;
  if (kind === "unknown") {
    // Some take `account:key` as one argument.
    const last = value.replace(/^[\w/.-]+(?<!sha256):/, "");
    if (looksRandom(last)) yield { value: last, label, certain: false };
  } else if (kind === "credential" || looksRandom(value.slice(value.indexOf(" ") + 1))) {
    yield* asCredential(label, value);
  } else {
    const [, password] = /^[\w.@-]+[:/](\S+)$/.exec(value) ?? [];
    if (password && /(auth|credentials?|creds)$/i.test(label)) yield* asCredential(label, password);
    else yield* asPossible(label, value);
  }
}

function barePattern(name: string, before: string | undefined): RegExp {
  if (before === "?" || before === "&") return BARE.inQuery;
  if (before === ";") return BARE.inConnectionString;
  return takesScheme(name) ? BARE.withScheme : BARE.elsewhere;
}

/** The pairs of a query, a connection string, a header, JSON or a command line. */
function* inPairs(text: string): Findings {
  let readTo = 0;
  for (const { 0: start, 1: key, 2: header, 3: flag, index } of text.matchAll(PAIR_START)) {
    const [name, at] = [key ?? header ?? flag ?? "", index + start.length];
    if (index < readTo || (flag && !takesValue(flag)) || matchAt(URL_AHEAD, text, at)) continue;
    const kind = kindOfName(name);
    if (kind === "ordinary" || kind === "unknown") {
      yield* byName(name, kind, matchAt(BARE.oneWord, text, at)?.[1] ?? "");
      continue;
    }
    const value = matchAt(QUOTED, text, at) ?? matchAt(barePattern(name, text[index - 1]), text, at) ?? [""];
    readTo = at + value[0].length;
    yield* byName(name, kind, value.findLast((part) => part !== undefined) ?? "");
  }
}

/** `address` is what follows `://`. People leave `@` and `/` unescaped in a user or a password. */
function* inUserInfo(label: string, address: string): Findings {
  const [authority = ""] = address.split(/[/?]/, 1);
  const end = authority.includes("@") ? authority.lastIndexOf("@") : address.indexOf("@");
  const [, user = "", password] = /^([^:/?[]*)(?::(.*))?$/.exec(address.slice(0, Math.max(end, 0))) ?? [];
  const isPort = /^\d+[/?;,]/.test(password ?? "");
  if (password && !isPort) yield* asCredential("password", password);
  else if (!isPort && looksRandom(user)) yield* asCredential(label, user);
}

/** Some hosted servers and every webhook carry their key as a path segment. Elsewhere it may be an id. */
function* inUrlPath(label: string, address: string): Findings {
  const [path = ""] = address.split(/[?#]/, 1);
  const isWebhook = /hook/i.test(`${label} ${path}`);
  const segments = path.split("/").map((segment) => percentDecode(segment));
  for (const [at, value] of segments.entries()) {
    if (at > 0 && looksRandom(value)) yield { value, label, certain: isWebhook || segments[at - 1] === "s" };
  }
}

function* inAddresses(label: string, text: string): Findings {
  const isConnection = namesConnection(label);
  for (const word of text.split(/[\s"]/)) {
    const [first = "", ...addresses] = word.split("://");
    for (const address of addresses) {
      yield* inUserInfo(label, address);
      yield* inUrlPath(label, address);
    }
    const [, password, host = ""] = LOGIN.exec(first) ?? [];
    if (!password) continue;
    if (isConnection || /^(tcp|unix)\(/.test(host)) yield* asCredential("password", password);
    else yield* asPossible("password", password);
  }
}

/** What is a credential under any name. */
function* byLook(label: string, text: string): Findings {
  for (const [whole, scheme = "", token = ""] of text.matchAll(/\b(bearer|basic) +([\w+/.~|:%=-]+)/gi)) {
    // Both are also words of English.
    const isHeader = /basic/i.test(scheme) ? basicPassword(token) : whole === text || !isPlain(token);
    if (isHeader) yield* asCredential(label, whole);
  }
  for (const [, key = ""] of text.matchAll(/PRIVATE KEY-----([\w\s+/=\\]{16,})/g)) {
    yield { value: key.replaceAll("\\n", "\n").trim(), label, certain: true };
  }
  for (const value of providerTokensIn(text)) yield { value, label, certain: true };
}

/** The credentials that a value is or holds. The name is empty if it has none. */
export function* findCredentials(name: string, value: string): Findings {
  const label = name.slice(0, 64) || "secret";
  yield* byName(label, kindOfName(name), value);
  // JSON may be quoted once more for a shell.
  for (const text of new Set([value, value.replaceAll('\\"', '"')])) yield* inPairs(text);
  yield* inAddresses(label, value);
  yield* byLook(label, value);
}
