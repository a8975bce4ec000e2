import type { Output } from "../commands/command.ts";
import { table } from "../commands/format.ts";
import { findPaths } from "../config/paths.ts";
import { Fault } from "../errors.ts";
import { namesServers } from "../hub/catalog/policy.ts";
import { newSecret } from "../store/secret-file.ts";
import { Store } from "../store/store.ts";
import { BEARER_PREFIX, listTokens, revokeToken, saveToken, type Token } from "../store/tokens.ts";
import { didYouMean } from "../suggest.ts";
import type { Common } from "./common-options.ts";
import { print, reportOf } from "./report.ts";

export interface TokenOptions {
  tools?: string[];
  expires?: string;
  sessionKey?: string;
  name?: string;
}

type Action = (store: Store, options: TokenOptions, id?: string) => Promise<Output>;

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function expiryOf(time: string): number | undefined {
  if (time === "never") return undefined;
  const [, count, unit = ""] = /^([1-9]\d{0,4})([a-z])$/.exec(time) ?? [];
  const ms = Number(count) * (UNIT_MS[unit] ?? Number.NaN);
  if (ms) return Date.now() + ms;
  throw new Fault("usage", `--expires takes a number with s, m, h, d or w, as in 30d, or "never". It got "${time}".`);
}

function expiry({ expiresAt }: Token): string {
  return expiresAt === undefined ? "never" : `${new Date(expiresAt).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

const create: Action = async (store, { tools: given = [], expires = "90d", sessionKey, name }, stray) => {
  const tools = given.map((pattern) => pattern.trim()).filter(Boolean);
  if (stray !== undefined) {
    throw new Fault(
      "usage",
      `"${stray}" is one word too many. Join patterns with commas, and quote them: 'a__*,b__*'.`,
    );
  }
  if (tools.length === 0)
    throw new Fault("usage", "Say what the token may use, as in --tools 'web_*'. '*' is everything.");
  // An unset shell variable must not make a token that is free to choose its session.
  if (sessionKey?.trim() === "") throw new Fault("usage", "--session-key is empty.");
  const secret = BEARER_PREFIX + newSecret();
  const made = await saveToken(store, secret, {
    kind: "bearer",
    expiresAt: expiryOf(expires),
    name,
    tools,
    sessionKey,
  });
  const note = `Token ${made.id} may use ${tools.join(", ")}. Expires: ${expiry(made)}. It is shown only this once.`;
  const bare = tools.filter((pattern) => !namesServers(pattern));
  const hint = `Only OpenClaw's own tools can fit ${bare.join(", ")}. A server's tools are written server__name.`;
  return { data: { ...made, token: secret }, text: secret, notes: bare.length > 0 ? [note, hint] : [note] };
};

const list: Action = async (store) => {
  const data = await store.read(() => listTokens(store));
  const rows = data.map((each) => {
    const { id, kind, name = "", tools = ["the console"], sessionKey = "" } = each;
    return [id, kind, name, tools.join(","), sessionKey, expiry(each)];
  });
  const text = table([["ID", "KIND", "NAME", "MAY USE", "SESSION KEY", "EXPIRES"], ...rows]);
  return { data, text: data.length > 0 ? text : "There are no tokens." };
};

const revoke: Action = async (store, _options, id) => {
  if (id === undefined) throw new Fault("usage", 'Name the token by its id, which "token list" shows.');
  const data = await revokeToken(store, id);
  // What was typed is not repeated: it may be the token itself.
  if (!data) throw new Fault("not-found", 'No token has this id. "token list" shows the ids.');
  return { data, text: `Revoked ${id}. Running hubs refuse it, and end its sessions, within about a second.` };
};

const ACTIONS = new Map(Object.entries({ create, list, revoke }));

/** Works on the store alone, which every running hub reads. */
export async function token([word = "", id]: string[], options: Common & TokenOptions): Promise<number> {
  const action = ACTIONS.get(word);
  if (!action) {
    throw new Fault("usage", `Use token create, token list or token revoke.${didYouMean(word, ACTIONS.keys())}`);
  }
  const store = new Store(findPaths(options).home);
  try {
    return print(reportOf(await action(store, options, id), options.json === true));
  } finally {
    await store.close();
  }
}
