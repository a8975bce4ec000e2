// The console as a browser reaches it: directly, through a forwarded port, and behind an HTTPS proxy.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { connect, createServer } from "node:net";
import { describe } from "vitest";
import { freePort, ROOT, save, stop, until } from "./support/basics.ts";
import { sharedBrowser } from "./support/browser.ts";
import { buttonOf, card, says } from "./support/console.ts";
import { httpsProxy, nginx } from "./support/nginx.ts";
import { mockProvider, realProvider } from "./support/providers.ts";
import { local, remote, test } from "./support/test.ts";

nginx();
const open = await sharedBrowser();

const press = (place, name) => buttonOf(place, name).click();
const providerLink = (page) => card(page, "wiki").getByRole("link", { name: /^Open / });
const redirectOf = async (page) =>
  new URL(await providerLink(page).getAttribute("href")).searchParams.get("redirect_uri");

/** Begins a sign-in on the card "wiki". Resolves to the provider's page. */
async function atProvider(page) {
  await press(card(page, "wiki"), "Sign in");
  const [popup] = await Promise.all([page.context().waitForEvent("page"), providerLink(page).click()]);
  return popup;
}

/** As `ssh -L` does. */
async function forwardedPort(home, origin) {
  const server = createServer((near) => {
    const far = connect(new URL(origin).port, "127.0.0.1");
    near
      .on("error", () => far.destroy())
      .pipe(far)
      .on("error", () => near.destroy())
      .pipe(near);
  });
  await once(home.keep(server).listen(0, "127.0.0.1"), "listening");
  return `http://localhost:${server.address().port}`;
}

describe.concurrent("the console's site", () => {
  test("console finds the hub of npm start, which serves the example when there is no config", async ({
    home,
    expect,
  }) => {
    const child = spawn(process.execPath, ["scripts/start.ts", "--port", "0", "--json"], { cwd: ROOT, env: home.env });
    home.keep({ close: () => stop(child) });
    const { origin } = new URL(JSON.parse(await once(child.stdout, "data")).url);
    const { stdout, stderr } = await home.run("console");
    expect(stdout).toContain(`${origin}/#code=`);
    expect(stderr).toMatch(/console of the hub on .*examples.config\.json5/);
    expect((await home.run("console", "--config", save(home.file("other.json"), {}))).stderr).toContain(
      "No hub is running",
    );
  });

  test("a card follows its server through an outage, a restart of the hub and a mended config", async ({
    home,
    expect,
  }) => {
    const [port, hubPort] = [await freePort(), await freePort()];
    const server = await remote(home, { port });
    const hub = await home.configure({ s: { url: server.url } }).serve({ port: hubPort });
    const s = card(await open(home, (await home.json("console")).url), "s");
    await press(s, "Connect");
    await says(s, /^connected$/);
    await server.close();
    await says(s, "cannot be reached");
    await hub.close();
    await says(s.page(), "The hub does not answer");
    await home.serve({ port: hubPort });
    await s.page().reload();
    await says(s, "cannot be reached");
    await remote(home, { port });
    await says(s, /^idle$/);

    home.configure({ s: { command: "no-such-program" } });
    await says(s, "was not found");
    // A command that came after the edit would connect to the mended server.
    await Promise.all([s.page().waitForResponse(/\/api\/command/), press(s, "Connect")]);
    home.configure({ s: local(home) });
    await says(s, /^idle$/);
    expect(await s.textContent()).not.toMatch(/not found|reached/);
  });

  test("a sign-in through a forwarded port returns there; a refusal shows on the card", async ({ home, expect }) => {
    let consents = false;
    const misbehave = (path, { redirect_uri, state }) =>
      path === "/authorize" && !consents
        ? [302, {}, { location: `${redirect_uri}?error=access_denied&error_description=Not+today&state=${state}` }]
        : undefined;
    const provider = home.keep(await mockProvider({ misbehave }));
    const hub = await home.configure({ wiki: { url: provider.url } }).serve();
    const forwarded = await forwardedPort(home, hub.origin);
    const page = await open(home, (await home.json("console")).url.replace(hub.origin, forwarded));

    const refused = await atProvider(page);
    await says(refused, "Not signed in");
    await says(card(page, "wiki"), /sign-in failed.*access_denied: Not today/);
    await providerLink(page).waitFor({ state: "detached" });
    expect(await home.status("wiki")).toMatchObject({
      state: "needs sign-in",
      error: expect.stringMatching("Not today"),
    });
    await refused.reload();
    await says(refused, "Not today");

    // Whoever is not signed in has no say in the address.
    const headers = { host: "localhost:1", origin: "http://localhost:1", "x-forwarded-host": "localhost:1" };
    const stranger = request(`${hub.origin}/api/command`, { method: "POST", headers });
    const [reply] = await once(stranger.end('{"name":"auth","args":["wiki"]}'), "response");
    expect(reply.resume().statusCode).toBe(401);

    consents = true;
    const popup = await atProvider(page);
    await says(popup, "Signed in to wiki");
    expect(provider.forms("/authorize").map((form) => form.redirect_uri)).toEqual(
      Array(2).fill(`${forwarded}/oauth/callback`),
    );
    await popup.reload();
    await says(popup, "Signed in to wiki");
    expect(provider.forms("/token")).toHaveLength(1);
    await popup.getByRole("link", { name: "Back to the console" }).click();
    await says(card(popup, "wiki"), /^(idle|connected)$/);
    expect(await card(popup, "wiki").textContent()).not.toContain("Not today");
  });

  test("a second link replaces a browser's token, and each browser's has a name of its own", async ({
    home,
    expect,
  }) => {
    const hub = await home.configure({}).preload("fixed-globals").serve();
    const link = async () => (await home.json("console")).url;
    const tokens = () => home.json("token", "list");
    const userAgent = "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0.0.0 Mobile Safari/537.36 EdgA/140.0.0.0";
    const [page, other] = [
      await open(home, await link(), { userAgent }),
      await open(home, await link(), { userAgent }),
    ];
    await Promise.all([page, other].map((each) => each.button("Sign out").waitFor()));
    const before = await tokens();
    const name = `Edge on Android at ${new URL(hub.origin).host}`;
    expect(before.map((token) => token.name).sort()).toEqual([name, `${name} (2)`]);

    await Promise.all([page.waitForResponse("**/api/session"), page.goto(await link())]);
    expect(await tokens()).toHaveLength(2);
    for (const each of [page, other]) {
      await press(each, "Sign out");
      await each.shows("Sign in to the console");
    }
    expect(await tokens()).toEqual([]);
  });

  test.for([
    ["that keeps the Host header", "", "proxy_set_header Host $http_host;"],
    ["that rewrites it, under a path", "/tools/hub", ""],
  ])("behind an HTTPS proxy %s, the owner signs in and approves a call", async ([, path, rule], { home, expect }) => {
    const [provider, port] = [home.keep(await realProvider()), await freePort()];
    const publicOrigin = `https://hub.test:${port}${path}`;
    const hub = await home.configure({ wiki: { url: provider.url, approval: "always" } }, { publicOrigin }).serve();
    await httpsProxy(home, port, `location ${path}/ { proxy_pass ${hub.origin}/; ${rule} }`);
    const page = await open(home, (await home.json("console")).url, { ignoreHTTPSErrors: true });

    const popup = await atProvider(page);
    expect(await redirectOf(page)).toBe(`${publicOrigin}/oauth/callback`);
    expect(await page.context().cookies(`${publicOrigin}/api/state`)).toMatchObject([
      { name: "clawspan", secure: true, httpOnly: true, sameSite: "Strict", path: `${path}/api` },
    ]);
    await popup.getByPlaceholder("Enter any login").fill("ada");
    await popup.getByPlaceholder("and password").fill("any");
    await press(popup, "Sign-in");
    await press(popup, "Continue");
    await says(popup, "Signed in to wiki");
    await popup.getByRole("link", { name: "Back to the console" }).click();
    await says(card(popup, "wiki"), /^(idle|connected)$/);
    expect(popup.url()).toBe(`${publicOrigin}/`);

    const result = (await hub.connect()).text("wiki__echo", { text: "hi" });
    const { id } = await until(async () => (await home.json("inbox")).find(({ kind }) => kind === "approval"));
    await page.goto(`${publicOrigin}/question?id=${id}`);
    await press(page, "Allow once");
    await page.shows("It ran: hi");
    await result;
    expect([provider.server.users, page.faults]).toEqual([["ada"], []]);
  });
});
