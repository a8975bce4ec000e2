import { hash, randomBytes } from "node:crypto";
import type { Store } from "./store.ts";

/**
 * What a secret is good for, and for nothing else: `bearer` for the MCP endpoints, `code` for signing a browser in
 * once, `browser` for all of the console, and `viewer` for looking at it.
 */
export type TokenKind = "bearer" | "code" | "browser" | "viewer";

export interface Token {
  /** Names the token in lists and logs. It says nothing of the secret. */
  id: string;
  kind: TokenKind;
  createdAt: number;
  expiresAt?: number;
  name?: string;
  tools?: string[];
  sessionKey?: string;
}

interface Row {
  id: string;
  kind: TokenKind;
  body: string;
  created_at: number;
  expires_at: number | null;
}

/** Tells a scoped token from any other secret, for the hub and for secret scanners. */
export const BEARER_PREFIX = "clawspan_";

const LIVE = "(expires_at IS NULL OR expires_at > ?)";

/** Every secret is long and random, so a fast hash is enough. */
const hashOf = (secret: string): string => hash("sha256", secret);

function tokenOf({ id, kind, body, created_at, expires_at }: Row): Token {
  return { id, kind, ...JSON.parse(body), createdAt: created_at, expiresAt: expires_at ?? undefined };
}

/** Keeps a hash of `secret`, and forgets the tokens that have expired. */
export async function saveToken(store: Store, secret: string, terms: Omit<Token, "id" | "createdAt">): Promise<Token> {
  const { kind, expiresAt = null, ...body } = terms;
  const id = randomBytes(5).toString("hex");
  const createdAt = Date.now();
  const row = [hashOf(secret), kind, id, JSON.stringify(body), createdAt, expiresAt];
  await store.write(() => {
    store.query(`DELETE FROM tokens WHERE NOT ${LIVE}`, createdAt);
    store.query("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", ...row);
  });
  return { id, ...terms, createdAt };
}

export function findToken(store: Store, kind: TokenKind, secret: string): Token | undefined {
  const sql = `SELECT * FROM tokens WHERE hash = ? AND kind = ? AND ${LIVE}`;
  return store.query<Row>(sql, hashOf(secret), kind, Date.now()).map(tokenOf)[0];
}

/** The tokens that someone holds for long enough to want them revoked, oldest first. */
export function listTokens(store: Store): Token[] {
  const sql = `SELECT * FROM tokens WHERE kind IN ('bearer', 'browser') AND ${LIVE} ORDER BY created_at`;
  return store.query<Row>(sql, Date.now()).map(tokenOf);
}

/** Of processes that race, only one gets the token back. */
export function revokeToken(store: Store, id: string): Promise<Token | undefined> {
  return store.write(() => store.query<Row>("DELETE FROM tokens WHERE id = ? RETURNING *", id).map(tokenOf)[0]);
}

export function revokeNamed(store: Store, kind: TokenKind, name: string): void {
  store.writeSoon(`revoke ${kind} ${name}`, () => {
    store.query("DELETE FROM tokens WHERE kind = ? AND body ->> 'name' = ?", kind, name);
  });
}

/** Whether a token has been neither revoked nor has expired. */
export function isTokenValid(store: Store, id: string): boolean {
  return store.query("SELECT 1 FROM tokens WHERE id = ? AND coalesce(expires_at > ?, 1)", id, Date.now()).length > 0;
}
