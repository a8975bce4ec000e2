// Ways to drive the console's page.
import { sharedBrowser } from "./browser.ts";

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
export const MARKUP = '<img src=x onerror="document.title=1"><b id="injected">bold</b>';

export const card = (page, name) => page.getByRole("article", { name, exact: true });
export const field = (page, name) => page.getByLabel(name, { exact: true });
export const itemWith = (page, text) => page.getByRole("article").filter({ hasText: text });
export const buttonOf = (item, name) => item.getByRole("button", { name, exact: true });
export const says = (item, text) => item.getByText(text).first().waitFor();

export async function choose(page, tool) {
  await page.view("Tools");
  await page.getByRole("button", { name: new RegExp(`^${tool.replace("__", "__ ?")}\\b`) }).click();
}

export const resultOn = (page) => page.getByRole("region", { name: "Result" }).locator("pre").first().textContent();

export async function run(page) {
  await page.button("Run").click();
  return resultOn(page);
}

/** As `sharedBrowser`, with the way to open a page that is signed in to a home's hub. */
export async function consoleBrowser() {
  const open = await sharedBrowser();
  const signedIn = async (home, options) => {
    const page = await open(home, (await home.json("console")).url, options);
    await page.button("Sign out").waitFor();
    return page;
  };
  return { open, signedIn };
}
