import { commandFor } from "../advice.ts";
import { Fault } from "../errors.ts";
import type { Hub } from "../hub/hub.ts";
import { LIMITS } from "../limits.ts";
import { newConsoleCode } from "../store/console-code.ts";
import { requireSecretName } from "../store/secrets.ts";
import { didYouMean } from "../suggest.ts";
import type { Command, Context, Output } from "./command.ts";
import { type EditPlace, troubleOf } from "./delivery.ts";

export const PASTED_KEY =
  "That message holds a key, so nothing was done. A chat keeps what is sent in it: change the key where you got it, and delete the message.";

/** All that is ever shown of a stored value. */
interface ShownSecret {
  name: string;
  savedAt: number;
  /** The servers that refer to it. */
  servers: string[];
  /** Where a variable of the same name is set, which wins. */
  hiddenBy?: string;
  /** False if it was stored under another key. */
  readable: boolean;
}

function usersOf({ config }: Hub, name: string): string[] {
  return config.current.entries.filter(({ variables }) => variables.includes(name)).map((entry) => entry.name);
}

function shownSecrets(hub: Hub): Promise<ShownSecret[]> {
  return hub.store.read(() =>
    hub.secrets.all().map(({ name, value, savedAt }) => ({
      name,
      savedAt,
      servers: usersOf(hub, name),
      hiddenBy: hub.config.loader.sourceOf(name),
      readable: value !== undefined,
    })),
  );
}

function unreadable(hub: Hub, secrets: ShownSecret[]): string[] {
  const names = secrets.filter(({ readable }) => !readable).map(({ name }) => name);
  const remedy = "Restore the key, or set each one again. Nothing was deleted.";
  return names.length > 0 ? [`${names.join(", ")} cannot be read: ${hub.cipher.trouble}. ${remedy}`] : [];
}

/** Stores a value from a masked field or standard input, and tries the servers that get it. */
export async function storeSecret(place: EditPlace, name: string, typed: string): Promise<Output> {
  const { hub } = place;
  await hub.store.write(() => hub.secrets.put(name, typed.trim()));
  await hub.config.reload();
  const [servers, hiddenBy] = [usersOf(hub, name), hub.config.loader.sourceOf(name)];
  const use = servers.length > 0 ? `, for ${servers.join(", ")}.` : `. An entry can refer to it as \${${name}}.`;
  const hidden = hiddenBy ? ` It is not used while ${name} is also set in ${hiddenBy}.` : "";
  const troubles = await troubleOf(place, servers);
  const notes = [...unreadable(hub, await shownSecrets(hub)), ...troubles];
  return { data: { name, servers, hiddenBy }, text: `Stored ${name}${use}${hidden}`, notes };
}

/** A chat has no masked field, so it gets a link to the console's. */
export async function linkToField({ hub, face }: Pick<Context, "hub" | "face">, name: string): Promise<Output> {
  const site = hub.site.address;
  if (!site) throw new Fault("usage", `This hub has no console. In a shell, run: clawspan secret set ${name}`);
  const { code, expiresAt } = await newConsoleCode(hub.store, face);
  const url = `${site.url}/#code=${code}&secret=${name}`;
  const minutes = LIMITS.consoleCodeMs / 60_000;
  const text = [
    "Open this link, and enter the value there. Never send it in a chat.",
    url,
    "",
    `It works once, within ${minutes} minutes, and signs in to the console, so never give it to an agent.`,
  ].join("\n");
  const elsewhere = [
    "The link works only on the gateway's own machine. From another device, either:",
    `• Put the address at which you reach OpenClaw's Control UI in the place of ${new URL(site.url).origin}. With that address in gateway.publicOrigin, links have it already.`,
    `• Or save the value in the Control UI, under Settings → Secrets, as the protected secret ${name}. Then point the server's option at it, as in:`,
    `  ${commandFor(face, `set SERVER apiKey={source:store,id:${name}}`)}`,
  ].join("\n");
  return { data: { name, url, expiresAt }, text, notes: site.isPublic ? [] : [elsewhere] };
}

async function set(context: Context, name: string): Promise<Output> {
  const { terminal, caller } = context;
  requireSecretName(name);
  if (!terminal) return linkToField(context, name);
  const typed = await terminal.readSecret(name, caller.signal as AbortSignal);
  if (typed === undefined) throw new Fault("cancelled", "Stopped. Nothing was stored.");
  return storeSecret(context, name, typed);
}

async function list({ hub, face }: Context): Promise<Output> {
  const data = await shownSecrets(hub);
  const lines = data.map(({ name, servers, hiddenBy, readable }) => {
    const use = servers.length > 0 ? `for ${servers.join(", ")}` : "no server refers to it";
    const remarks = [use, hiddenBy && `hidden by the ${name} in ${hiddenBy}`, !readable && "cannot be read"];
    return `• ${name}: ${remarks.filter(Boolean).join("; ")}`;
  });
  const none = `No secret is stored. "${commandFor(face, "secret set NAME")}" stores one.`;
  return { data, text: lines.join("\n") || none, notes: unreadable(hub, data) };
}

async function remove({ hub }: Context, name: string): Promise<Output> {
  requireSecretName(name);
  if (!(await hub.secrets.remove(name))) {
    const names = (await shownSecrets(hub)).map((each) => each.name);
    throw new Fault("not-found", `No secret ${name} is stored.${didYouMean(name, names)}`);
  }
  await hub.config.reload();
  const off = hub.config.current.entries.filter(({ variables, unset }) => unset && variables.includes(name));
  const servers = off.map((entry) => entry.name);
  const effect = off.length > 0 ? ` Until it is set again, that turns off ${servers.join(", ")}.` : "";
  return { data: { removed: name, servers }, text: `Removed ${name}.${effect}` };
}

export const secret: Command = async (context, [word = "", name, ...rest]) => {
  const action = word.toLowerCase();
  if (action === "set" && (rest.length > 0 || name?.includes("="))) {
    const safe = "Give the name alone, and the value at the prompt or on standard input";
    throw new Fault("usage", `Nothing was stored: arguments stay in your shell's history. ${safe}.`);
  }
  if (action === "list" && name === undefined) return list(context);
  if (action === "set" && name) return set(context, name);
  if (action === "remove" && name && rest.length === 0) return remove(context, name);
  throw new Fault("usage", `Write "${commandFor(context.face, "secret")}" with set NAME, list or remove NAME.`);
};
