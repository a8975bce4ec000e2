// What a value's look says of it. Each pattern here takes linear time.

const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const SETTING = /^(true|false|none|null|disabled?|enabled?|required|optional)$/i;
/** A variable that the server or its shell fills in. */
const PLACEHOLDER = /^\$(\{\w+\}?|[A-Z_]+)$/;
const STAND_IN = /\$\{|^\$[A-Z_]+$|^<([^<>]*>|[a-zA-Z]*)$|^\{\{?\w*\}*$|\.\.\.$|…|^[A-Z]+(_[A-Z]+)+$/;
const URL_START = /^[a-z][a-z\d+.:-]*:\/\//i;
const PATH_START = /^(~|\.{1,2}|[A-Za-z]:)[/\\]|^\/[^/]+\//;
const FILE_ENDING =
  /\.(json|ya?ml|toml|ini|conf|env|txt|csv|md|pdf|xml|parquet|db|sqlite3?|pem|key|crt|pub|p8|p12|pfx)$|^id_(rsa|ecdsa|ed25519)/;
const PLAIN_WORD = /^([A-Z]*|[A-Z]?[a-z]+([A-Z][a-z]{2,})*|[A-Za-z]?\d+)$/;
/** How well-known providers' credentials begin. */
const PROVIDER_TOKEN =
  /(?<![\w-])(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|glsa_|xox[a-z]-|xapp-|ntn_|secret_|lin_api_|hf_|npm_|pypi-|sbp_|napi_|sntry[su]_|tvly-|pplx-|fc-|dop_v1_|shpat_|AKIA|ASIA|AIza|ya29\.|eyJ)[\w.-]{16,}/g;

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;
const longRuns = (text: string): string[] => text.match(/[a-z\d]{12,}/gi) ?? [];

/** A UUID, or a long run of letters and digits that no person would choose as a name. */
export function looksRandom(value: string): boolean {
  if (value.length < 20 || !/^[\w+/.~-]+={0,2}$/.test(value)) return false;
  const isMixed = (run: string): boolean =>
    count(run, /\d[a-z]|[a-z]\d|(?<=[a-z])[A-Z]{2}/g) >= 2 || count(run, /\d[A-Z]/g) >= 2;
  return UUID.test(value) || longRuns(value).some(isMixed);
}

function isPath(value: string): boolean {
  // Base64 can begin with a slash. It has far more capitals than a path.
  const isBase64 = /^[A-Za-z\d+/]{24,}={0,2}$/.test(value) && count(value, /[A-Z+=]/g) > value.length / 5;
  return (PATH_START.test(value) && !isBase64) || FILE_ENDING.test(value);
}

/** A setting, a path or a URL. That is no credential as a whole, whatever its name. */
export function isNeverCredential(value: string): boolean {
  return SETTING.test(value) || PLACEHOLDER.test(value) || URL_START.test(value) || isPath(value);
}

/** What stands where a credential will go: a variable, its name, or a README's `<your key>`. */
export function isStandIn(value: string): boolean {
  if (STAND_IN.test(value)) return true;
  return /(^|[-_ ])(x{3,}|\*{3,})$/i.test(value) || (/(^|[-_ ])your|[-_ ]here$/i.test(value) && isPlain(value));
}

/** Nothing but words and numbers, as in `eu-west-1` or `application/json`. */
export function isPlain(value: string): boolean {
  return value.split(/[\s_.,:;=/@*()-]/).every((word) => word.length <= 20 && PLAIN_WORD.test(word));
}

/** The tokens of well-known providers in a text. A name such as `hf_datasets_2024` only begins like one. */
export function providerTokensIn(text: string): string[] {
  const isToken = (token: string): boolean => looksRandom(token) || longRuns(token).some((run) => !isPlain(run));
  return (text.match(PROVIDER_TOKEN) ?? []).filter(isToken);
}

/** Whether a value is a key by its look alone. */
export function looksLikeKey(value: string): boolean {
  return looksRandom(value) || providerTokensIn(value).length > 0;
}
