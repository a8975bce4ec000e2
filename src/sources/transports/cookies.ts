import type { CookieJar } from "tough-cookie";
import { lazy } from "../../lazy.ts";
import { LIMITS } from "../../limits.ts";

const loadJar = lazy(() => import("tough-cookie"));

const nameOf = (pair: string): string | undefined => pair.split("=", 1)[0]?.trim();

/** What a server, or a balancer in front of it, has set on one connection. Until it sets one, no jar is loaded. */
export class Cookies {
  #jar?: CookieJar;

  /** One that the server has set replaces one of the same name in the entry's `headers`. */
  addTo(headers: Record<string, string>, url: URL): void {
    const kept = this.#jar?.getCookieStringSync(url.href);
    if (!kept) return;
    const names = kept.split(";").map(nameOf);
    const configured = headers.cookie?.split(/;\s*/).filter((pair) => pair && !names.includes(nameOf(pair))) ?? [];
    headers.cookie = [...configured, kept].join("; ");
  }

  async keep(lines: string[], url: URL): Promise<void> {
    const { CookieJar } = await loadJar();
    this.#jar ??= new CookieJar();
    const { store } = this.#jar;
    for (const line of lines) this.#jar.setCookieSync(line, url.href, { ignoreError: true });
    const oldest = (await store.getAllCookies()).slice(0, -LIMITS.cookies);
    for (const { domain, path, key } of oldest) await store.removeCookie(domain, path, key);
  }
}
