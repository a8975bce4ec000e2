import type { ConfigLoader } from "../../config/loader.ts";
import { referencesIn } from "../../config/variables.ts";
import type { Hub } from "../../hub/hub.ts";
import { type InboxItem, PROPOSAL } from "../../protocol/inbox-item.ts";
import type { StoredSecrets } from "../../store/secrets.ts";
import { linkToField } from "../secret.ts";
import type { Candidate } from "./request.ts";

// The keys that a server which is being added would get.

export type IsSet = (variable: string) => boolean;

export function isSetIn(loader: ConfigLoader, secrets: StoredSecrets): IsSet {
  return (name) => !!loader.variable(name) || secrets.has(name);
}

export function keysIn(value: unknown): string[] {
  return [...new Set(referencesIn(value).map(({ name }) => name))];
}

export function missingKeysIn(servers: Candidate[], isSet: IsSet): string[] {
  const missing = servers.flatMap(({ entry, secrets = {} }) =>
    referencesIn(entry).filter(({ name, required }) => required && !secrets[name] && !isSet(name)),
  );
  return [...new Set(missing.map(({ name }) => name))];
}

/** For the owner's direct chat: a link to the masked field of each key that a proposed server still lacks. */
export async function keyLinksFor(hub: Hub, { missingKeys = [], answered }: InboxItem): Promise<string[]> {
  if (!hub.site.address || answered?.words === PROPOSAL.deny) return [];
  const isSet = isSetIn(hub.config.loader, hub.secrets);
  const wanted = missingKeys.filter((name) => !isSet(name));
  const links = await Promise.all(wanted.map((name) => linkToField({ hub, face: "chat" }, name)));
  return [...links.map(({ text }, at) => `For ${wanted[at]}:\n${text}`), ...(links[0]?.notes ?? [])];
}
