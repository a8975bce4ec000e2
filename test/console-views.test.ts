// The console's page keeps what was typed, shows all of a result, and stays true to the hub.
import { readFileSync } from "node:fs";
import { describe } from "vitest";
import { freePort, save } from "./support/basics.ts";
import { buttonOf, card, choose, consoleBrowser, field, PHONE, resultOn, run, says } from "./support/console.ts";
import { blob } from "./support/files.ts";
import { mockProvider } from "./support/providers.ts";
import { local, remote, test } from "./support/test.ts";

const { signedIn } = await consoleBrowser();

const takes = (properties) => ({ type: "object", properties });
const TEXT = { type: "string" };

/** A page on the tool `write` of a server in this process, and the arguments of each call. */
async function onWrite(home, properties) {
  const calls = [];
  const write = { name: "write", inputSchema: takes(properties), run: (args) => `call ${calls.push(args)}` };
  await home.configure({ s: { url: (await remote(home, { tools: [write] })).url } }).serve();
  const page = await signedIn(home, PHONE);
  // The second half of a double tap on the tool's name may land on its button.
  await page.evaluate(() => {
    new MutationObserver((_, observer) => {
      const run = document.querySelector(".detail button.primary");
      run?.dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
      if (run) observer.disconnect();
    }).observe(document.body, { childList: true, subtree: true });
  });
  await choose(page, "s__write");
  return { page, calls };
}

/** Whether nothing covers the start of an element, such as the bar of views, and that is on the screen. */
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { left, top } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 8, top + 8));
  });

describe.concurrent("a tool's form", () => {
  test("Enter makes a new line, a doubled press one call, and the result comes into view", async ({ home, expect }) => {
    const many = Array.from({ length: 12 }, (_, at) => [`more${at}`, TEXT]);
    const { page, calls } = await onWrite(home, {
      content: TEXT,
      size: { type: "number" },
      ...Object.fromEntries(many),
    });
    await field(page, "content").pressSequentially("one\ntwo");
    await page.keyboard.press("Control+Enter");
    expect(await resultOn(page)).toBe("call 1");
    expect(calls).toEqual([{ content: "one\ntwo" }]);
    expect(await isInView(page.locator(".result pre").first())).toBe(true);

    // The second click comes once the first has its result, however busy the machine is.
    await page.button("Run").click({ trial: true });
    await page.button("Run").evaluate(async (button) => {
      const click = (detail) => button.dispatchEvent(new MouseEvent("click", { bubbles: true, detail }));
      const { setTimeout: real } = globalThis;
      const timers = [];
      globalThis.setTimeout = (work, ms, ...rest) => (ms === 500 ? timers.push(work) : real(work, ms, ...rest));
      click(1);
      do await new Promise(requestAnimationFrame);
      while (button.ariaBusy);
      click(2);
      globalThis.setTimeout = real;
      for (const work of timers) work();
    });
    await page.button("Run").dblclick();
    await page.shows("call 3");

    await field(page, "size").fill("1,5");
    await page.button("Run").tap();
    await page.shows("Enter a number.");
    expect(await isInView(field(page, "size"))).toBe(true);
    await field(page, "size").fill("1.5");
    // A key that is held repeats.
    await page.keyboard.down("Enter");
    await page.shows("call 4");
    await page.keyboard.down("Enter");
    await page.keyboard.up("Enter");
    await field(page, "content").fill("last");
    await page.button("Run").tap();
    await expect.poll(() => calls.at(-1).content).toBe("last");
    expect([calls.map(({ size }) => size), page.faults]).toEqual([[undefined, undefined, undefined, 1.5, 1.5], []]);
  });

  test("a call goes on while another view is open, runs once, and keeps its failure", async ({ home, expect }) => {
    const { page } = await onWrite(home, {});
    const held = [];
    await page.route("**/api/call", (route) => void held.push(route));
    await page.button("Run").tap();
    await expect.poll(() => held.length).toBe(1);
    await page.view("Servers");
    await card(page, "s").waitFor();
    await page.goBack();
    await page.button("Run").press("Enter");
    expect(await page.button("Run").getAttribute("aria-busy")).toBe("true");
    await page.view("Servers");
    await card(page, "s").waitFor();
    await Promise.all([page.waitForResponse("**/api/call"), held[0].continue({ postData: '{"name":1}' })]);
    await page.goBack();
    await page.getByRole("alert").getByText("expected string").waitFor();
    expect([held.length, await page.button("Run").getAttribute("aria-busy")]).toEqual([1, null]);

    // The hub stops, or a proxy gives up on it.
    for (const cut of [(route) => route.abort(), (route) => route.fulfill({ status: 504, body: "Time-out" })]) {
      held.length = 0;
      await page.button("Run").press("Enter");
      await expect.poll(() => held.length).toBe(1);
      await page.getByRole("alert").getByText(/./).waitFor({ state: "hidden" });
      await cut(held[0]);
      await page.shows("it is not known whether this was carried out");
    }
  });

  test("keeps what was typed through JSON and other views, a typo too", async ({ home, expect }) => {
    const properties = {
      content: TEXT,
      size: { type: "number" },
      extra: { type: "object" },
      loud: { type: "boolean" },
    };
    const { page, calls } = await onWrite(home, properties);
    const typed = { content: "one\ntwo", size: "1,5", extra: '{"a": ' };
    for (const [name, text] of Object.entries(typed)) await field(page, name).fill(text);
    await field(page, "loud").selectOption("No");
    const shown = () => Promise.all(Object.keys(properties).map((name) => field(page, name).inputValue()));
    await page.button("Edit as JSON").click();
    const text = await field(page, "Arguments").inputValue();
    expect(text).toBe('{\n  "content": "one\\ntwo",\n  "size": 1,5,\n  "extra": {"a": ,\n  "loud": false\n}');
    await page.button("Use the form").click();
    await page.view("History");
    await page.shows("No calls yet");
    await page.goBack();
    expect(await shown()).toEqual([...Object.values(typed), "false"]);

    await page.button("Edit as JSON").click();
    await field(page, "Arguments").fill('{"size": 2');
    await page.button("Use the form").click();
    await page.shows("This is not JSON.");
    const edited = { content: "", size: "big", loud: true, unlisted: [1] };
    await field(page, "Arguments").fill(JSON.stringify(edited));
    await page.button("Use the form").click();
    expect(await shown()).toEqual(['""', '"big"', "", "true"]);
    await run(page);
    expect(calls).toEqual([edited]);
    await page.view("Inbox");
    await page.goBack();
    expect([await resultOn(page), page.faults]).toEqual(["call 1", []]);
  });

  test("follows a changed schema at once, and a result shows all that it has", async ({ home, expect }) => {
    const withFields = (properties) => ({
      s: local(home, { tools: [{ name: "order", inputSchema: takes(properties) }] }),
    });
    home.configure({ ...withFields({ zip: TEXT, old: TEXT }), t: local(home) });
    await home.serve();
    const page = await signedIn(home);
    await choose(page, "s__order");
    await field(page, "zip").fill("007");
    home.configure({ ...withFields({ zip: TEXT, fresh: TEXT }), t: local(home) });
    await field(page, "fresh").waitFor({ timeout: 20_000 });
    expect([await field(page, "zip").inputValue(), await field(page, "old").count()]).toEqual(["007", 0]);

    await choose(page, "t__reply");
    await page.button("Edit as JSON").click();
    const reply = async (args) => {
      await field(page, "Arguments").fill(JSON.stringify(args));
      await run(page);
      return page.locator(".result > pre").allTextContents();
    };
    const error = { code: -32050, message: "/tmp/a is locked", data: { holder: "backup" } };
    expect(await reply({ error })).toEqual(["/tmp/a is locked (code -32050)", '{\n  "holder": "backup"\n}']);
    const picture = readFileSync(new URL("../docs/console.png", import.meta.url));
    const texts = ['{"id":9007199254740993,"tags":["a"]}', '{"a":1,"a":2}', "[1] is a note"];
    const content = [...texts.map((text) => ({ type: "text", text })), blob("job://shot", "image/png", picture)];
    expect(await reply({ result: { content } })).toEqual([
      '{\n  "id": 9007199254740993,\n  "tags": [\n    "a"\n  ]\n}',
      ...texts.slice(1),
    ]);
    await expect
      .poll(() => page.locator(".result img").evaluate((image) => image.naturalWidth))
      .toBe(picture.readUInt32BE(16));
    expect(page.faults).toEqual([]);
  });
});

describe.concurrent("the console and the hub", () => {
  test("a card's error is as written, and goes when the server is mended or is back", async ({ home, expect }) => {
    const port = await freePort();
    const server = await remote(home, { port });
    const script = save(home.file("broken.sh"), String.raw`printf '\033[32mINFO\033[0m no database\n' >&2; exit 3`);
    const others = { far: { url: server.url }, wrong: {} };
    await home.configure({ broken: { command: "sh", args: [script] }, ...others }).serve();
    const page = await signedIn(home, PHONE);
    const [broken, far] = [card(page, "broken"), card(page, "far")];
    // Unlike `textContent`, this has what a style makes of it.
    expect((await card(page, "wrong").locator(".note").innerText()).startsWith(home.config)).toBe(true);
    await says(broken, "failed");
    await Promise.all([page.waitForResponse("**/api/command"), buttonOf(broken, "Connect").tap()]);
    await broken.getByRole("link", { name: "Log" }).tap();
    await page.getByText("stderr: INFO no database", { exact: true }).first().waitFor();
    await page.goBack();
    await Promise.all([page.waitForResponse("**/api/command"), buttonOf(broken, "Connect").tap()]);
    await says(broken, "INFO no database");
    home.configure({ broken: local(home), ...others });
    await says(broken, "idle");
    expect(await broken.innerText()).not.toMatch(/database|exited/);

    await buttonOf(far, "Connect").dblclick();
    await buttonOf(far, "Disconnect").waitFor();
    await server.close();
    await says(far, "cannot be reached");
    await buttonOf(far, "Connect").waitFor();
    await remote(home, { port });
    await buttonOf(far, "Connect").tap();
    await says(far, /^connected$/);
    expect([await far.locator(".note, .problem").allInnerTexts(), page.faults]).toEqual([[""], []]);
  });

  test("History finds a server's calls behind 500 others, and every view fits a phone", async ({ home, expect }) => {
    const long = "a-server-with-quite-a-long-name-of-its-own";
    const { url } = await remote(home);
    const hub = await home.configure({ [long]: { url, approval: { count: "ask" } }, busy: { url } }).serve();
    const { token, id } = await home.json(
      "token",
      "create",
      "--tools",
      "*",
      "--name",
      "the-nightly-report-of-the-team",
    );
    const [page, agent] = await Promise.all([signedIn(home, PHONE), hub.connect({ token })]);
    await agent.text(`${long}__echo`, { text: "first" });
    for (let round = 0; round < 10; round++)
      await Promise.all(Array.from({ length: 50 }, () => agent.text("busy__count")));
    void agent.text(`${long}__count`).catch(String);
    await page.view("History");
    await page.getByLabel("Server").selectOption(long);
    const cells = page.getByRole("row").filter({ hasText: "echo" }).getByRole("cell");
    await cells.first().waitFor();
    expect(await cells.allInnerTexts()).toEqual([
      expect.stringMatching(/\d\d:\d\d:\d\d/),
      `${long} echo`,
      `token ${id}`,
      expect.stringMatching(/s$/),
      "ok",
    ]);

    const views = {
      [`history/${long}`]: id,
      servers: "Connections",
      "servers/add": "Or add any server",
      [`servers/options/${long}`]: "Other options",
      tools: "Says it back.",
      "tools/busy/busy__inspect": "Edit as JSON",
      inbox: "Allow always",
      work: "Waits for an answer",
      "keys/A_KEY_WITH_QUITE_A_LONG_NAME_OF_ITS_OWN_TOO": "No key is stored",
      [`logs/${long}`]: "Filter lines",
    };
    const outside = () =>
      [...document.querySelectorAll("body *")]
        .filter(
          (element) =>
            !element.closest(".unseen") && element.getBoundingClientRect().right > document.body.clientWidth + 0.5,
        )
        .map((element) => element.outerHTML.slice(0, 80));
    for (const [view, text] of Object.entries(views)) {
      await page.goto(`${hub.origin}/#${view}`);
      await page.getByText(text).or(page.getByPlaceholder(text)).first().waitFor();
      for (const width of [320, 360]) {
        await page.setViewportSize({ width, height: 740 });
        expect([view, await page.evaluate("document.body.clientWidth"), await page.evaluate(outside)]).toEqual([
          view,
          width,
          [],
        ]);
      }
    }
    // The narrowest widths at which the views are in the top bar, without and with their icons.
    for (const width of [761, 1021]) {
      await page.setViewportSize({ width, height: 740 });
      const { x, width: size } = await page.getByRole("link", { name: "Logs" }).boundingBox();
      expect(x + size).toBeLessThanOrEqual((await page.button("Sign out").boundingBox()).x);
    }
    expect(page.faults).toEqual([]);
  });

  test("a paused hub gets a warning, until it goes on", async ({ home, expect }) => {
    const hub = await home.configure({}).serve();
    const page = await signedIn(home, PHONE);
    const warning = page.getByText("The hub does not answer.");
    hub.child.kill("SIGSTOP");
    await warning.waitFor({ timeout: 20_000 }).finally(() => hub.child.kill("SIGCONT"));
    await warning.waitFor({ state: "detached" });
    expect(page.faults).toEqual([]);
  });

  test("a sign-in tells of refused consent, outlasts a reload, and leads back", async ({ home, expect }) => {
    const provider = home.keep(await mockProvider());
    const hub = await home.configure({ locked: { url: provider.url } }).serve();
    const page = await signedIn(home, PHONE);
    const [locked, link] = [card(page, "locked"), page.getByRole("link", { name: /^Open 127/ })];
    await buttonOf(locked, "Sign in").tap();
    const state = new URL(await link.getAttribute("href")).searchParams.get("state");
    await fetch(`${hub.origin}/oauth/callback?error=access_denied&state=${state}`);
    await says(locked, "access_denied");
    await link.waitFor({ state: "detached" });

    await buttonOf(locked, "Sign in").tap();
    await page.goto(await link.getAttribute("href"));
    await page.reload();
    await page.shows("Signed in to locked");
    await page.getByRole("link", { name: "Back to the console" }).tap();
    await says(locked, /^(idle|connected)$/);
    expect(await locked.innerText()).not.toContain("access_denied");

    // A second link takes the place of the first.
    await Promise.all([page.waitForResponse("**/api/session"), page.goto((await home.json("console")).url)]);
    await page.button("Sign out").tap();
    await page.shows("Sign in to the console");
    expect([await home.json("token", "list"), page.faults]).toEqual([[], []]);
  });
});
