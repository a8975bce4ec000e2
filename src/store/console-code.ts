import { randomInt } from "node:crypto";
import { LIMITS } from "../limits.ts";
import type { Store } from "./store.ts";
import { findToken, revokeNamed, revokeToken, saveToken } from "./tokens.ts";

/** Crockford's alphabet, which has no two characters that look alike. Sixteen of them are 80 bits. */
const ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/** A code that signs one browser in as the owner, on any hub that shares this store. */
export async function newConsoleCode(store: Store, face: string): Promise<{ code: string; expiresAt: number }> {
  const secret = Array.from({ length: 16 }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
  const expiresAt = Date.now() + LIMITS.consoleCodeMs;
  await saveToken(store, secret, { kind: "code", name: face, expiresAt });
  return { code: secret.replace(/.{4}(?=.)/g, "$&-"), expiresAt };
}

/** True once for each code, however it was typed. */
export async function spendConsoleCode(store: Store, code: string): Promise<boolean> {
  const token = findToken(store, "code", code.toUpperCase().replace(/[\s-]/g, ""));
  return token !== undefined && (await revokeToken(store, token.id)) !== undefined;
}

export function cancelChatCodes(store: Store): void {
  revokeNamed(store, "code", "chat");
}
