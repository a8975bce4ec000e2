import { type JsonObject, listOf, stringsIn } from "../json.ts";
import type { ServerOptions } from "./schema.ts";
import { asCredential, asPossible, type Finding, findCredentials } from "./secret-finder.ts";
import { kindOfName, takesValue } from "./secret-names.ts";
import { Secrets } from "./secrets.ts";
import type { Filled } from "./variables.ts";

// The places of an entry in which credentials are looked for.

function* inHeader(name: string, value: string): Generator<Finding> {
  yield* findCredentials(name, value);
  if (kindOfName(name) === "unknown") yield* asPossible(name, value);
}

function* inArgument(arg: string, before: string): Generator<Finding> {
  const [, name = "", separator, value = ""] = /^([\w-]+)([=:])\s*(.*)$/s.exec(arg) ?? [];
  if (separator === ":" && /^(-H|--headers?)$/.test(before)) yield* inHeader(name, value);
  else if (separator === ":" && /^(-u|--user)$/.test(before)) yield* asPossible("password", value);
  else if (separator === "=") yield* findCredentials(name, value);
  yield* findCredentials(takesValue(before) && !arg.startsWith("--") ? before : "", arg);
}

function* inAuth(option: string, text: string): Generator<Finding> {
  if (option === "clientSecret") yield* asCredential(option, text);
  // Either may be the path of a file instead.
  if (/^(assertion|idToken)$/.test(option) && text.startsWith("eyJ")) yield* asCredential("token", text);
}

/** The credentials in `text`, if that stands at `path` in an entry. */
export function* credentialsAt(entry: JsonObject, path: string[], text: string): Generator<Finding> {
  const [option, key = ""] = path;
  if (option === "env") yield* findCredentials(key, text);
  if (option === "args") yield* inArgument(text, `${listOf(entry.args)[Number(key) - 1] ?? ""}`);
  if (option === "headers") yield* inHeader(key, text);
  if (option === "apiKey") yield* asCredential(option, text);
  if (option === "auth") yield* inAuth(`${path.at(-1)}`, text);
  if (option === "command" || option === "url") yield* findCredentials(option, text);
}

function inOptions(options: JsonObject): Finding[] {
  return stringsIn(options).flatMap(({ path, text }) => [...credentialsAt(options, path, text)]);
}

function inLocal({ env, args, command }: ServerOptions): Finding[] {
  return inOptions({ env, args, command });
}

function* inRemote(
  { url = "", headers, apiKey, auth }: ServerOptions,
  sentHeaders: Record<string, string>,
  used: Map<string, string>,
): Generator<Finding> {
  const allHeaders = { ...headers, ...sentHeaders };
  yield* inOptions({ headers: allHeaders, apiKey, auth, url });
  const sent = [url.replace(/^[^?]*/, ""), ...Object.values(allHeaders)].join("\n");
  for (const [value, name] of used) {
    if (kindOfName(name) !== "ordinary" && sent.includes(value)) yield* asPossible(name, value);
  }
}

function* inVariables({ used, resolved, stored }: Filled): Generator<Finding> {
  for (const [value, name] of used) {
    if (stored.has(value)) yield { value: value.trim(), label: name, certain: true };
    // The address in a SecretRef is a secret too, but one whose parts can be told apart.
    else if (resolved.has(value) && !value.includes("://"))
      yield { value, label: name, certain: kindOfName(name) !== "ordinary" };
    yield* findCredentials(name, value);
  }
}

/** The credentials of an entry. */
export function secretsOf(options: ServerOptions, sentHeaders: Record<string, string>, filled: Filled): Secrets {
  const { used } = filled;
  const secrets = new Secrets();
  const inEntry = options.command ? inLocal(options) : inRemote(options, sentHeaders, used);
  for (const { value, label, certain } of [...inVariables(filled), ...inEntry]) {
    secrets.add(value, used.get(value) ?? label.replace(/^-+/, ""), certain);
  }
  return secrets;
}
