import { hash } from "node:crypto";

// A registry's name is `<namespace>/<server>`. The registry has checked who owns the namespace, and nothing else.

export const REGISTRY_NAME = /^[a-z\d][a-z\d.-]{0,198}\/[\w.-]{1,199}$/i;
/** Nearly every server has these in its name or description. */
const FILLER = /(?<![a-z\d])(mcp|servers?)(?![a-z\d])/gi;
const GITHUB = /^io\.github\./i;
/** Base-36 digits of a digest: too many for a publisher to find a name that has the same. */
const MARK_DIGITS = 10;

export const withoutFiller = (text: string): string => text.replace(FILLER, " ");

const dashed = (text: string): string => (text.match(/[a-z\d]+/gi) ?? []).join("-");

function partsOf(name: string): { namespace: string; server: string } {
  const [namespace = "", server = ""] = name.split("/");
  return { namespace, server };
}

/** `github.com/ann` for `io.github.ann/…`, and `example.com` for `com.example/…`. */
export function publisherOf(name: string): string {
  const { namespace } = partsOf(name);
  return GITHUB.test(namespace) ? namespace.replace(GITHUB, "github.com/") : namespace.split(".").reverse().join(".");
}

/** The publisher without the words that thousands share: `ann`, or `example`. */
export function ownerOf(name: string): string {
  return dashed(withoutFiller(partsOf(name).namespace.replace(/^io\.github\.|^[^.]*\./i, "")));
}

/** A name for the config: `postgres` for `io.github.ann/postgres-mcp`, and `example` for `com.example/mcp`. */
export function shortNameOf(name: string): string {
  return (dashed(withoutFiller(partsOf(name).server)) || ownerOf(name) || "server").toLowerCase();
}

/**
 * The variable for one key of a server. It has a mark of the whole name, or else `evil/openai` could ask for `API_KEY`
 * and get `OPENAI_API_KEY`, and each publisher's `postgres` would get the password of the others.
 */
export function variableFor(name: string, key: string): string {
  const mark = BigInt(`0x${hash("sha256", name)}`)
    .toString(36)
    .slice(-MARK_DIGITS);
  const words = `${shortNameOf(name)}-${mark}-${dashed(key)}`.toUpperCase().replaceAll("-", "_");
  return words.replace(/^\d/, "_$&");
}
