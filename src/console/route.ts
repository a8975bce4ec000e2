import { useLayoutEffect, useState } from "preact/hooks";

// The address names the view and what it shows, as in `#logs/files`, so that Back and a reload work.

export function hashOf(...parts: string[]): string {
  return `#${parts.map(encodeURIComponent).join("/")}`;
}

function partsOf(hash: string): string[] {
  // Unlike `decodeURIComponent`, this takes a stray `%`.
  return hash.split("/").map((part) => new URLSearchParams(`part=${part}`).get("part") ?? "");
}

export function useRoute(): string[] {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return partsOf(hash.slice(1));
}

/** Takes a sign-in link's code out of the address. A link with `secret=NAME` leads on to that key's field. */
export function takeCode(): string | undefined {
  const link = new URLSearchParams(location.hash.slice(1));
  const [code, secret] = [link.get("code"), link.get("secret")];
  if (code === null) return undefined;
  history.replaceState(null, "", location.pathname + location.search + (secret ? hashOf("keys", secret) : ""));
  dispatchEvent(new Event("hashchange"));
  return code;
}
