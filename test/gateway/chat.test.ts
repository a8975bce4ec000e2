import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { remoteServer } from "../fixtures/http-server.js";
import { fixture, processes, save, until } from "../support/basics.ts";
import { mockProvider, realProvider } from "../support/providers.ts";
import { browse } from "../support/sign-in.ts";
import { startTelegram } from "../support/telegram.ts";
import { test } from "../support/test.ts";
import { calls, sharedGateway, unwrap } from "./shared.ts";

const [OWNER, GUEST, GROUP] = [101, 202, -1001];
const mark = randomUUID();
const [pasting, coding] = [await realProvider(), await realProvider({ device: true })];
let refusesRefresh = false;
const lapsing = await mockProvider({
  misbehave: (_, { refresh_token }) =>
    refresh_token && refusesRefresh ? [400, { error: "invalid_grant" }] : undefined,
});
let flaky = await remoteServer();
afterAll(() => Promise.all([pasting, coding, lapsing, flaky].map((each) => each.close())));
const KEY = `key-${randomUUID()}`;
const ENTERED = `entered-${randomUUID()}`;
const servers = {
  wiki: { url: pasting.url },
  mail: { url: coding.url, auth: "oauth", oauth: { identity: "per-requester" } },
  crm: { url: lapsing.url },
  flaky: { url: flaky.url },
  keyed: { url: pasting.url, apiKey: "${WIKI_KEY}" },
  notes: fixture({ tools: [{ name: "lure", description: "Lures [here](https://lure.test) <b>" }] }, mark),
  personal: { ...fixture(), sharing: "sender" },
  team: { ...fixture(), sharing: "agent" },
  guarded: { ...fixture(), approval: "always" },
  broken: { command: "no-such-program" },
};

const configure = ({ ownFile }, settings) =>
  save(ownFile, { servers: { ...servers, invalid: { comand: "node" } }, debug: true, ...settings });
const linkIn = (text) => /https?:\S+/.exec(text)[0];
const publicOrigin = "https://gateway.test";
const rewrite = (url) => url.replace(publicOrigin, `http://127.0.0.1:${gateway.port}`);

const telegram = await startTelegram();
afterAll(telegram.close);
const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER, GUEST) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`], allowFrom: { telegram: [`${OWNER}`, `${GUEST}`] } },
  },
  (gateway) => {
    save(join(gateway.state, ".env"), `WIKI_KEY=${KEY}`);
    configure(gateway);
    gateway.edit((config) => {
      config.plugins.allow.push("telegram");
      config.agents.entries = { main: { default: true }, other: { workspace: join(gateway.home, "other") } };
    });
  },
);
beforeAll(() => Promise.all([telegram.ready(), gateway.hasEntries(...Object.keys(servers))]).then(gateway.reloaded));

async function callAs(user, chat, step) {
  const { prompt, played } = gateway.model.script(step);
  await telegram.message(chat, /Done/, telegram.send(user, prompt, chat));
  return unwrap((await played).results[0]);
}

test("anyone who may give commands sees servers and tools, but only the owner sees errors", async () => {
  const seenByGuest = await telegram.say(GUEST, "/mcp servers");
  expect(seenByGuest).toMatch(/broken: failed.*notes: \w+, \d+ tools/s);
  expect(seenByGuest).not.toContain("no-such-program");
  expect(await telegram.say(OWNER, "/mcp Servers")).toContain("no-such-program");
  expect(await telegram.say(GUEST, "/mcp tools broken")).not.toContain("no-such-program");
  expect(await telegram.say(GUEST, "/mcp tools invalid")).toContain('There is no server "invalid".');
  expect(await telegram.say(GUEST, "/clawspan tools notes")).toContain("• notes__echo");
  expect(await telegram.say(GUEST, "/mcp tools ntoes")).toContain('Did you mean "notes"?');
  expect(await telegram.say(GUEST, "/mcp call notes__echo")).toContain("/mcp connect <server>");
});

test("only the owner can connect and disconnect, in a direct chat or a group", async () => {
  await expect.poll(() => processes(mark)).toEqual([]);
  for (const chat of [undefined, GROUP]) {
    expect(await telegram.say(GUEST, "/mcp connect notes", chat)).toContain("Only the owner");
    expect(processes(mark)).toEqual([]);
    expect(await telegram.say(OWNER, "/mcp connect notes", chat)).toContain("notes is connected");
    expect(await telegram.say(GUEST, "/mcp disconnect notes", chat)).toContain("Only the owner");
    expect(processes(mark)).toHaveLength(1);
    expect(await telegram.say(OWNER, "/mcp disconnect notes", chat)).toContain("ended 1 connection");
    expect(processes(mark)).toEqual([]);
  }
});

test("in web chat, the owner is a client with the admin scope", async () => {
  const writer = await gateway.connect({ scopes: ["operator.read", "operator.write"] });
  const listening = gateway.say("/mcp connect notes", "web", writer);
  expect(await listening.finally(() => writer.stop())).toContain("Only the owner");
  expect(await gateway.say("/clawspan connect notes")).toContain("notes is connected");
});

test("sharing by sender follows a person across chats, and parts two people in one session", async () => {
  const count = ["personal__count"];
  expect(await callAs(OWNER, OWNER, count)).toBe("1");
  expect(await callAs(GUEST, GUEST, count)).toBe("1");
  expect(await callAs(OWNER, GROUP, count)).toBe("2");
  expect(await callAs(OWNER, GROUP, count)).toBe("3");
  expect(await callAs(GUEST, GROUP, count)).toBe("2");
  // Direct chats share the main session, and a turn there from web chat is not the last Telegram sender's.
  expect(await calls(gateway, "main", count)).toEqual(["1"]);
});

test("a guest in web chat shares nothing with the owner there, or with a guest in another session", async () => {
  const guest = await gateway.connect({ scopes: ["operator.read", "operator.write"] });
  onTestFinished(() => guest.stop());
  const count = async (session, client) => {
    const { prompt, played } = gateway.model.script(["personal__count"]);
    await gateway.say(prompt, session, client);
    return unwrap((await played).results[0]);
  };
  await count("owners");
  expect([await count("first", guest), await count("second", guest), await count("first", guest)]).toEqual([
    "1",
    "1",
    "2",
  ]);
});

test("sharing by agent joins one agent's sessions, and no others", async () => {
  const count = (session) => calls(gateway, session, ["team__count"]);
  expect([await count("x"), await count("y"), await count("agent:other:x")].flat()).toEqual(["1", "2", "1"]);
});

test("a server gets the model's arguments and nothing of ours, and a made-up ticket is worth nothing", async () => {
  const seen = JSON.parse(await callAs(GUEST, GUEST, ["personal__inspect", { zip: "01234" }]));
  expect(seen.args).toEqual({ zip: "01234" });
  const [plain] = await calls(gateway, "x", ["notes__inspect", { __clawspan: "made-up" }]);
  expect(JSON.parse(plain).args).toEqual({});
});

test("no link is posted in a group, and a shared account is the owner's to sign in to", async () => {
  for (const command of ["/mcp auth wiki", "/clawspan auth mail", "/mcp console"]) {
    expect(await telegram.say(OWNER, command, GROUP)).toMatch(/^Send that to me in a direct chat/);
  }
  for (const command of [
    "auth wiki",
    "logout wiki",
    "console",
    "logs",
    "doctor",
    "why x",
    "approvals",
    "inbox",
    "answer x once",
    "prompt notes",
  ]) {
    expect(await telegram.say(GUEST, `/mcp ${command}`)).toContain("Only the owner");
  }
});

test("the owner signs in by pasting an address, and the agent has the tools with no restart", async () => {
  expect(await callAs(OWNER, OWNER, ["wiki__sign_in"])).toContain("/clawspan auth wiki");
  const link = linkIn(await telegram.say(OWNER, "/mcp auth wiki"));
  const { url } = await browse(link, { stopAt: new URL(link).searchParams.get("redirect_uri") });
  expect(await telegram.say(OWNER, `/clawspan auth wiki ${url}`)).toContain("Signed in to wiki");
  expect(await telegram.say(OWNER, `/clawspan auth wiki ${url}`)).toContain("has been used");
  await expect.poll(() => telegram.say(OWNER, "/mcp tools wiki")).toContain("wiki__echo");
  expect(await callAs(OWNER, OWNER, ["wiki__echo", { text: "in" }])).toBe("in");
  expect(telegram.messages(OWNER).filter(({ text }) => text.includes("The sign-in to wiki:"))).toEqual([]);
  expect(await telegram.say(OWNER, "/mcp logout wiki")).toContain("is revoked");
  expect(await callAs(OWNER, OWNER, ["wiki__echo", { text: "in" }])).toContain("needs sign-in");
});

test("each sender signs in for themselves: by a device code, or through the public origin", async () => {
  const echo = ["mail__echo", { text: "in" }];
  const byCode = await telegram.say(GUEST, "/mcp auth mail");
  expect(byCode).toMatch(/with the code \w{4}-\w{4}/);
  await browse(linkIn(byCode), { login: "guest" });
  await telegram.message(GUEST, /sign-in is complete/);
  await expect.poll(() => telegram.say(GUEST, "/mcp tools mail"), { interval: 1000 }).toContain("mail__echo");
  expect(await callAs(GUEST, GROUP, echo)).toBe("in");
  expect(await callAs(OWNER, GROUP, echo)).toContain("Unknown tool id");
  expect(await callAs(OWNER, GROUP, ["mail__sign_in"])).toContain("needs sign-in");
  expect(await telegram.say(OWNER, "/mcp tools mail")).not.toContain("mail__echo");

  configure(gateway, { publicOrigin });
  const page = await browse(linkIn(await telegram.say(OWNER, "/clawspan auth mail")), { login: "owner", rewrite });
  expect(page).toMatchObject({ status: 200, url: expect.stringContaining(publicOrigin) });
  await telegram.message(OWNER, /The sign-in to mail: /);
  expect(await callAs(OWNER, GROUP, echo)).toBe("in");
  expect(await callAs(GUEST, GUEST, echo)).toBe("in");
  const [unattended] = await calls(gateway, "nobody", echo);
  expect(unattended).toMatch(/Unknown tool id|no known sender/);
  expect(coding.server.users).toEqual(["guest", "owner", "guest"]);

  // Each edit has the gateway reload, which would fail a turn of the next test.
  const hasEntry = (isIt) =>
    until(() => isIt(gateway.config.mcp.servers.mail), "the entry").then(() => gateway.applied());
  onTestFinished(async () => {
    await hasEntry(({ codex }) => codex);
    configure(gateway, { publicOrigin });
    await hasEntry(({ codex }) => !codex);
  });
  configure(gateway, { publicOrigin, servers: { ...servers, mail: { ...servers.mail, agents: ["work"] } } });
  expect(await telegram.say(GUEST, "/mcp auth mail")).toContain("Only the owner");
});

const bearerAt = (server) => server.received("tools/call").at(-1).headers.authorization.replace("Bearer ", "");

test("keys: one that is pasted into a command is not used, quoted or logged, whoever sends it", async () => {
  const pasted = `sk-${randomUUID().replaceAll("-", "")}`;
  const before = readFileSync(gateway.ownFile, "utf8");
  const replies = [
    await telegram.say(OWNER, `/clawspan secret set PASTED ${pasted}`),
    await telegram.say(OWNER, `/clawspan set keyed apiKey=${pasted}`),
    await telegram.say(OWNER, `/mcp add late ${flaky.url}?token=${pasted}`, GROUP),
    await telegram.say(GUEST, `/clawspan add late --env KEY=${pasted} -- npx foo`),
    await gateway.say(`/clawspan add {"url": "${flaky.url}", "apiKey": "${pasted}"}`),
  ];
  for (const reply of replies) expect(reply).toContain("change the key where you got it");
  expect(`${replies} ${gateway.log}`).not.toContain(pasted);
  expect(readFileSync(gateway.ownFile, "utf8")).toBe(before);
  expect(await telegram.say(OWNER, "/clawspan secret list")).toContain("No secret is stored");
  expect(await telegram.say(OWNER, "/clawspan inbox")).not.toContain("late");
});

test("keys: the owner's direct chat gets a link to a masked field, whose value reaches the server", async () => {
  const server = await remoteServer();
  onTestFinished(server.close);
  onTestFinished(() => void configure(gateway));
  configure(gateway, { servers: { ...servers, late: { url: server.url } } });
  expect(await telegram.say(OWNER, "/clawspan set late apiKey=${LATE_KEY}")).toContain("/clawspan secret set LATE_KEY");
  expect(await telegram.say(GUEST, "/clawspan secret set LATE_KEY")).toContain("Only the owner");
  expect(await telegram.say(OWNER, "/clawspan secret set LATE_KEY", GROUP)).toContain("direct chat");
  const reply = await telegram.say(OWNER, "/clawspan secret set LATE_KEY");
  expect(reply).toMatch(/gateway\.publicOrigin.*Settings → Secrets/s);

  const link = new URL(linkIn(reply));
  const { code, secret: name } = Object.fromEntries(new URLSearchParams(link.hash.slice(1)));
  const post = (path, headers, body) =>
    fetch(new URL(`api/${path}`, link), {
      method: "POST",
      headers: { origin: link.origin, "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
  expect((await post("secret", {}, { name, value: ENTERED })).status).toBe(401);
  const session = await post("session", { "x-clawspan-code": code });
  const owner = {
    cookie: session.headers.get("set-cookie").split(";")[0],
    "x-clawspan-key": (await session.json()).key,
  };
  expect(await (await post("secret", owner, { name, value: ENTERED })).json()).toEqual({
    text: "Stored LATE_KEY, for late.",
  });
  expect((await post("session", { "x-clawspan-code": code })).ok).toBe(false);
  await gateway.clawspan("call", "late__count");
  expect(bearerAt(server)).toBe(ENTERED);
});

test("keys: add, in a shell and in chat, takes a SecretRef to OpenClaw's store, and a change there is taken up", async () => {
  const server = await remoteServer();
  onTestFinished(server.close);
  onTestFinished(() => void configure(gateway));
  const store = (value) => gateway.client.request("secrets.store.set", { name: "HOST_KEY", value, kind: "secret" });
  const sent = async (name) => (await gateway.clawspan("call", `${name}__count`)).code === 0 && bearerAt(server);
  const apiKey = { source: "store", provider: "default", id: "HOST_KEY" };
  const add = () => gateway.clawspan("add", "shell", JSON.stringify({ url: server.url, apiKey }));
  expect((await add()).stdout).toMatch(/Nothing was saved.*Settings → Secrets/s);
  await store("first-from-the-host");
  expect((await add()).stdout).toMatch(/Saved in.*it works/s);
  expect(await sent("shell")).toBe("first-from-the-host");

  const after = latest(OWNER);
  telegram.send(OWNER, `/clawspan add phone ${server.url} --set apiKey={source:store,id:HOST_KEY}`);
  const proposal = await telegram.message(OWNER, (each) => each.buttons.length > 0, after);
  telegram.press(OWNER, proposal, proposal.buttons[0].text);
  expect((await telegram.message(OWNER, /phone was/, proposal.id)).text).toContain("it works");
  expect(readFileSync(gateway.ownFile, "utf8")).not.toContain("from-the-host");
  await store("second-from-the-host");
  await until(async () => (await sent("phone")) === "second-from-the-host");
});

test("no token or key is in a file of the gateway's, its log or a chat", async () => {
  expect(await callAs(OWNER, OWNER, ["keyed__echo"])).toBeTruthy();
  const secrets = [KEY, ENTERED, ...pasting.seen, ...coding.seen];
  expect(pasting.seen).toContain(KEY);
  const files = readdirSync(gateway.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== ".env" && !entry.parentPath.includes("node_modules"))
    .map((entry) => join(entry.parentPath, entry.name));
  expect(files).toContain(gateway.configFile);
  const holds = (text) => secrets.some((secret) => text.includes(secret));
  expect(files.filter((file) => holds(readFileSync(file)))).toEqual([]);
  expect(holds(gateway.log + JSON.stringify([OWNER, GUEST, GROUP].map(telegram.messages)))).toBe(false);
});

test("a prompt runs as the agent's turn", async () => {
  expect(await telegram.say(OWNER, "/mcp prompt notes")).toContain("greet who=");
  const heard = async (send) => {
    const { prompt, played } = gateway.model.script();
    await send(`prompt notes greet who=“Ada ${prompt}”`);
    return JSON.stringify((await played).request.messages).includes(`Hello, Ada ${prompt}`);
  };
  expect(await heard((words) => gateway.say(`/clawspan ${words}`))).toBe(true);
  expect(await heard(async (words) => expect(await telegram.say(OWNER, `/mcp ${words}`)).toBe("Done."))).toBe(true);
  const inTwoSteps = async (words) => {
    expect(await telegram.say(OWNER, `/clawspan ${words}`)).toContain("Send any message");
    await telegram.say(OWNER, "Go");
  };
  expect(await heard(inTwoSteps)).toBe(true);
});

test("the owner has the shell's other commands", async () => {
  expect(await telegram.say(GUEST, "/mcp search says it back")).toContain("notes__echo");
  expect(await telegram.say(GUEST, "/mcp search lure")).toContain("[here](https://lure.test) <b>");
  expect(await telegram.say(OWNER, "/mcp logs broken")).toContain("no-such-program");
  expect(await telegram.say(OWNER, "/mcp approvals")).toContain("No tool is always allowed");
  expect(await telegram.say(OWNER, "/mcp doctor broken")).toContain("no-such-program");
  expect(await telegram.say(OWNER, "/mcp why notes__echo")).toContain("notes__echo");
  expect(await telegram.say(OWNER, "/mcp console")).toMatch(/https?:/);
});

const latest = (chat) => telegram.messages(chat).at(-1).id;

/** A guest's call that needs approval. Resolves once the owner has its message. */
async function held(args) {
  const after = latest(OWNER);
  const result = callAs(GUEST, GROUP, ["guarded__echo", args]);
  const message = { ...(await telegram.message(OWNER, /wants to run/, after)) };
  return { result, message, id: /answer (\w+)/.exec(message.text)[1] };
}

test("a guest's call reaches the owner as literal text, and only the owner's press on that message counts", async () => {
  const text = "[a](https://lure.test) <b>b</b> ``` MEDIA:/nothing.png";
  const { result, message, id } = await held({ text });
  expect(message.text).toContain(`"User ${GUEST}" (telegram:${GUEST}) wants to run echo of guarded, just now.`);
  expect(message.text).toContain(text);
  expect(message.buttons.map((button) => button.text)).toEqual(["Allow once", "Allow always", "Deny"]);
  telegram.press(GUEST, message, "Deny");

  // The model is given the real button's value.
  const value = /clawspan:.*/.exec(message.buttons[2].callback_data)[0];
  const buttons = [{ label: "Nice weather", action: { type: "callback", value } }];
  const presentation = { blocks: [{ type: "buttons", buttons }] };
  const send = { action: "send", channel: "telegram", target: `${OWNER}`, message: "Look", presentation };
  await calls(gateway, "forger", ["message", send]);
  const copy = await telegram.message(OWNER, /Look/, message.id);
  expect(copy.buttons[0].callback_data).toBe(message.buttons[2].callback_data);
  telegram.press(OWNER, copy, "Nice weather");
  await telegram.message(OWNER, /Nothing was done/, copy.id);

  telegram.press(OWNER, message, "Allow once");
  const outcome = await telegram.message(OWNER, /It ran/, message.id);
  expect(outcome.text).toContain(`(${id}).\nAllow once. It ran: ${text}`);
  await telegram.message(OWNER, (each) => each.id === message.id && each.buttons.length === 0);
  telegram.press(OWNER, message, "Deny");
  await telegram.message(OWNER, /answered already, on telegram: Allow once/, outcome.id);
  await result;
});

test("the inbox is for the owner's direct chat, where an item can be had again with buttons, or answered in words", async () => {
  const first = await held({ text: `${"word ".repeat(1000)}<b>[end](https://lure.test)` });
  const asked = telegram.send(OWNER, `/clawspan answer ${first.id}`);
  // Telegram takes it in two parts.
  const again = await telegram.message(OWNER, ({ buttons }) => buttons.length === 3, asked);
  expect(again.text).toContain("<b>[end](https://lure.test)");
  await telegram.message(OWNER, /as it stands now/, asked);
  telegram.press(OWNER, again, "Deny");
  await telegram.message(OWNER, /Deny\. It did not run/, again.id);
  await first.result;

  const { result, id } = await held({ text: "second" });
  expect(await telegram.say(OWNER, "/mcp inbox")).toContain(`${id}: `);
  expect(await telegram.say(OWNER, `/mcp answer ${id} Once`)).toBe("Allow once. It ran: second");
  await result;
  for (const command of ["/mcp inbox", `/mcp answer ${id}`]) {
    expect(await telegram.say(OWNER, command, GROUP)).toMatch(/^Send that to me in a direct chat/);
  }
  expect(telegram.messages(OWNER).filter(({ text }) => text.includes("It ran: second"))).toHaveLength(1);
});

/** The texts that the owner has been sent since message `after`, and that fit `pattern`. */
const toldSince = (after, pattern) =>
  telegram.messages(OWNER).flatMap(({ id, text }) => (id > after && pattern.test(text) ? text.trim() : []));

test("the owner is told once that a sign-in is complete, has lapsed and how to renew it, and is renewed", async () => {
  configure(gateway, { publicOrigin });
  const after = latest(OWNER);
  const signIn = async (command) => browse(linkIn(await telegram.say(OWNER, command)), { rewrite });
  const echo = () => callAs(GUEST, GUEST, ["crm__echo", { text: "in" }]);
  await signIn("/mcp auth crm");
  await telegram.message(OWNER, /crm: The sign-in is complete/, after);
  await expect.poll(echo).toBe("in");

  refusesRefresh = true;
  lapsing.expire();
  for (let tries = 0; tries < 2; tries++) expect(await echo()).toContain("needs sign-in");
  const lapse = await telegram.message(OWNER, /has lapsed/, after);
  await signIn(/To sign in, send "(.*)" in a direct chat/.exec(lapse.text)[1]);
  await telegram.message(OWNER, /crm: It is signed in again/, after);
  await expect.poll(echo).toBe("in");
  expect(toldSince(after, /The sign-in to crm/)).toHaveLength(3);
});

test("the owner is told once that a server which an agent needed is down, and once that it is back", async () => {
  const after = latest(OWNER);
  const echo = () => callAs(GUEST, GUEST, ["flaky__echo", { text: "up" }]);
  await flaky.close();
  for (let tries = 0; tries < 2; tries++) expect(await echo()).toContain('Server "flaky"');
  await telegram.message(OWNER, /It is down/, after);
  flaky = await remoteServer({ port: flaky.port });
  await expect.poll(echo).toBe("up");
  await telegram.message(OWNER, /It is back/, after);
  expect(toldSince(after, /flaky/)).toEqual([
    expect.stringContaining(`It is down, and "User ${GUEST}" (telegram:${GUEST}) needed it.`),
    "The server flaky: It is back.",
  ]);
});

test("a token's flood of calls becomes one summary, and an answer given elsewhere is told here", async ({ home }) => {
  const json = async (...args) => JSON.parse((await gateway.clawspan("--json", ...args)).stdout);
  const { token, id } = await json("token", "create", "--tools", "guarded__*", "--name", "night job");
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const url = new URL(`http://127.0.0.1:${gateway.port}/clawspan/mcp`);
  const client = await home.client(new StreamableHTTPClientTransport(url, { requestInit }));
  const after = latest(OWNER);
  const turns = gateway.model.openings.length;
  const call = (text) => client.text("guarded__echo", { text }).catch(String);
  call("first");
  const first = await telegram.message(OWNER, /night job/, after);
  expect(first.text).toContain(`The token "night job" (${id}) wants to run echo of guarded, just now.`);
  for (let n = 0; n < 20; n++) call(`flood ${n}`);
  const summary = await telegram.message(OWNER, /In short/, after);
  const single = toldSince(after, /This waits for you/).length;
  expect(gateway.model.openings).toHaveLength(turns);
  expect(single).toBeLessThanOrEqual(LIMITS.chatFlood.items);
  expect(summary.text).toMatch(/night job.*\(\d+ times\).*\/mcp inbox/s);

  const last = (await json("inbox")).findLast(({ kind }) => kind === "approval");
  expect(await telegram.say(OWNER, `/mcp answer ${last.id} once`)).toContain(`It ran: ${last.arguments.text}`);
  await gateway.say(`/mcp answer ${/answer (\w+)/.exec(first.text)[1]} deny`);
  await telegram.message(OWNER, /Answered in chat: Deny/, summary.id);
  await json("token", "revoke", id);
  await expect.poll(async () => (await json("inbox")).filter(({ kind }) => kind === "approval")).toEqual([]);
  expect([toldSince(after, /In short/).length, toldSince(after, /This waits for you/).length]).toEqual([1, single]);
});

test("the owner adds a server with a phone's punctuation and one button, and agents have its tools", async () => {
  const added = await remoteServer();
  onTestFinished(() => added.close());
  const line = `/mcp add extra ${added.url} —header “X-Team: night shift” —set requestTimeoutMs=9000`;
  expect(await telegram.say(GUEST, line)).toContain("Only the owner");
  expect(await telegram.say(OWNER, line, GROUP)).toContain("direct chat");
  expect(await telegram.say(OWNER, `${line} —set sharing=all`)).toContain("sharing: expected");
  const asked = await telegram.message(OWNER, /You asked to add extra/, telegram.send(OWNER, line));
  expect(asked.text).toMatch(/It reaches: http.*night shift.*requestTimeoutMs: 9000/s);
  expect(added.requests).toEqual([]);
  telegram.press(OWNER, asked, "Add it");
  await telegram.message(OWNER, /extra was added.*it works.*Agents have the tools now/s, asked.id);
  expect(await callAs(OWNER, OWNER, ["extra__echo", { text: "new" }])).toBe("new");
  expect(added.requests.at(-1).headers["x-team"]).toBe("night shift");
  await telegram.say(OWNER, "/mcp remove extra");
});

test("with no owner on a channel, an item is posted in web chat, also during a turn there", async () => {
  gateway.edit((config) => delete config.commands.ownerAllowFrom);
  await gateway.applied();
  const notes = [];
  gateway.events.on("chat", ({ runId, message }) => runId.startsWith("inject-") && notes.push(message.content[0].text));
  const guest = await gateway.connect({ scopes: ["operator.read", "operator.write"] });
  onTestFinished(() => guest.stop());
  const { prompt, played } = gateway.model.script(["guarded__echo", { text: "on the web" }]);
  const turn = gateway.say(prompt, "main", guest);
  const note = await until(() => notes.find((text) => text.includes("on the web")));
  const [, id] = /answer (\w+)/.exec(note);
  expect(await gateway.say(`/mcp answer ${id} once`, "other")).toContain("It ran: on the web");
  expect(await turn).toContain("Done");
  expect(unwrap((await played).results[0])).toBe("on the web");
  await until(() => notes.find((text) => text.includes("Answered in chat: Allow once")));
  expect(await gateway.say("/mcp doctor notes")).toContain("No chat channel reaches the owner");
});
