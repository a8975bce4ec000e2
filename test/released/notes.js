import { httpServer } from "../support/basics.ts";
import { mockProvider } from "../support/providers.ts";

/** A server with a sign-in, at the address and with the secrets that the stored folders know. */
export async function notesServer(home) {
  const token = (access_token) => [200, { access_token, refresh_token: "refresh", token_type: "Bearer" }];
  const provider = await mockProvider({
    listen: (handler) => httpServer(handler, 24_712),
    server: { port: 24_711, userOf: (given) => given === provider.accepts },
    misbehave(path, form) {
      if (path === "/register") return [201, { ...form, client_id: "client" }];
      if (path !== "/token" || form.client_id !== "client") return undefined;
      return form.code ? token("first") : form.refresh_token === "refresh" ? token("second") : undefined;
    },
  });
  home.configure({ notes: { url: provider.url, approval: { echo: "ask", count: "ask" } } }, { recordPayloads: true });
  return home.keep(Object.assign(provider, { accepts: "first" }));
}
