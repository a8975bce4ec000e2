import { wordsOfKey } from "./guards.ts";

/**
 * What the name of a variable, a flag or a header says of its value. A `vague` name, such as `AUTH`, is given to
 * credentials and to settings alike.
 */
export type NameKind = "credential" | "vague" | "unknown" | "ordinary";

const PASSWORD = /pass(word|wd|phrase|code)s?$|^(?!by|com|multi|over)[a-z]*pass$|^(pwd?|mnemonic)$/;
const TOKEN =
  /(token|secret)s?$|^(?!mon|tur|hot)[a-z]*keys?$|^(pat|authorization|bearer|cookies?|jwt|salt|sig(nature)?)$/;
const VAGUE = /^(auth|credentials?|creds|session|sid)$/;

const CREDENTIAL_ENDING = /\b(secret id|(seed|recovery|secret) phrase|connection secret|api hash)$/;
/** These stay credentials with a word after them, as in `API_KEY_STAGING`. */
const CREDENTIAL_WITHIN = /\b(password|passphrase|api ?key|(access|auth|api) token|client secret)\b/;
/** What goes with a credential, and is sometimes one. */
const COMPANION_ENDING = /\b(key|token|session) (id|header|user)$/;

const ORDINARY_LAST_WORDS = new Set(
  `id ids name names file path dir directory folder root home sock url uri endpoint host port domain server issuer audience
  user username email account tenant org organization project workspace team page region bucket vault db database source
  table column model version mode type method scheme provider algorithm scope scopes header prefix agent timeout ttl expiry
  command ms seconds limit budget size length count enabled commit sha`.split(/\s+/),
);
/** Keys that identify something, and unlock nothing. */
const ORDINARY_KEY =
  /\b(project|issue|board|space|team|org|organization|repo|file|object|sort|primary|partition|routing|cache|idempotency|public|publishable|site) ?keys?$|\bmax\b.* tokens$/;
const CONNECTION = /\b(dsn|conn|connect|connection|database|db|oracle|mysql)\b/;

export function kindOfName(name: string): NameKind {
  const words = wordsOfKey(name).slice(-8);
  const [phrase, last = ""] = [words.join(" "), words.at(-1)];
  if (CREDENTIAL_ENDING.test(phrase)) return "credential";
  if (COMPANION_ENDING.test(phrase)) return "unknown";
  if (ORDINARY_LAST_WORDS.has(last) || ORDINARY_KEY.test(phrase)) return "ordinary";
  if (PASSWORD.test(last) || TOKEN.test(last) || CREDENTIAL_WITHIN.test(phrase)) return "credential";
  return words.some((word) => PASSWORD.test(word) || TOKEN.test(word) || VAGUE.test(word)) ? "vague" : "unknown";
}

/** Whether its value may begin with a scheme, as that of an Authorization header does. */
export function takesScheme(name: string): boolean {
  return /auth(orization)?([-_]?header)?$/i.test(name);
}

export function namesConnection(name: string): boolean {
  return CONNECTION.test(wordsOfKey(name).join(" "));
}

/** Whether the argument after this one is its value. After a switch, such as `--no-auth`, it is not. */
export function takesValue(flag: string): boolean {
  return /^-[\w-]+$/.test(flag) && !/^--(no|skip|disable|enable|allow|require|use|save)-/.test(flag);
}
