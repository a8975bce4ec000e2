import { chromium as playwright } from "playwright-core";
import { afterAll } from "vitest";
import { CHROMIUM_FLAGS, headlessChromium } from "./chromium.ts";

/** One Chromium for the tests of a file. Resolves to the way to open a page, each in a profile of its own. */
export async function sharedBrowser() {
  const browser = await playwright.launch({ executablePath: headlessChromium(), args: CHROMIUM_FLAGS });
  afterAll(() => browser.close());
  return async (home, url, options = {}) => {
    const context = home.keep(await browser.newContext({ viewport: { width: 1180, height: 760 }, ...options }));
    const page = await context.newPage();
    /** Uncaught errors, and whatever the content security policy had to stop. */
    page.faults = [];
    page.on("pageerror", (error) => page.faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && page.faults.push(line.text()));
    page.button = (name) => page.getByRole("button", { name, exact: true });
    page.shows = (text) => page.getByText(text).first().waitFor();
    page.view = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
    await page.goto(url);
    return page;
  };
}
