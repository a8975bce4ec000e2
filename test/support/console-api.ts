/** Signs in to a hub's console with no browser. Resolves to the way to post one of its acts. */
export async function consoleOf(home, hub) {
  const { code } = await home.json("console");
  const api = (path, headers, body) => fetch(`${hub.origin}/api/${path}`, { method: "POST", headers, body });
  const { key } = await (await api("session", { origin: "null", "x-clawspan-code": code })).json();
  const headers = { "x-clawspan-key": key, "content-type": "application/json" };
  return async (act, input) => (await api(act, headers, JSON.stringify(input))).json();
}
