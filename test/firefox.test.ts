import { firefox } from "./support/firefox.ts";
import { local, test } from "./support/test.ts";

test("in Firefox, the owner signs in, enters a key, runs a tool and answers an item", async ({ home, expect }) => {
  const s = { ...local(home), env: { API_KEY: `\${NOTES_KEY}` }, approval: { count: "ask" } };
  const hub = await home.configure({ s, broken: { command: "no-such-program" } }).serve();
  const page = await (await firefox(home)).newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const shows = (place, text) => expect.poll(() => page.$eval(place, (element) => element.textContent)).toContain(text);
  // A button takes no click just after it has appeared or moved.
  const press = (text) =>
    page.locator(`::-p-xpath(//button[not(@aria-disabled="true")][contains(., "${text}")])`).click();
  const view = (name) => page.locator(`nav a[href="#${name}"]`).click();
  await page.setViewport({ width: 360, height: 740 });
  await page.goto((await home.json("console")).url);
  await shows("article[aria-label=broken]", "was not found");

  await page.locator("article[aria-label=s] input[type=password]").fill("a-key-typed-in-firefox");
  await press("Save key");
  await shows("article[aria-label=s]", "idle");
  await page.reload();

  await view("tools");
  await press("echo");
  // A result has stored keys taken out, so this also shows that the hub has the key.
  await page.locator("form textarea").fill("hello a-key-typed-in-firefox");
  await press("Run");
  await shows("[aria-label=Result]", "hello [NOTES_KEY]");

  await view("inbox");
  const result = (await hub.connect()).text("s__count");
  await press("Allow once");
  await shows("article", "It ran: 1");
  await result;

  expect(await home.json("token", "list")).toMatchObject([{ name: expect.stringMatching(/^Firefox on /) }]);
  expect(faults).toEqual([]);
});
