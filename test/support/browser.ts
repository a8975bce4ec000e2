import { chromium as playwright } from "playwright-core";
import { afterAll, onTestFinished } from "vitest";
import { CHROMIUM_FLAGS, chromium } from "./chromium.ts";

/** One Chromium for the tests of a file. Resolves to the way to open a page, each in a profile of its own. */
export async function sharedBrowser() {
  const browser = await playwright.launch({ executablePath: chromium(), args: CHROMIUM_FLAGS });
  afterAll(() => browser.close());
  return async (url, options = {}) => {
    const context = await browser.newContext({ viewport: { width: 1180, height: 760 }, ...options });
    onTestFinished(() => context.close());
    const page = await context.newPage();
    /** Uncaught errors, and whatever the content security policy had to stop. */
    page.faults = [];
    page.on("pageerror", (error) => page.faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && page.faults.push(line.text()));
    page.button = (name) => page.getByRole("button", { name, exact: true });
    page.shows = (text) => page.getByText(text).first().waitFor();
    await page.goto(url);
    return page;
  };
}
