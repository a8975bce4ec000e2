import { type FetchLike, type OAuthError, type OAuthTokens, parseErrorResponse } from "@modelcontextprotocol/client";
import { isObject, type JsonObject, membersOf, parseJson } from "../json.ts";
import { outwaiting } from "./faults.ts";
import type { Reach } from "./reach.ts";

// Reads a provider's answers. Only the fields that we use are looked at, so no flaw in another can fail a sign-in.

/** A field that is empty, null or of another type is absent. */
export function textIn(value: unknown): string | undefined {
  return typeof value === "string" && value ? value : undefined;
}

/** A list, or its items as one text. */
export function listIn(value: unknown): string[] | undefined {
  const items = [value].flat().flatMap((item) => textIn(item)?.match(/\S+/g) ?? []);
  return items.length > 0 ? items : undefined;
}

/** The fields of a JSON object, whatever its content type, or of a form, as GitHub sends. */
export async function fieldsOf(reply: Response): Promise<JsonObject | undefined> {
  const body = (await reply.text()).trim();
  const fields = /^\w+=\S*$/.test(body) ? Object.fromEntries(new URLSearchParams(body)) : parseJson(body);
  return isObject(fields) ? fields : undefined;
}

export function refusalIn(fields: JsonObject | undefined, status: number): Promise<OAuthError> {
  // Web frameworks and gateways have error forms of their own.
  const { error, error_description, message, detail } = fields ?? {};
  const words = [error_description, membersOf(error).message, message, detail].find(textIn);
  const code = textIn(error) ?? (words && `HTTP ${status}`);
  const known = JSON.stringify({ error: code, error_description: words });
  return parseErrorResponse(status < 300 ? known : new Response(known, { status }));
}

/**
 * A fetch for the SDK's flows, which refuse an answer for a flaw in any field. They get the fields that are `wanted`,
 * of which the first must be there, and the `fixed` ones. Anything else is thrown as the provider's `OAuthError`.
 */
export function mendedFetch(reach: Reach, wanted: string[], fixed: JsonObject = {}): FetchLike {
  return async (address, init) => {
    const reply = await outwaiting(() => reach.fetch(address, init));
    const fields = await fieldsOf(reply);
    const values = wanted.map((name) =>
      textIn(typeof fields?.[name] === "number" ? `${fields[name]}` : fields?.[name]),
    );
    if (!reply.ok || !values[0]) throw await refusalIn(fields, reply.status);
    return Response.json({ ...fixed, ...Object.fromEntries(wanted.map((name, at) => [name, values[at]])) });
  };
}

/** `asked` is the scope of the request. Slack and GitHub answer it with commas, which a scope may also have in it. */
export function tokensIn(fields: JsonObject, asked = ""): OAuthTokens | undefined {
  // Slack puts a person's token beside its app's.
  const source = textIn(fields.access_token) ? fields : membersOf(fields.authed_user);
  const access_token = textIn(source.access_token);
  if (!access_token) return undefined;
  const scopes = listIn(source.scope)?.flatMap((scope) =>
    asked.split(" ").includes(scope) ? scope : scope.split(","),
  );
  return {
    access_token,
    token_type: textIn(source.token_type) ?? "Bearer",
    refresh_token: textIn(source.refresh_token),
    id_token: textIn(source.id_token),
    expires_in: Number(source.expires_in) || undefined,
    scope: listIn(scopes)?.join(" "),
  };
}
