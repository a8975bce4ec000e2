import type { webcrypto } from "node:crypto";
import { type DpopKeyPair, DpopSession, generateDpopKeyPair } from "@modelcontextprotocol/client";
import { Fault } from "../errors.ts";

// DPoP (RFC 9449) binds a token to a key, so that the token alone is of no use.

const ALGORITHMS = {
  ES256: { name: "ECDSA", namedCurve: "P-256" },
  ES384: { name: "ECDSA", namedCurve: "P-384" },
  PS256: { name: "RSA-PSS", hash: "SHA-256" },
  RS256: { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" },
};
type Algorithm = keyof typeof ALGORITHMS;

/** A key as it is sealed beside its tokens, so that every process can use them. */
export interface DpopKey extends Pick<DpopKeyPair, "publicJwk" | "thumbprint"> {
  alg: Algorithm;
  privateJwk: webcrypto.JsonWebKey;
}

export async function newDpopKey(offered = ["ES256"]): Promise<DpopKey> {
  const ours = Object.keys(ALGORITHMS) as Algorithm[];
  const alg = ours.find((each) => offered.includes(each));
  if (!alg) throw new Fault("rejected", `its sign-in service takes no DPoP key of the kinds ${ours.join(", ")}.`);
  const { privateKey, publicJwk, thumbprint } = await generateDpopKeyPair({ alg, extractable: true });
  return { alg, publicJwk, thumbprint, privateJwk: await crypto.subtle.exportKey("jwk", privateKey) };
}

/** A session makes proofs, and remembers the nonce of each origin. */
export async function dpopSession({ privateJwk, ...key }: DpopKey): Promise<DpopSession> {
  const privateKey = await crypto.subtle.importKey("jwk", privateJwk, ALGORITHMS[key.alg], false, ["sign"]);
  const publicKey = await crypto.subtle.importKey("jwk", key.publicJwk, ALGORITHMS[key.alg], true, ["verify"]);
  return DpopSession.create({ keyPair: { ...key, privateKey, publicKey } });
}
