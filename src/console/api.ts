import { parseJson } from "../parse-json.ts";
import { type Acts, CODE_HEADER, KEY_HEADER, type Reads } from "../serve/site/contract.ts";

const { site = "", key: lentKey } = document.body.dataset;
const STORED = "clawspan-key";

/** In the Control UI the page is sandboxed: it has no storage, no cookie, no form submission and no new windows. */
export const inFrame = lentKey !== undefined;
let frameKey = lentKey;

/** After this a read is given up, since a connection that a phone has lost may never say so. */
const READ_MS = 30_000;

export class SignedOut extends Error {}

export class NoAnswer extends Error {
  override message = "The hub does not answer.";
}

const lost = (): Promise<never> => Promise.reject(new NoAnswer());

async function send<T>(method: string, path: string, body?: unknown, headers = {}): Promise<T> {
  const key = frameKey ?? localStorage.getItem(STORED) ?? "";
  const response = await fetch(`${site}api/${path}`, {
    method,
    headers: { "content-type": "application/json", [KEY_HEADER]: key, ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(READ_MS) : undefined,
  }).catch(lost);
  if (response.ok) return parseJson(await response.text().catch(lost)) as T;
  const refusal = await response.json().catch(() => undefined);
  // A proxy says these in the hub's place.
  if (!refusal?.error && [502, 504].includes(response.status)) throw new NoAnswer();
  const message = refusal?.error?.message ?? `The hub answered with HTTP ${response.status}.`;
  throw response.status === 401 ? new SignedOut(message) : new Error(message);
}

export function read<Name extends keyof Reads>(
  name: Name,
  ...[query]: Parameters<Reads[Name]>
): Promise<ReturnType<Reads[Name]>> {
  return send("GET", `${name}?${new URLSearchParams(query)}`);
}

export function act<Name extends keyof Acts>(
  name: Name,
  body: Parameters<Acts[Name]>[0],
): Promise<ReturnType<Acts[Name]>> {
  return send<ReturnType<Acts[Name]>>("POST", name, body).catch((error) => {
    if (!(error instanceof NoAnswer)) throw error;
    throw new Error("No answer came from the hub, so it is not known whether this was carried out.");
  });
}

export function command(name: string, ...args: string[]): Promise<ReturnType<Acts["command"]>> {
  return act("command", { name, args });
}

/** Resolves to the id under which the hub keeps the file for one call. */
export async function upload(file: File): Promise<string> {
  // Otherwise this would look like a hub that does not answer.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`"${file.name}" has changed or gone. Choose it again.`);
    });
  const path = `upload?${new URLSearchParams({ name: file.name })}`;
  return (await send<{ id: string }>("POST", path, file, { "content-type": "application/octet-stream" })).id;
}

export async function signIn(code: string): Promise<void> {
  const { key } = await send<{ key: string }>("POST", "session", undefined, { [CODE_HEADER]: code.replace(/\W/g, "") });
  if (inFrame) frameKey = key;
  else localStorage.setItem(STORED, key);
}

export async function signOut(): Promise<void> {
  await send("DELETE", "session");
  localStorage.removeItem(STORED);
}
