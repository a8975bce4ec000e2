// Servers are found, added, given keys, changed and removed in the console, on a phone.
import { existsSync, readFileSync } from "node:fs";
import { describe } from "vitest";
import { parsed } from "./support/configs.ts";
import {
  buttonOf,
  card,
  choose,
  consoleBrowser,
  field,
  itemWith,
  MARKUP,
  PHONE,
  run,
  says,
} from "./support/console.ts";
import { mcpRegistry, remoteAt, secretInput, serverJson } from "./support/mcp-registry.ts";
import { local, remote, test } from "./support/test.ts";

const { open, signedIn } = await consoleBrowser();
const KEY = "a-key-that-was-typed-on-a-phone";

/** No test may reach the official registry, so each has one of its own. */
async function serve(home, entries, servers = []) {
  const registry = home.keep(await mcpRegistry({ servers }));
  return { registry, hub: await home.configure(entries, { registry: registry.url }).serve() };
}

const link = (place, name) => place.getByRole("link", { name, exact: true });
const entries = (home) => parsed(home.config).servers;

describe.concurrent("servers, from a phone", () => {
  test("one is found, added with a key, used, changed and removed", async ({ home, expect }) => {
    const server = await remote(home);
    const headers = [secretInput("X-Api-Key"), { name: "X-Team", description: "Your team", isRequired: true }];
    const listed = serverJson("com.example/parcels", `Tracks parcels. ${MARKUP}`, remoteAt(server.url, { headers }));
    const { hub } = await serve(home, {}, [listed, serverJson("com.example/weather", "Tells the weather.")]);
    const page = await signedIn(home, PHONE);
    await link(page, "Add a server").tap();
    await page.getByRole("searchbox").fill("track a parcel");
    await page.keyboard.press("Enter");
    const found = page.getByRole("region", { name: "com.example/parcels" });
    await says(found, MARKUP);
    await says(found, /By example.com · remote.*needs the key X-Api-Key/);
    await field(page, "headers.X-Team").fill("blue");
    await buttonOf(found, "Add").tap();

    const proposal = itemWith(page, `It reaches: ${server.url}`);
    const masked = proposal.getByLabel(/^Key /);
    expect(await masked.getAttribute("type")).toBe("password");
    await masked.fill(KEY);
    await buttonOf(proposal, "Save key").tap();
    await says(proposal, /^Stored /);
    expect(await proposal.innerText()).not.toMatch(/not set yet|clawspan secret/);
    expect([entries(home), server.requests.length, await masked.inputValue()]).toEqual([{}, 0, ""]);
    await buttonOf(proposal, "Add it").tap();
    await says(proposal, "parcels was added.");

    await choose(page, "parcels__echo");
    await field(page, "text").fill("hello");
    expect(await run(page)).toBe("hello");
    expect(server.requests.at(-1).headers).toMatchObject({ "x-api-key": KEY, "x-team": "blue" });

    await page.view("Servers");
    await link(card(page, "parcels"), "Options").tap();
    await field(page, "Agents").fill("work, home");
    await field(page, "Ask before a call").selectOption("Always");
    await field(page, "Other options").fill("sharing=evryone");
    await page.button("Save").tap();
    await page.shows("Nothing was changed.");
    expect(entries(home).parcels).not.toHaveProperty("agents");
    await field(page, "Other options").fill("sharing=shared headers.X-Team=“dark blue”");
    await page.button("Save").tap();
    await says(card(page, "parcels"), "sharing=shared");
    const changed = {
      agents: ["work", "home"],
      approval: "always",
      sharing: "shared",
      headers: { "X-Team": "dark blue" },
    };
    expect(entries(home).parcels).toMatchObject(changed);
    await field(page, "Agents").fill("");
    await page.button("Save").tap();
    await page.shows("Changed agents of parcels.");
    expect(entries(home).parcels).not.toHaveProperty("agents");
    await page.button("Disable").tap();
    await page.button("Enable").tap();
    await page.button("Disable").waitFor();

    await page.button("Remove").tap();
    await page.button("Keep it").tap();
    await page.button("Remove").dblclick();
    expect(Object.keys(entries(home))).toEqual(["parcels"]);
    await page.button("Yes, remove it").tap();
    await page.shows("Removed parcels");
    expect([entries(home), await page.locator("#injected").count(), page.faults]).toEqual([{}, 0, []]);
    expect([await page.content(), readFileSync(home.config, "utf8"), hub.stderr].join()).not.toContain(KEY);
  });

  test("a typed command line runs only after the yes, and the hub's own options are set", async ({ home, expect }) => {
    await serve(home, {});
    const page = await signedIn(home, PHONE);
    const { command, args } = local(home, { starts: home.file("starts") });
    await link(page, "Add a server").tap();
    await field(page, "Server").fill(JSON.stringify({ mcpServers: { mine: { command, args } } }));
    await field(page, "Options").fill("env.MODE=quiet");
    await page.button("Add").tap();
    await page.button("Do not add it").tap();
    await page.shows("✕ Not added");
    await field(page, "Server").fill(`mine -- ${command} ${args.map((arg) => `'${arg}'`).join(" ")}`);
    await page.button("Add").tap();
    await page.button("Add it").waitFor();
    await page.view("Inbox");
    await page.shows('env.MODE: "quiet"');
    expect(existsSync(home.file("starts"))).toBe(false);
    await page.button("Add it").tap();
    await page.shows("mine was added.");
    expect(entries(home).mine).toMatchObject({ args, env: { MODE: "quiet" } });

    await page.view("Servers");
    await link(page, "Options of the hub").tap();
    await field(page, "Options of the hub").fill("recordPayloads=true");
    await page.keyboard.press("Enter");
    await page.shows("Changed recordPayloads.");
    expect([parsed(home.config).recordPayloads, page.faults]).toEqual([true, []]);
  });

  test("a key is entered from a link or a server's card, listed and removed, and never shown", async ({
    home,
    expect,
  }) => {
    const s = {
      ...local(home),
      env: { A: "${FIRST}", B: "${SECOND}", PIN: "written-in-clear" },
      apikey: "misspelt-one",
    };
    const { apikey: _, ...sound } = s;
    await serve(home, { s: sound, odd: s });
    const page = await open(home, `${(await home.json("console")).url}&secret=FIRST`, PHONE);
    await field(page, "Key FIRST").and(page.locator(":focus")).waitFor();
    await page.keyboard.type(KEY);
    await page.keyboard.press("Enter");
    await page.shows("Stored FIRST, for odd, s.");
    expect(new URL(page.url()).hash).toBe("#keys/FIRST");

    await page.view("Servers");
    await says(card(page, "s"), "SECOND is not set; store SECOND under Keys");
    const second = card(page, "s").getByLabel(/^Key /);
    await second.evaluate((input) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text", "first line\nsecond line\n");
      input.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    });
    await buttonOf(card(page, "s"), "Save key").tap();
    await says(card(page, "s"), "idle");
    // Results have stored values taken out, so each is told by its name.
    const { env } = JSON.parse((await home.json("call", "s__inspect", "env=true")).content[0].text);
    expect([env.A, env.B]).toEqual(["[FIRST]", "[SECOND]"]);
    expect((await home.run("call", "s__echo", "text=first line\nsecond line")).stdout.trim()).toBe("[SECOND]");
    await link(card(page, "odd"), "Options").tap();
    await page.shows("env.A=${FIRST}");
    expect(await page.content()).not.toMatch(/written-in-clear|misspelt-one/);

    await page.view("Keys");
    await field(page, "Name of a new key").fill(KEY);
    await page.button("Next").tap();
    await page.shows("Use capitals");
    await field(page, "Name of a new key").fill("THIRD");
    await page.button("Next").tap();
    await field(page, "Key THIRD").waitFor();
    const rows = page.getByRole("listitem");
    await buttonOf(rows.filter({ hasText: "FIRST" }), "Remove").tap();
    await page.button("Yes, remove it").tap();
    await page.shows(/Removed FIRST.*turns off/);
    await expect.poll(() => rows.getByRole("link").allTextContents()).toEqual(["SECOND"]);
    expect([(await page.content()).includes(KEY), page.faults]).toEqual([false, []]);
  });
});
