import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync } from "node:fs";
import { get, request } from "node:http";
import { dirname, join } from "node:path";
import { describe } from "vitest";
import { ConfigLoader } from "../src/config/loader.ts";
import { BARE } from "../src/hub/catalog/naming.ts";
import { Hub } from "../src/hub/hub.ts";
import { LIMITS } from "../src/limits.ts";
import { FORM } from "./fixtures/talkative.js";
import { everything, httpServer, preload, ROOT, save, textOf, until } from "./support/basics.ts";
import {
  buttonOf,
  card,
  choose,
  consoleBrowser,
  field,
  itemWith,
  MARKUP,
  PHONE,
  resultOn,
  run,
  says,
} from "./support/console.ts";
import { needSandbox } from "./support/debian.ts";
import { blob, photo, SEND } from "./support/files.ts";
import { mockProvider } from "./support/providers.ts";
import { npmRegistry } from "./support/registry.ts";
import { atTerminal, DOWN, ENTER } from "./support/terminal.ts";
import { local, remote, talkative, test } from "./support/test.ts";

needSandbox();
const { open, signedIn } = await consoleBrowser();

const asking = (params) => ({ requests: [{ method: "elicitation/create", params }] });
const linkIn = (text) => /awaiting_approval.* (http\S+)/s.exec(text)[1];

const formWith = (properties, required) => ({
  message: "Book it?",
  requestedSchema: { type: "object", properties, required },
});

async function inboxOnPhone(home) {
  const page = await signedIn(home, PHONE);
  await page.view("Inbox");
  await page.shows("Nothing waits for you");
  return page;
}

/** Resolves to the middle of a button on the screen, once it takes taps. */
async function aimAt(button) {
  await button.tap({ trial: true });
  const { x, y, width, height } = await button.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Makes a call, and resolves once its card is there. The call may be left waiting. */
async function held(page, agent, tool, args, text) {
  const result = agent.text(tool, args).catch(String);
  await itemWith(page, text).waitFor();
  return { item: itemWith(page, text), result };
}

async function guest(home, hub, name) {
  return hub.connect({ token: (await home.json("token", "create", "--tools", "*", "--name", name)).token });
}

describe.concurrent("the question page", () => {
  test("an agent with the link and a token cannot approve its own call; the owner can, once", async ({
    home,
    expect,
  }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    const { token } = await home.json("token", "create", "--tools", "*");
    const handlers = { "elicitation/create": () => ({ action: "accept", content: { decision: "Allow always" } }) };
    const agent = await hub.connect({ token, capabilities: { elicitation: {} }, handlers });
    const link = linkIn(await agent.text("s__count", { why: "first" }));

    const body = JSON.stringify({ id: new URL(link).searchParams.get("id"), ...handlers["elicitation/create"]() });
    for (const held of [token, home.token, "x".repeat(43)]) {
      const headers = { authorization: `Bearer ${held}`, "x-clawspan-key": held, "x-clawspan-code": held };
      const post = async (path) => (await fetch(`${hub.origin}/api/${path}`, { method: "POST", headers, body })).status;
      expect([await post("answer"), await post("session")]).toEqual([401, 403]);
    }
    const page = await open(home, link, PHONE);
    await page.shows("Sign in to answer");
    expect(await page.content()).not.toContain('"why"');
    await field(page, "Code").fill(token);
    await page.button("Sign in").click();
    await page.shows("This code is wrong");

    await field(page, "Code").fill((await home.json("console")).code.toLowerCase());
    await page.keyboard.press("Enter");
    await page.shows('"why": "first"');
    await page.button("Allow once").click();
    await page.shows("It ran: 1");
    await page.reload();
    await page.shows("Answered already, in the console.");
    expect(await page.getByRole("button").count()).toBe(0);
    expect(await agent.text("s__count", { why: "first" })).toMatch(/^1\b/);

    // Other arguments are another question, and so is the same call once it has run.
    await page.getByRole("link", { name: "Open the inbox" }).click();
    for (const why of ["second", "first"]) {
      const { item, result } = await held(page, agent, "s__count", { why }, `"why": "${why}"`);
      await buttonOf(item, "Deny").click();
      await says(item, "It did not run");
      expect(await result.then((text) => (/awaiting/.test(text) ? agent.text("s__count", { why }) : text))).toMatch(
        /not approved/,
      );
    }
    await page.goto(`${hub.origin}/question?id=none`);
    await page.shows("no longer open");
    expect(page.faults).toEqual([]);
  });

  test("a client on stdio gets a link for a form, and for a server's own link", async ({ home, expect }) => {
    const target = home.keep(await httpServer((_, response) => response.end("the server's page")));
    home.configure({ e: everything(home.mark), t: talkative(home) });
    const client = await home.overStdio();
    const visit = { mode: "url", message: "Pay here", url: `${target.origin}/pay`, elicitationId: "1" };
    const calls = () =>
      Promise.all([client.call("e__trigger-elicitation-request"), client.call("t__ask", asking(visit))]);
    const [form, url] = (await calls()).map(({ content }) => linkIn(content[0].text));

    const page = await signedIn(home);
    await page.goto(form);
    await page.button("Send").click();
    expect(await field(page, "String").evaluate((input) => input.validity.valueMissing)).toBe(true);
    await field(page, "String").fill("Ada");
    await field(page, "Boolean").selectOption("No");
    await field(page, "Integer").fill("12");
    await field(page, "Titled Single Select Enum").selectOption("Wonder Woman");
    await page.getByLabel("Piano").check();
    await page.button("Send").click();
    await page.shows("It ran:");

    await page.goto(url);
    const [popup] = await Promise.all([page.context().waitForEvent("page"), page.getByText(/^Open 127/).click()]);
    await popup.getByText("the server's page").waitFor();
    await page.button("I have done it").click();
    await page.shows("It ran:");

    const [filled, visited] = await calls();
    expect(JSON.parse(/\{.*/s.exec(filled.content.at(-2).text)[0]).content).toMatchObject({
      name: "Ada",
      check: false,
      integer: 12,
      titledSingleSelectEnum: "hero-3",
      untitledMultipleSelectEnum: ["Guitar", "Piano"],
    });
    expect(JSON.parse(visited.content[0].text)).toEqual([{ action: "accept" }]);
  });
});

describe.concurrent("the inbox", () => {
  test("a double tap answers one card, and each answer and outcome is told apart", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    const [page, agent] = await Promise.all([inboxOnPhone(home), guest(home, hub, "nightly")]);
    const { item: first } = await held(page, agent, "s__echo", { text: "alpha" }, "alpha");
    const { item: second } = await held(page, agent, "s__echo", { text: "beta" }, "beta");
    expect(await first.textContent()).toMatch(/just now.*echo.*Called by the token "nightly".*"text": "alpha"/s);

    const spot = await aimAt(buttonOf(first, "Allow once"));
    await page.touchscreen.tap(...spot);
    await page.touchscreen.tap(...spot);
    // A slow second tap, too.
    for (const stage of ["Allowed once", "It ran: alpha"]) {
      await says(first, stage);
      await page.touchscreen.tap(...spot);
    }
    expect((await home.json("inbox")).map((item) => item.arguments)).toEqual([{ text: "beta" }]);

    await buttonOf(second, "Deny").tap();
    await says(second, "It did not run");
    expect(await second.getByRole("status").textContent()).toMatch(/^✕ Denied/);
    const colour = (item) => item.locator(".outcome").evaluate((box) => getComputedStyle(box).backgroundColor);
    expect(await colour(first)).not.toBe(await colour(second));
    await page.button("Clear finished").tap();
    await page.shows("Nothing waits for you");
    expect(page.faults).toEqual([]);
  });

  test("a button that has just arrived or moved takes no tap", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    const [page, elsewhere] = await Promise.all([inboxOnPhone(home), inboxOnPhone(home)]);
    const [agent, leaver] = [await hub.connect(), await guest(home, hub, "leaver")];
    // The page's own taps, which come right after each change however busy the machine is.
    await page.evaluate(() => {
      globalThis.taps = 0;
      new MutationObserver(() => {
        for (const button of document.querySelectorAll("article button.primary")) {
          const place = button.getBoundingClientRect().top + scrollY;
          if (place === button.place) continue;
          button.place = place;
          globalThis.taps++;
          button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
        }
      }).observe(document.body, { childList: true, subtree: true });
    });
    const { item: first } = await held(page, agent, "s__echo", { text: "alpha" }, "alpha");
    const { item: second } = await held(page, leaver, "s__echo", { text: "beta" }, "beta");
    const { item: third } = await held(page, agent, "s__echo", { text: "gamma" }, "gamma");
    await aimAt(buttonOf(third, "Allow once"));
    await page.evaluate("scrollTo(0, 0); taps = 0");

    await buttonOf(itemWith(elsewhere, "alpha"), "Deny").tap();
    await says(first, "Answered already, in the console.");
    const { id } = (await home.json("token", "list")).find(({ name }) => name === "leaver");
    await home.run("token", "revoke", id);
    await says(second, "No longer waiting");
    expect(await second.getByRole("status").textContent()).toMatch(/did not run.*token/);
    expect(await page.evaluate("taps")).toBeGreaterThanOrEqual(3);
    expect((await home.json("inbox")).map((item) => item.arguments)).toEqual([{ text: "gamma" }]);
    await buttonOf(third, "Allow once").tap();
    await says(third, "It ran: gamma");
  });

  test("a warning that comes late is shown before an answer counts", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: { echo: "ask" } } }).serve();
    const [page, agent] = await Promise.all([inboxOnPhone(home), hub.connect()]);
    await agent.text("s__count");
    const { item } = await held(page, agent, "s__echo", { text: "alpha" }, "alpha");
    const looks = Promise.withResolvers();
    await page.route("**/api/state?*", (route) => looks.promise.then(() => route.continue()));
    await agent.call("s__crash");
    const { warning } = await until(async () => (await home.json("inbox")).find((each) => each.warning));

    await buttonOf(item, "Allow once").tap();
    await says(item, "Answer again if you still agree.");
    expect(await home.json("inbox")).toHaveLength(1);
    looks.resolve();
    await item.getByText(warning, { exact: true }).waitFor();
    await buttonOf(item, "Allow once").tap();
    await says(item, "It ran: alpha");
  });

  test("a form sends what it shows, and keeps it when a value is refused", async ({ home, expect }) => {
    const hub = await home.configure({ t: talkative(home) }).serve();
    const [page, agent] = await Promise.all([inboxOnPhone(home), hub.connect()]);
    const form = formWith({
      guests: { type: "integer" },
      when: { type: "string", format: "date-time", title: "Arrival" },
      note: { type: "string", default: "by the window" },
      tip: { type: "number", default: 5 },
      menu: { type: "string", enum: ["fish", "meat"], default: "meat" },
      cake: { type: "boolean", default: true },
      extras: { type: "array", items: { enum: ["wine"] }, minItems: 1, default: ["wine"] },
      kept: { type: "string", default: "as it was" },
    });
    const size = { size: { type: "string", enum: ["small", "large"], default: "large" } };
    const requests = [form, { ...formWith(size), message: "Which size?" }].flatMap((each) => asking(each).requests);
    const { item } = await held(page, agent, "t__ask", { requests }, "Arrival");
    for (const [name, text] of Object.entries({ guests: "2.5", Arrival: "tomorrow 9am", note: "", tip: "" }))
      await field(page, name).fill(text);
    for (const name of ["menu", "cake"]) await field(page, name).selectOption("Not set");
    await field(page, "wine").uncheck();
    const besideField = (name) => field(page, name).locator("..");
    await page.button("Send").tap();
    await says(besideField("guests"), "Enter a whole number.");
    await field(page, "guests").fill("2");
    await page.button("Send").tap();
    await says(besideField("Arrival"), "Write it like 2030-12-31T09:30:00Z.");
    expect(await field(page, "Arrival").inputValue()).toBe("tomorrow 9am");
    await field(page, "Arrival").fill("2030-01-02T09:00:00Z");
    await page.button("Send").tap();
    await says(item, "✓ Sent");

    await page.button("small").waitFor();
    expect(await page.locator("article button.primary").allTextContents()).toEqual(["large"]);
    await page.button("Leave empty").tap();
    await page.shows("✓ Sent: Leave empty");
    expect(JSON.parse((await page.getByText("It ran:").textContent()).replace("It ran:", ""))).toEqual([
      { action: "accept", content: { guests: 2, when: "2030-01-02T09:00:00Z", kept: "as it was" } },
      { action: "accept", content: {} },
    ]);
  });

  test("the terminal's form lets optional fields be emptied, too", async ({ home, expect }) => {
    home.configure({ t: talkative(home) });
    const properties = {
      guests: { type: "integer" },
      when: { type: "string", format: "date-time" },
      note: { type: "string", default: "x" },
      menu: { type: "string", enum: ["fish", "meat"], default: "meat" },
      cake: { type: "boolean" },
      extras: { type: "array", items: { enum: ["wine"] }, minItems: 1, default: ["wine"] },
      size: { type: "string", enum: ["small", "large"], default: "large" },
    };
    const { requests } = asking(formWith(properties, ["size"]));
    const terminal = atTerminal(home, "call", "t__ask", `requests=${JSON.stringify(requests)}`);
    const erase = (count) => "\u007f".repeat(count);
    await terminal.answer("guests", `2.5${ENTER}`);
    await terminal.answer("whole number", erase(2) + ENTER);
    await terminal.answer("when", `9am${ENTER}`);
    await terminal.answer("Write it like", erase(3) + ENTER);
    await terminal.answer("note", erase(1) + ENTER);
    await terminal.answer("meat", DOWN + ENTER);
    await terminal.answer("cake", ENTER);
    await terminal.answer("wine", ` ${ENTER}`);
    await terminal.answer("large", ENTER);
    expect((await terminal.ended).text).toContain('[{"action":"accept","content":{"guests":2,"size":"large"}}]');
  });

  test("offers to run again a call whose server stopped waiting, and to sign in", async ({ home, expect }) => {
    const provider = home.keep(await mockProvider());
    const hub = await home.configure({ t: talkative(home), locked: { url: provider.url } }).serve();
    const [page, agent] = await Promise.all([inboxOnPhone(home), hub.connect()]);
    const { item: question } = await held(page, agent, "t__ask", asking(FORM), "Server's question");
    await field(page, "name").fill("Ada");
    await agent.call("t__crash");
    await says(question, "The server stopped waiting.");
    expect(await field(page, "name").inputValue()).toBe("Ada");
    await page.button("Run it again").tap();
    await page.shows("Allowed to run again");
    await page.button("Decline").tap();
    await page.shows('It ran: [{"action":"decline"}]');

    const { item } = await held(page, agent, "locked__echo", {}, "Sign in to locked");
    await buttonOf(item, "Sign in").tap();
    await item.getByText(/^Open 127/).tap();
    await says(item, "It is signed in again.");
    expect(page.faults).toEqual([]);
  });

  test("lists whom each grant is for, and revokes one alone", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    const page = await inboxOnPhone(home);
    const agents = { ada: await guest(home, hub, "ada"), bob: await guest(home, hub, "bob") };
    for (const [name, agent] of Object.entries(agents)) {
      const { item } = await held(page, agent, "s__echo", { text: name }, `"text": "${name}"`);
      await buttonOf(item, "Allow always").tap();
      await says(item, `It ran: ${name}`);
    }
    const grants = page.getByRole("region", { name: "Always allowed" }).getByRole("listitem");
    await buttonOf(grants.filter({ hasText: 'For the token "ada"' }), "Revoke").tap();
    await expect.poll(() => grants.allTextContents()).toEqual([expect.stringContaining('For the token "bob"')]);
    expect(await agents.bob.text("s__echo", { text: "still" })).toBe("still");
    await held(page, agents.ada, "s__echo", { text: "again" }, '"text": "again"');
  });
});

describe.concurrent("long work, on a phone", () => {
  const rowWith = (page, text) => page.getByRole("listitem").filter({ hasText: text });

  test("calls show their progress, and are cancelled while it moves", async ({ home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), approval: { count: "ask" } } }).serve();
    const [page, agent] = await Promise.all([signedIn(home, PHONE), guest(home, hub, "nightly")]);
    await page.view("Work");
    await page.shows("No call is held");
    const slow = agent.text("s__slow", { ms: 100_000, steps: 500 }, { onprogress() {} }).catch(String);
    const count = agent.text("s__count").catch(String);
    await says(rowWith(page, "count"), "Waits for an answer in the inbox");
    await says(rowWith(page, "slow"), /^\d+ of 500$/);
    const done = () => page.getByRole("progressbar").evaluate(({ value }) => value);
    await expect.poll(done).toBeGreaterThan(await done());
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);

    await buttonOf(rowWith(page, "slow"), "Cancel").tap();
    await page.shows("Cancelled. Its server was told to stop");
    expect(await slow).toMatch(/cancelled/);
    await buttonOf(rowWith(page, "count"), "Cancel").tap();
    await page.shows("Cancelled. It did not run.");
    await count;
    expect([await home.json("inbox"), page.faults]).toEqual([[], []]);
  });

  test("a watch is allowed in the inbox, listed and stopped", async ({ home, expect }) => {
    await home.configure({ s: local(home) }).serve();
    // It stands for the gateway's hub, on the same state folder.
    const { config, dotenv, hostConfig } = home;
    const loader = new ConfigLoader({ home: dirname(config), config, dotenv, hostConfig, gatewayConfig: hostConfig });
    const hub = home.keep(await Hub.open(loader, { info() {}, warn() {} }));
    hub.watches.serve({ wake: async () => {}, allows: () => true });
    hub.stayCurrent("gateway");
    const caller = { session: hub.sessions.open({ token: "facade" }), sender: "ann", origin: () => ({}) };
    const request = { method: "tools/call", params: { name: "echo", arguments: { text: "Oslo" } } };
    const call = { server: hub.servers.get("s"), request, naming: BARE, caller };
    await hub.watches.start(call, { note: `Tell Ann. ${MARKUP}`, everyMs: 600_000 });

    const page = await signedIn(home, PHONE);
    await page.view("Work");
    await rowWith(page, MARKUP).getByRole("link").tap();
    const item = itemWith(page, "every 600 seconds for 30 days");
    await says(item, '"text": "Oslo"');
    await buttonOf(item, "Allow the watch").tap();
    await says(item, "The watch has begun.");
    await page.view("Work");
    await says(rowWith(page, "watching"), "Every 600 s · no change yet");
    await buttonOf(rowWith(page, "watching"), "Stop").tap();
    await page.shows("Nothing is being watched");
    expect([hub.watches.all, await page.locator("#injected").count(), page.faults]).toEqual([[], 0, []]);
  });
});

describe.concurrent("the owner's sign-in", () => {
  test("a code works once, needs both halves of its secret afterwards, and can be revoked", async ({
    home,
    expect,
  }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const { url } = await home.json("console");
    // As a chat's link preview does.
    expect((await fetch(url)).status).toBe(200);
    const page = await open(home, url);
    await card(page, "s").waitFor();
    expect(page.url()).toBe(`${hub.origin}/`);
    await (await open(home, url)).shows("wrong, used or expired");

    const [cookie] = await page.context().cookies();
    expect(cookie).toMatchObject({ httpOnly: true, sameSite: "Strict", path: "/api" });
    expect(cookie.expires - Date.now() / 1000).toBeGreaterThan(179 * 86_400);
    const halves = {
      cookie: `clawspan=${cookie.value}`,
      "x-clawspan-key": await page.evaluate("localStorage['clawspan-key']"),
    };
    const status = async (headers) => (await fetch(`${hub.origin}/api/state`, { headers })).status;
    expect(await status(halves)).toBe(200);
    for (const half of Object.entries(halves)) expect(await status([half])).toBe(401);

    // A page on another port is of the same site, so the browser would send it the cookie. It is even given the key.
    const neighbour = home.keep(await httpServer((_, response) => response.end("a neighbour")));
    const other = await page.context().newPage();
    await other.goto(neighbour.origin);
    const outcomes = await other.evaluate(
      ([target, key]) => {
        const request = { method: "POST", credentials: "include", body: '{"name":"connect","args":["s"]}' };
        const tries = [{ mode: "no-cors" }, { headers: { "x-clawspan-key": key } }];
        return Promise.all(
          tries.map((more) =>
            fetch(target, { ...request, ...more }).then(
              ({ type }) => type,
              () => "blocked",
            ),
          ),
        );
      },
      [`${hub.origin}/api/command`, halves["x-clawspan-key"]],
    );
    expect(outcomes).toEqual(["opaque", "blocked"]);
    expect(await status({ ...halves, "sec-fetch-site": "same-site" })).toBe(403);
    expect(await home.status("s")).toMatchObject({ connections: 0 });
    expect((await fetch(url)).headers.get("content-security-policy")).toMatch(
      /default-src 'none'.*frame-ancestors 'none'/,
    );

    const [browser] = await home.json("token", "list");
    await home.run("token", "revoke", browser.id);
    await page.shows("Sign in to the console");
    await page.goto((await home.json("console")).url);
    await page.button("Sign out").click();
    await page.shows("Sign in to the console");
    expect(await home.json("token", "list")).toEqual([]);
  });

  test("publicOrigin gives the links, and opens no endpoint that lacks a token", async ({ home, expect }) => {
    const hub = await home.configure({}, { publicOrigin: "https://hub.example/" }).serve({ args: ["--no-auth"] });
    const { url, code } = await home.json("console");
    expect(url).toBe(`https://hub.example/#code=${code}`);
    const status = (path, host) =>
      new Promise((resolve) =>
        get(hub.origin + path, { headers: { host } }, (reply) => resolve(reply.resume().statusCode)),
      );
    expect(
      await Promise.all([status("/", "hub.example"), status("/", "x.example"), status("/mcp", "hub.example")]),
    ).toEqual([200, 403, 403]);
    const headers = { "x-clawspan-code": code, origin: "https://hub.example" };
    expect((await fetch(`${hub.origin}/api/session`, { method: "POST", headers })).headers.get("set-cookie")).toMatch(
      /; Secure\b/,
    );
  });
});

describe.concurrent("the console", () => {
  test("a confined server's host is allowed on its card, and revoked", async ({ home, expect }) => {
    const { port } = home.keep(await httpServer((_request, response) => response.end("reached")));
    const args = [join(ROOT, "test/fixtures/confined-server.js"), home.mark];
    home.configure({ s: { command: process.execPath, args, sandbox: { network: [`127.0.0.1:${port}`] } } });
    const agent = await (await home.preload("test-hosts").serve()).connect();
    const [page, host] = [await inboxOnPhone(home), `api.test:${port}`];
    const get = () => agent.call("s__fetch", { url: `http://${host}/` }).then(textOf);
    expect(await get()).toContain("The owner has been asked");
    const item = itemWith(page, `Allow s to reach ${host}?`);
    await buttonOf(item, "Allow always").tap();
    await says(item, "Allowed always");
    expect(await get()).toBe("reached");
    expect(await item.textContent()).not.toContain("Waiting for the outcome");
    const grants = page.getByRole("region", { name: "Always allowed" }).getByRole("listitem");
    await buttonOf(grants.filter({ hasText: host }), "Revoke").tap();
    await expect.poll(get).toContain(`blocked its connection to ${host}`);
  });

  test("a card shows an installed server's version, and updates it", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish("notes", "1.0.0");
    await home.configure({ notes: { command: "npx", args: ["-y", "notes", home.mark] } }).serve();
    const notes = card(await signedIn(home, PHONE), "notes");
    await says(notes, "Version 1.0.0");
    registry.publish("notes", "2.0.0");
    await buttonOf(notes, "Update").click();
    await says(notes, 'Tools changed: "about".');
    await says(notes, "Version 2.0.0");
  });

  test("shows each server live, and connects, disconnects and signs in", async ({ home, expect }) => {
    const provider = home.keep(await mockProvider());
    const servers = { s: local(home), broken: { command: "no-such-program" }, locked: { url: provider.url } };
    const hub = await home.configure(servers).serve();
    const page = await signedIn(home);
    const reads = (name, text) => expect.poll(() => card(page, name).textContent()).toMatch(text);
    await reads("broken", /failed.*"no-such-program" was not found/);
    await reads("s", /idle.*stdio · 2025-11-25/);
    await card(page, "s").getByRole("button").press("Enter");
    await reads("s", process.platform === "linux" ? /connected.*Connections1Memory\d\d+ MB/ : /connected/);
    // The focus has outlived the card's change.
    await card(page, "s").locator("button:focus:not([aria-busy])").waitFor();
    await page.keyboard.press("Enter");
    await reads("s", /idle/);
    await until(() => home.running().length === 0);

    await card(page, "locked").getByRole("button", { name: "Sign in" }).click();
    const [popup] = await Promise.all([page.context().waitForEvent("page"), page.getByText(/^Open 127/).click()]);
    await popup.getByText("Signed in to locked").waitFor();
    expect(popup.url()).toContain(`${hub.origin}/oauth/callback?`);
    await reads("locked", /(idle|connected).*Tools\d/);
    await popup.reload();
    await popup.getByText("Signed in to locked").waitFor();

    home.configure({ added: local(home) });
    await expect.poll(() => page.getByRole("article").getByRole("heading").allTextContents()).toEqual(["added"]);
    await hub.close();
    await page.shows("The hub does not answer");
    expect(page.faults).toEqual([]);
  });

  test("makes a form from a schema, runs the call by keyboard, and records it", async ({ home, expect }) => {
    const properties = {
      zip: { type: "string" },
      count: { anyOf: [{ type: "integer", minimum: 1 }, { type: "null" }] },
      colour: { $ref: "#/$defs/colour" },
      loud: { type: "boolean" },
      extra: { type: "object" },
      unset: { type: "boolean" },
      size: { enum: ["s", "l"], oneOf: [{ const: "s", title: "Small" }, { const: "l" }] },
    };
    const inputSchema = { type: "object", properties, required: ["zip"], $defs: { colour: { enum: [7, "crimson"] } } };
    const tools = [{ name: "order", description: "Sends a parcel.", inputSchema }];
    await home.configure({ s: { ...local(home, { tools }), env: { B: "crimson" } } }).serve();
    const page = await signedIn(home);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", "Tab", "Enter");
    await page.shows("Sends a parcel.");
    await press("/", ..."parcel");
    await page.shows(/^1 tool$/);
    await press("ArrowDown", "Enter");
    await page.locator("h2:focus").waitFor();
    await press("Tab", ..."007", "Tab", "3", "Tab", "c", "Tab", "N", "Tab", "{", "Control+Enter");
    expect(await field(page, "extra").evaluate((input) => input.validationMessage)).toMatch(/not JSON/);
    expect(await field(page, "size").locator("option").allTextContents()).toEqual(["Not set", "Small", "l"]);
    await press("}", "Control+Enter");
    const result = page.getByRole("region", { name: "Result" }).locator("pre").first();
    const args = { zip: "007", count: 3, colour: "crimson", loud: false, extra: {} };
    expect(JSON.parse(await result.textContent()).args).toEqual(args);
    await page.button("Edit as JSON").click();
    expect(JSON.parse(await field(page, "Arguments").inputValue())).toEqual(args);

    await page.view("History");
    await page.getByRole("row", { name: /s order console .* ok/ }).waitFor();
    expect(
      await page
        .getByRole("img", { name: /each call took/ })
        .locator("circle")
        .count(),
    ).toBe(1);
    expect(await page.getByRole("main").textContent()).not.toMatch(/zip|Arguments and result/);
  });

  test("sends and shows every digit of a number", async ({ home, expect }) => {
    const { command, args } = local(home);
    await home.configure({ s: { command, args: [preload("numbers-preload"), ...args] } }).serve();
    const page = await signedIn(home);
    await choose(page, "s__mirror");
    await field(page, "maximum").fill("1234567890.123456789");
    await field(page, "all").fill("[1234567890123456789, 1.0]");
    const shown = (await run(page)).replace(/\s/g, "");
    expect(shown).toContain('{"maximum":1234567890.123456789,"all":[1234567890123456789,1.0]}');
  });

  test("asks a tried call's questions in place, and shows images", async ({ home, expect }) => {
    await home.configure({ t: { ...talkative(home), approval: { ask: "ask" } }, e: everything(home.mark) }).serve();
    const page = await signedIn(home);
    await choose(page, "t__ask");
    await page.button("Edit as JSON").click();
    await field(page, "Arguments").fill(JSON.stringify(asking(FORM)));
    await page.button("Run").click();
    await page.button("Allow once").click();
    await field(page, "name").fill("Ada");
    await page.button("Send").click();
    expect(JSON.parse(await resultOn(page))).toEqual([{ action: "accept", content: { name: "Ada", age: 7 } }]);
    await choose(page, "e__get-tiny-image");
    await run(page);
    await expect.poll(() => page.getByAltText("image.png").evaluate((image) => image.naturalWidth)).toBe(20);
    expect(page.faults).toEqual([]);
  });

  test("keeps a server's text as text and its secrets out, on a phone and in the dark", async ({ home, expect }) => {
    const secret = "a-secret-of-the-server";
    const inputSchema = { type: "object", properties: { [MARKUP]: { description: MARKUP, enum: [MARKUP] } } };
    const s = {
      ...local(home, { tools: [{ name: "odd", description: `${MARKUP} ${secret}`, inputSchema }] }),
      env: { API_KEY: secret },
    };
    const hub = await home.configure({ s }, { recordPayloads: true }).serve();
    const page = await signedIn(home, { ...PHONE, colorScheme: "dark" });
    const check = async () => {
      await page.shows(MARKUP);
      expect(await page.locator("#injected, img").count()).toBe(0);
      expect(await page.content()).not.toContain(secret);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(PHONE.viewport.width);
    };
    await choose(page, "s__odd");
    await page.button("Edit as JSON").click();
    await field(page, "Arguments").fill(JSON.stringify({ env: true }));
    expect(JSON.parse(await run(page)).env.API_KEY).toMatch(/^\[.+\]$/);
    await page.button("← All tools").click();
    await check();
    await (await hub.connect()).call("s__crash", { words: `${MARKUP} ${secret} ${"w".repeat(300)}` });
    for (const view of ["Servers", "Logs"]) {
      await page.view(view);
      await page.getByRole("heading", { name: view }).waitFor({ state: "attached" });
      await check();
    }
    await page.view("History");
    await page.getByText("Arguments and result").first().click();
    await page.shows('{"words":"<img');
    expect(await page.content()).not.toContain(secret);

    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    expect(await background()).toBe("rgb(17, 18, 20)");
    await page.emulateMedia({ colorScheme: "light" });
    expect(await background()).toBe("rgb(246, 245, 242)");
    expect(page.faults).toEqual([]);
  });
});

describe.concurrent("files in the console", () => {
  const uploadsOf = (home) => join(dirname(home.config), "uploads");
  const besideField = (page, name) => field(page, name).locator("..");

  async function pick(page, name, label, files) {
    const choosing = page.waitForEvent("filechooser");
    await buttonOf(besideField(page, name), label).click();
    await (await choosing).setFiles(files);
  }

  test("a chosen file reaches the tool in its form, from a phone, and is removed", async ({ home, expect }) => {
    const got = [];
    const keep = (args) => `got ${got.push({ ...args, atPath: args.path && readFileSync(args.path, "base64") })}`;
    const { url } = await remote(home, { tools: [{ ...SEND, run: keep }] });
    const leftover = dirname(save(join(uploadsOf(home), "old/a.png"), ""));
    utimesSync(leftover, 0, 0);
    await home.configure({ s: { url, approval: "always" } }).serve();
    const page = await signedIn(home, PHONE);
    await choose(page, "s__send");
    const [large, one, two] = [photo(1_200_000), photo(), photo()];
    const as = (name, buffer) => ({ name, buffer, mimeType: "" });
    await pick(page, "image", "Choose a file", as("holiday.png", large));
    await pick(page, "small", "Choose a file", as("é?as=text", one));
    await pick(page, "content", "From a file", as("notes.txt", Buffer.from("é😀\r\n")));
    await pick(page, "path", "Choose a file", as("holiday.png", two));
    await pick(page, "scans", "Add files", [as("1.png", one), as("2.png", two)]);
    await field(page, "mail").fill('{"parts": [{"raw": }]}');
    await field(page, "mail").evaluate((box) => box.setSelectionRange(19, 19));
    await pick(page, "mail", "Insert a file", as("3.png", one));
    await says(besideField(page, "image"), "holiday.png, 1.2 MB");
    expect(await besideField(page, "thing").getByRole("button").count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);

    await page.button("Run").tap();
    await page.shows('It gets the file "holiday.png", of 1.2 MB.');
    await page.button("Allow always").tap();
    expect(await resultOn(page)).toBe("got 1");
    const [{ image, ...rest }] = got;
    expect(image === large.toString("base64")).toBe(true);
    const [first, second] = [one, two].map((bytes) => bytes.toString("base64"));
    expect(rest).toEqual({
      small: `data:application/octet-stream;name=%C3%A9%3Fas%3Dtext;base64,${first}`,
      content: "é😀\r\n",
      path: expect.stringMatching(/\/holiday\.png$/),
      atPath: second,
      scans: [first, second],
      mail: { parts: [{ raw: first }] },
    });
    // Only the one stays whose path the server may yet open.
    await expect.poll(() => readdirSync(uploadsOf(home)).length).toBe(1);
    expect([rest.path, dirname(rest.path)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
    expect(existsSync(leftover)).toBe(false);

    await page.button("Edit as JSON").tap();
    await field(page, "Arguments").fill('{"thing": "clawspan-file:2.png?as=base64"}');
    expect([await run(page), got[1], page.faults]).toEqual(["got 2", { thing: second }, []]);
  });

  test("no file of the hub's machine can be named, and none over the limit is taken", async ({ home, expect }) => {
    const hub = await home.configure({ s: local(home, { tools: [SEND] }) }).serve();
    const page = await signedIn(home);
    await choose(page, "s__send");
    const secret = save(home.file("private.txt"), "private");
    await field(page, "content").fill(`clawspan-file:${secret}`);
    await page.button("Run").click();
    await page.shows(`only files that were chosen in it, so "${secret}" is refused`);
    truncateSync(save(home.file("huge.bin"), ""), LIMITS.fileBytes + 1);
    await pick(page, "image", "Choose a file", home.file("huge.bin"));
    await page.shows("and the limit is 90.0 MB");
    expect(await field(page, "image").inputValue()).toBe("");

    const [cookie] = await page.context().cookies();
    const key = await page.evaluate("localStorage['clawspan-key']");
    const headers = { cookie: `clawspan=${cookie.value}`, "x-clawspan-key": key };
    const post = async (path, body) =>
      (await fetch(`${hub.origin}/api/${path}`, { method: "POST", headers, body })).json();
    const call = (id) =>
      post("call", JSON.stringify({ name: "s__send", arguments: { path: "clawspan-file:a" }, files: [["a", id]] }));
    expect(JSON.stringify(await call("../../../private.txt"))).toContain("is refused");
    expect((await fetch(`${hub.origin}/api/upload`, { method: "POST", body: "x" })).status).toBe(401);

    const begin = (size) =>
      request(`${hub.origin}/api/upload`, { method: "POST", headers: { ...headers, "content-length": size } }).on(
        "error",
        () => {},
      );
    const [huge, broken] = [begin(LIMITS.fileBytes + 1), begin(1000)];
    for (const each of [huge, broken]) each.write("x");
    expect((await once(huge, "response"))[0].statusCode).toBe(413);
    await until(() => existsSync(uploadsOf(home)) && readdirSync(uploadsOf(home)).length === 1);
    for (const each of [huge, broken]) each.destroy();
    await until(() => readdirSync(uploadsOf(home)).length === 0);

    const { id } = await post("upload?name=../../config.json", "x");
    const { path } = JSON.parse((await call(id)).result.content[0].text).args;
    expect(dirname(path)).toBe(join(uploadsOf(home), id));
  });

  test("a result shows images, plays audio and offers downloads, and runs no script", async ({ home, expect }) => {
    const picture = readFileSync(new URL("../docs/console.png", import.meta.url));
    // One second of silence, at 8 kHz and 8 bits.
    const head = "52494646641f000057415645666d74201000000001000100401f0000401f00000100080064617461401f0000";
    const sound = Buffer.concat([Buffer.from(head, "hex"), Buffer.alloc(8000, 128)]);
    const script = "<script>localStorage.ran = 1</script>";
    const drawing = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="40"/>${script}</svg>`;
    const files = {
      "image.png": picture,
      "audio.wav": sound,
      "report.pdf": photo().subarray(8),
      "chart.svg": drawing,
      "page.html": script,
    };
    const content = [
      { type: "image", mimeType: "image/png", data: picture.toString("base64url") },
      { type: "audio", mimeType: "audio/wav", data: sound.toString("base64") },
      blob("job://report", "application/pdf", files["report.pdf"]),
      blob("job://chart.svg", "image/svg+xml", drawing),
      blob("job://page.html", "text/html", script),
    ];
    const { url } = await remote(home, { tools: [{ name: "make", run: () => ({ content }) }] });
    await home.configure({ s: { url } }).serve();
    const page = await signedIn(home, PHONE);
    await choose(page, "s__make");
    await run(page);
    const widths = () => page.locator(".result img").evaluateAll((all) => all.map((each) => each.naturalWidth));
    await expect.poll(widths).toEqual([picture.readUInt32BE(16), 40]);
    await expect.poll(() => page.locator("audio").evaluate((audio) => audio.duration)).toBe(1);
    for (const [name, bytes] of Object.entries(files)) {
      const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText(`Download ${name}`).tap()]);
      expect([saved.suggestedFilename(), readFileSync(await saved.path()).equals(Buffer.from(bytes))]).toEqual([
        name,
        true,
      ]);
    }
    // As "Open in new tab" does.
    for (const name of ["chart.svg", "page.html"]) {
      const [address, tab] = [
        await page.getByText(`Download ${name}`).getAttribute("href"),
        await page.context().newPage(),
      ];
      await expect(tab.goto(address)).rejects.toThrow(/Download is starting|ERR_ABORTED/);
    }
    expect(await page.evaluate(() => [localStorage.ran, document.documentElement.scrollWidth])).toEqual([
      undefined,
      PHONE.viewport.width,
    ]);
    expect(page.faults).toEqual([]);
  });
});
