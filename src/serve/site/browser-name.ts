/** In this order, because each also claims to be some of those after it. */
const BROWSERS = { Edge: /Edg/, Opera: /OPR\//, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = /iPhone|iPad|Android|Windows|Macintosh|Linux(?!; Android)/;

/** What `token list` calls a browser, as in "Firefox on Android at hub.example (2)". It is none of `taken`. */
export function browserName(userAgent: string, origin: string, taken: (string | undefined)[]): string {
  const [browser = "A browser"] = Object.entries(BROWSERS).find(([, mark]) => mark.test(userAgent)) ?? [];
  const [system] = SYSTEMS.exec(userAgent) ?? [];
  const host = URL.parse(origin)?.host;
  const place = origin === "null" ? "in the Control UI" : host && `at ${host}`;
  const plain = [browser, system && `on ${system}`, place].filter(Boolean).join(" ");
  let name = plain;
  for (let count = 2; taken.includes(name); count++) name = `${plain} (${count})`;
  return name;
}
