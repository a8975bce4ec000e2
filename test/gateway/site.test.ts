import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { beforeAll, expect } from "vitest";
import { fixture, save } from "../support/basics.ts";
import { sharedBrowser } from "../support/browser.ts";
import { test } from "../support/test.ts";
import { sharedGateway } from "./shared.ts";

const open = await sharedBrowser();
const gateway = await sharedGateway({ tools: { deny: ["notes__crash"] } }, (gateway) => {
  save(gateway.ownFile, { servers: { notes: { ...fixture(), approval: { count: "ask" } } } });
  gateway.edit((config) => {
    config.gateway.controlUi.enabled = true;
  });
});
beforeAll(() => gateway.hasEntries("notes"));

const origin = `http://127.0.0.1:${gateway.port}`;
const json = async (...args) => JSON.parse((await gateway.clawspan("--json", ...args)).stdout);

async function connect(home, path, token) {
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return home.client(new StreamableHTTPClientTransport(new URL(`${origin}/clawspan${path}`), { requestInit }));
}

test("the gateway's port takes scoped tokens alone, and the owner approves their calls with a code from chat", async ({
  home,
}) => {
  const { token, id } = await json("token", "create", "--tools", "notes__c*,notes__echo");
  const client = await connect(home, "/mcp", token);
  await expect.poll(() => client.names()).toEqual(["notes__count", "notes__echo"]);
  expect(await (await connect(home, "/mcp/notes", token)).text("echo", { text: "hi" })).toBe("hi");
  await expect(connect(home, "/mcp", gateway.token)).rejects.toThrow(/unknown|401|nauthorized/);
  await expect(connect(home, "/facade/notes", token)).rejects.toThrow(/token|401|nauthorized/);

  const [link] = /http\S+/.exec(await client.text("notes__count"));
  expect(link).toContain(`${origin}/clawspan/question?id=`);
  const page = await open(home, link);
  const codeFromChat = async () => /#code=([\w-]+)/.exec(await gateway.say("/mcp console", "owner"))[1];
  // The model is not sent a command's reply, but can look it up. Then the code is void.
  const seen = await codeFromChat();
  const { request, results } = await gateway.turn("owner", ["sessions_history", { sessionKey: "agent:main:owner" }]);
  expect([JSON.stringify(request).includes(seen), results[0].includes(seen)]).toEqual([false, true]);
  await page.getByLabel("Code").fill(seen);
  await page.button("Sign in").click();
  await page.shows("This code is wrong");
  const code = await codeFromChat();
  await page.getByLabel("Code").fill(code);
  await page.button("Sign in").click();
  await page.button("Allow once").click();
  await page.shows("Answered");
  expect(await client.text("notes__count")).toBe("1");
  await page.goto(`${origin}/clawspan`);
  await page.getByRole("article", { name: "notes" }).waitFor();
  expect(page.faults).toEqual([]);

  await json("token", "revoke", id);
  await expect.poll(() => client.names().catch(() => "refused")).toBe("refused");
});

test("the Control UI has a tab that shows the console, and acts only after a code", async ({ home }) => {
  expect((await fetch(`${origin}/clawspan-tab`)).status).toBe(401);
  const page = await open(home, `${origin}/plugin?plugin=clawspan&id=console#token=${gateway.token}`, {
    colorScheme: "dark",
  });
  const tab = page.frameLocator("iframe.plugin-tab-embed__frame");
  await tab.getByRole("article", { name: "notes" }).waitFor({ timeout: 90_000 });
  const headers = { "x-clawspan-key": await tab.locator("body").getAttribute("data-key") };
  const request = { method: "POST", headers, body: '{"name":"connect","args":["notes"]}' };
  expect((await fetch(`${origin}/clawspan/api/command`, request)).status).toBe(403);
  expect(await tab.getByRole("article").getByRole("button").count()).toBe(0);

  await tab.getByText("This tab is read-only").click();
  await tab.getByLabel("Code").fill((await json("console")).code);
  await tab.getByLabel("Code").press("Enter");
  await tab.getByRole("navigation").getByRole("link", { name: "Tools" }).click();
  await tab.getByRole("button", { name: /echo/ }).click();
  await tab.getByLabel("text", { exact: true }).fill("from the tab");
  await tab.getByRole("button", { name: "Run" }).click();
  expect(await tab.getByRole("region", { name: "Result" }).locator("pre").first().textContent()).toBe("from the tab");
  const choosing = page.waitForEvent("filechooser");
  await tab.getByRole("button", { name: "From a file" }).click();
  await (await choosing).setFiles(save(home.file("a.txt"), "from a chosen file"));
  await tab.getByRole("button", { name: "Run" }).click();
  await tab.getByText("from a chosen file", { exact: true }).waitFor();
  expect(await tab.locator("html").evaluate(({ style }) => style.colorScheme)).toBe("dark");
  expect(page.faults).toEqual([]);
}, 180_000);

test("links follow gateway.publicOrigin", async () => {
  gateway.edit((config) => {
    config.gateway.publicOrigin = "https://claw.example";
  });
  await expect.poll(async () => (await json("console")).url).toMatch(/^https:\/\/claw\.example\/clawspan\/#code=/);
});

test("an entry that points at the plugin's own endpoint is off, and says why", async () => {
  save(gateway.ownFile, { servers: { itself: { url: `http://localhost:${gateway.port}/clawspan/mcp` } } });
  expect(await json("servers")).toMatchObject([{ state: "invalid", error: expect.stringMatching(/would loop/) }]);
});
