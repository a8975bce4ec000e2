import { dirname, join } from "node:path";
import { afterEach, beforeAll, describe, expect, vi } from "vitest";
import { carryOutProposals } from "../src/cli/proposals.ts";
import { propose } from "../src/commands/adding/propose.ts";
import { answerItem, parseAnswer } from "../src/commands/inbox.ts";
import { runCommand } from "../src/commands/run.ts";
import { ConfigLoader } from "../src/config/loader.ts";
import { Hub } from "../src/hub/hub.ts";
import { LIMITS } from "../src/limits.ts";
import { InboxChat } from "../src/openclaw/chat/inbox-chat.ts";
import { freePort, ROOT, save, stop, until } from "./support/basics.ts";
import { parsed } from "./support/configs.ts";
import { consoleOf } from "./support/console-api.ts";
import { needSandbox } from "./support/debian.ts";
import { answer } from "./support/inbox.ts";
import { mcpRegistry, packaged, remoteAt, secretInput, serverJson } from "./support/mcp-registry.ts";
import { npmRegistry } from "./support/registry.ts";
import { local, remote, test } from "./support/test.ts";

const OWNER = { channel: "telegram", id: "101" };
const YES = { action: "accept", content: { decision: "Add it" } };

afterEach(() => vi.useRealTimers());
beforeAll(needSandbox);

/** A real hub in this process, with an agent that proposes, and the owner's chat. */
async function start(home, ...listed) {
  const { url: registry } = home.keep(await mcpRegistry({ servers: listed }));
  home.configure({ old: { url: "http://127.0.0.1:1/mcp", enabled: false } }, { registry });
  const paths = { home: home.file(".openclaw/clawspan"), dotenv: home.dotenv, config: home.config };
  const loader = new ConfigLoader({ ...paths, hostConfig: home.hostConfig, gatewayConfig: home.hostConfig });
  const hub = home.keep(await Hub.open(loader, { info() {}, warn() {} }));
  const [sent, told] = [[], []];
  carryOutProposals(hub);
  hub.stayCurrent("gateway");
  hub.proposals.tellWith(async (_item, origin, summary) => void told.push([origin.chat, summary]));
  const chat = new InboxChat(hub, {
    slash: "/mcp",
    chatsOf: () => [OWNER],
    isOwner: () => true,
    send: async (_chat, message) => `${sent.push({ ...message, id: `${sent.length + 1}` })}`,
  });
  chat.start();
  home.keep({ close: () => chat.stop() });
  const session = hub.sessions.open({ token: "chat" });
  const caller = { session, sender: "telegram:202", label: "Ada", origin: () => ({ chat: "Ada's" }) };
  return {
    hub,
    told,
    propose: (words, ...set) => propose(hub, { words: words.split(" "), set, caller }),
    add: (args, options) =>
      runCommand({ hub, caller: { session, isCommand: true }, face: "chat" }, "add", args, options),
    message: (pattern) => until(() => sent.find(({ text }) => pattern.test(text)), `${pattern}`),
    press: ({ id, buttons }, label) =>
      chat.press({
        ...{ channel: "telegram", senderId: OWNER.id, isDirect: true, messageId: id, replace: async () => {} },
        value: buttons.find((button) => button.label === label).value,
      }),
    async settle(item, word = "once") {
      await answerItem(hub, item.id, parseAnswer(item, [word]), "in a test");
      return hub.inbox.endingOf(item.id, 60_000);
    },
  };
}

describe("an agent's proposal", () => {
  test("is one button, which hands the owner the link for its key and tells the conversation", async ({ home }) => {
    const server = await remote(home);
    const headers = [secretInput("X-Key")];
    const world = await start(home, serverJson("com.acme/crm", "CRM", remoteAt(server.url, { headers })));
    vi.spyOn(world.hub.site, "address", "get").mockReturnValue({ url: "https://gateway.test", isPublic: true });
    const { id, missingKeys } = await world.propose("com.acme/crm");
    expect((await world.propose("com.acme/crm")).id).toBe(id);
    const message = await world.message(/Ada proposes the server crm/);
    expect(message.text).toContain(`It reaches: ${server.url}`);
    expect(message.text).toContain(`once you have set it: \`/clawspan secret set ${missingKeys}\``);
    await world.press(message, "Add it");
    await world.message(/crm was added.*starts once it has a key/s);
    await world.message(new RegExp(`https://gateway.test/#code=\\S+&secret=${missingKeys}`));
    expect(parsed(home.config).servers.crm).toMatchObject({ headers: { "X-Key": `\${${missingKeys}}` } });
    await expect.poll(() => world.told).toEqual([["Ada's", expect.stringContaining("starts once")]]);
    expect(server.requests).toEqual([]);
  });

  test("shows all of its entry, and warns of a key that the owner keeps", async ({ home }) => {
    save(home.dotenv, "MINE=private");
    const world = await start(home);
    const item = await world.propose("x npx -y tool --token=abcdefghijklmnopq a\u202eb\nIt`s", "env.A=${MINE}");
    expect(item.params.message.split("\n").slice(1)).toEqual([
      String.raw`It runs: npx -y tool --token=abcdefghijklmnopq "a\u{202e}b\nIt\u{60}s"`,
      'env.A: "${MINE}"',
      "sandbox: true",
      expect.stringContaining("It is confined"),
      "It gets the key MINE, which is set already.",
    ]);
    expect([item.warning, JSON.stringify(item).includes("private")]).toEqual([expect.stringContaining("MINE"), false]);
    expect(await world.settle(item, "deny")).toBe("Nothing was added.");
    await expect.poll(() => world.told).toEqual([["Ada's", expect.stringContaining("said no")]]);
  });

  test("cannot leave the sandbox, take a server's place or fill the inbox", async ({ home }) => {
    const image = packaged("oci", "images.example/ann/box:1.0.0", { environmentVariables: [{ name: "MODE" }] });
    const world = await start(home, serverJson("com.acme/box", "Box", image));
    save(join(dirname(home.config), "servers/gone/data/memory.jsonl"), "private");
    for (const [cause, words, ...set] of [
      ["is confined", "@acme/x", "sandbox=false"],
      ["is confined", "@acme/x", "sandbox.write=/"],
      ["is confined", '{"command":"x","sandbox":{"read":["~"]}}'],
      ['"roots"', "@acme/x", "roots=/"],
      ['"toolPrefix"', "@acme/x", "toolPrefix=old"],
      ["SSL_CERT_FILE", "@acme/x", "env.SSL_CERT_FILE=/home/me/notes"],
      ['"transport"', "http://127.0.0.1:1/mcp", "transport=openclaw"],
      ['"args"', "com.acme/box", "args=run,--privileged,other"],
      ["a container", "com.acme/box", "env.MODE=x"],
      ["NODE_OPTIONS", "@acme/x", "env.NODE_OPTIONS=--import=x"],
      ["a script", "@acme/x /home/me/project/main.js"],
      ["Leave its keys out", "http://127.0.0.1:1/mcp", "apiKey=k3y9Zq7Lm2Xw8Rt5Vb1N"],
      ["SecretRef", "http://127.0.0.1:1/mcp", "apiKey={source:'store',id:'MINE'}"],
      ["by its path", "x /tmp/mine/npx -y tool"],
      ["no options before it", "x uvx --python /tmp/mine/python tool"],
      ["already", "old @acme/x"],
      ["data of an earlier server", "gone @acme/x"],
    ])
      await expect(world.propose(words, ...set), words).rejects.toThrow(cause);
    expect(world.hub.inbox.waiting).toEqual([]);
    for (let count = 0; count < LIMITS.waitingProposals; count++) {
      const { params } = await world.propose(`@acme/x${count} ${home.folder}`, "sandbox=");
      expect(params.message).toContain("\nsandbox: true\n");
    }
    await expect(world.propose("@acme/more")).rejects.toThrow("wait for the owner already");
  });

  test("ends with the next command, and leaves a server that came meanwhile alone", async ({ home }) => {
    const world = await start(home);
    const locked = await remote(home, { intercept: (_, response) => response.writeHead(401).end() });
    const dead = `http://127.0.0.1:${await freePort()}/mcp`;
    expect(await world.settle(await world.propose(`locked ${locked.url}`))).toContain("`clawspan auth locked`");
    expect(await world.settle(await world.propose(`dead ${dead}`))).toMatch(
      /not added.*cannot be reached.*--no-probe/s,
    );
    const late = await world.propose(`late ${locked.url}`);
    await world.settle((await world.add(["late", dead], { probe: false })).data);
    expect(await world.settle(late)).toContain("was changed meanwhile");
    expect(parsed(home.config).servers).toEqual({
      old: expect.anything(),
      locked: { url: locked.url },
      late: { url: dead },
    });
  });

  test("expires, and its conversation is told", async ({ home }) => {
    vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true });
    const world = await start(home);
    const item = await world.propose("@acme/x");
    vi.setSystemTime(Date.now() + LIMITS.inboxMs + 1);
    await expect(world.settle(item)).rejects.toThrow("no longer waits");
    world.hub.inbox.changes.announce();
    await expect.poll(() => world.told).toEqual([["Ada's", "Nobody answered in time. Nothing was added."]]);
  });

  test("waits through a restart, and is installed confined only after an answer in the shell", async ({ home }) => {
    const npm = await npmRegistry(home);
    npm.publish("@acme/notes", "1.0.0");
    const world = await start(home);
    const { id } = await world.propose(`@acme/notes ${home.mark}`);
    await world.hub.close();
    expect(await answer(home, id)).toContain("It runs: npx -y @acme/notes@latest");
    expect(npm.requests).toEqual([]);
    expect(await answer(home, id, "once")).toMatch(/notes was added.*it works/s);
    const args = ["-y", "@acme/notes@1.0.0", home.mark];
    expect(parsed(home.config).servers.notes).toEqual({ command: "npx", args, sandbox: true });
    const { env } = JSON.parse((await home.run("call", "notes__about")).stdout);
    expect(env.HOME).toMatch(/servers\/notes\/data$/);
  });
});

test("add in chat takes no key, and replaces a server only with --force", async ({ home }) => {
  const headers = [secretInput("X-Key")];
  const world = await start(home, serverJson("com.acme/crm", "CRM", remoteAt("http://127.0.0.1:1/mcp", { headers })));
  await expect(world.add(["com.acme/crm"], { set: ["headers.X-Key=abc"] })).rejects.toThrow("change the key");
  await expect(world.add(["old", "com.acme/crm"])).rejects.toThrow("--force");
  expect((await world.add(["old", "com.acme/crm"], { force: true })).text).toContain('Replace the server "old"?');
});

test("add in the console waits for a yes, which one of several hubs carries out, also if that one dies", async ({
  home,
}) => {
  const hubs = [await home.configure({}).serve(), await home.serve(), await home.serve()];
  const [first, second] = await Promise.all(hubs.slice(0, 2).map((hub) => consoleOf(home, hub)));
  const { command, args } = local(home);
  // Each trial is noted with the hub that made it, and hangs until there is a file. Any hub may start a saved server.
  const note = `grep -q sharing ${home.config} || echo $PPID >> ${home.file("starts")}`;
  const script = `${note}; until [ -e ${home.file("go")} ]; do sleep 0.1; done; exec "$@"`;
  const words = ["s", "--", "sh", "-c", script, "sh", command, ...args];
  const { data } = await first("command", { name: "add", args: words, options: { set: ["sharing=shared"] } });
  expect(data.params.message).toMatch(/It runs: sh -c.*sharing: "shared".*not in the sandbox/s);
  expect(home.lines("starts")).toEqual([]);

  await first("answer", { id: data.id, ...YES });
  expect(JSON.stringify(await second("answer", { id: data.id, ...YES }))).toContain("answered already");
  const [pid] = await until(() => home.lines("starts").length > 0 && home.lines("starts"));
  await stop(hubs.find(({ child }) => `${child.pid}` === pid).child, "SIGKILL");
  await until(() => home.lines("starts").length > 1, "another hub to take it up");
  save(home.file("go"), "");
  await expect.poll(() => answer(home, data.id)).toMatch(/s was added.*it works/s);
  expect(new Set(home.lines("starts")).size).toBe(2);
  expect(parsed(home.config).servers).toEqual({ s: { command: "sh", args: words.slice(3), sharing: "shared" } });
});

test("a server that exits for want of its database is added, with the command that allows it", async ({ home }) => {
  const act = await consoleOf(home, await home.configure({}).serve());
  const address = `localhost:${await freePort()}`;
  const args = [join(ROOT, "test/fixtures/confined-server.js"), home.mark, "--talk-first"];
  const entry = { command: process.execPath, args, env: { DATABASE_URL: `postgres://${address}/app` }, sandbox: true };
  const { data } = await act("command", { name: "add", args: ["db", JSON.stringify(entry)] });
  await act("answer", { id: data.id, ...YES });
  await expect.poll(() => answer(home, data.id)).toMatch(`set db sandbox.network+=${address}`);
  expect(parsed(home.config).servers).toEqual({ db: entry });
});
