import { until } from "./basics.ts";

/** Starts `clawspan auth`, and resolves once it has printed its link or has ended. */
export async function startAuth(home, name, ...args) {
  const env = typeof args.at(-1) === "object" ? args.pop() : {};
  const auth = home.spawn(["auth", name, "--no-browser", ...args], env);
  let ended = false;
  auth.exited.then(() => (ended = true));
  await until(() => ended || auth.stdout.includes("\n"), "a sign-in link", 90_000);
  const outcome = () => auth.exited.then((code) => ({ code, stdout: auth.stdout, stderr: auth.stderr }));
  return { link: /^http\S+/.exec(auth.stdout)?.[0], child: auth.child, outcome, said: () => auth.stderr };
}

/**
 * A person with a browser: follows redirects and submits each form, as `login`. Resolves to the last page, or with
 * `stopAt`, to the first address that starts so, unvisited. `rewrite` stands in for a reverse proxy.
 */
export async function browse(link, { login = "ada", stopAt, rewrite = (url) => url } = {}) {
  const cookies = new Map();
  let url = link;
  let body = null;
  for (let step = 0; step < 20; step++) {
    if (stopAt && url.startsWith(stopAt)) return { url };
    const headers = { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") };
    const reply = await fetch(rewrite(url), { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const cookie of reply.headers.getSetCookie()) cookies.set(.../^([^=]+)=([^;]*)/.exec(cookie).slice(1));
    const text = await reply.text();
    const next = reply.headers.get("location") ?? /<form[^>]* action="([^"]+)"/.exec(text)?.[1];
    if (!next) return { url, status: reply.status, text };
    const hidden = [...text.matchAll(/type="hidden" name="([^"]+)" value="([^"]*)"/g)].map((match) => match.slice(1));
    body = reply.ok ? new URLSearchParams([...hidden, ["login", login], ["password", "any"]]) : null;
    url = new URL(next, url).href;
  }
  throw new Error(`The browser is going in circles at ${url}`);
}

/** A whole sign-in from the shell. Resolves to how the command ended. */
export async function signIn(home, name, ...args) {
  const auth = await startAuth(home, name, ...args);
  if (auth.link) await browse(auth.link);
  return auth.outcome();
}
