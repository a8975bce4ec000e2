import { isDeepStrictEqual } from "node:util";
import { describe } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { stop, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { answer, waiting } from "./support/inbox.ts";
import { atTerminal } from "./support/terminal.ts";
import { local, remote, talkative, test } from "./support/test.ts";
import "./fixtures/talkative.js";

/** A server whose `pay` needs approval. `paid` has the `n` of each run, and `add` leaves something in the session. */
async function shop(home, options) {
  const paid = [];
  const tools = [
    { name: "add", run: ({ item }, { peer }) => (peer.cart = item) },
    { name: "pay", run: ({ n }, { peer }) => `${paid.push(n) && "paid"} for ${peer.cart ?? n}` },
  ];
  const server = await remote(home, { tools, ...options });
  return { ...server, paid, entry: { url: server.url, approval: { pay: "ask" } } };
}

/** Makes a call that waits for the owner, and resolves to its item. `told` is what its caller hears. */
async function hold(home, client, args = { n: 1 }, tool = "s__pay") {
  const since = Date.now();
  const told = client.call(tool, args).then(textOf, String);
  const isIts = (item) => isDeepStrictEqual(item.arguments, args) && item.askedAt >= since;
  return { ...(await until(async () => (await home.json("inbox")).find(isIts), "the call in the inbox")), told };
}

/** As `hold`, for a caller who then leaves. An answer finds nobody waiting. */
async function leave(home, hub, args, token = home.token) {
  const client = await hub.connect({ token });
  const item = await hold(home, client, args);
  await client.end();
  return item;
}

const pay = async (client, n = 1) => textOf(await client.call("s__pay", { n }));
const tokenFor = (home, name) => home.json("token", "create", "--tools", "s__*", "--name", name);

describe.concurrent("an answer", () => {
  test("is for one call: “always” releases no other, and a denied one stays denied", async ({ home, expect }) => {
    const { entry, paid } = await shop(home);
    const hub = await home.configure({ s: entry }).serve();
    const [allowed, denied, left] = await Promise.all([1, 2, 3].map((n) => leave(home, hub, { n })));
    const client = await hub.connect();
    const repeated = pay(client, 3);
    expect(await answer(home, allowed.id, "always")).toContain("It ran: paid for 1");
    expect(await answer(home, denied.id, "deny")).toContain("It did not run");
    expect(await pay(client, 2)).toMatch(/was not approved.*earlier call/s);
    expect(await pay(client, 4)).toBe("paid for 4");
    expect(await repeated).toMatch(new RegExp(`awaiting_approval.*${left.id}`, "s"));
    expect([paid, await home.json("inbox")]).toMatchObject([[1, 4], [{ id: left.id }]]);
  });

  test("“always” is stored at the press, for one holder, and stays revoked", async ({ home, expect }) => {
    const { entry, paid } = await shop(home);
    const first = await home.configure({ s: entry }).serve();
    const [ann, bob] = [await tokenFor(home, "ann"), await tokenFor(home, "bob")];
    await answer(home, (await leave(home, first, { n: 1 }, ann.token)).id, "always");
    const [grant, ...others] = await home.json("approvals");
    expect([grant, others]).toMatchObject([{ server: "s", tool: "pay", label: `the token "ann" (${ann.id})` }, []]);
    await answer(home, (await leave(home, first, { n: 2 }, bob.token)).id, "always");
    expect(await home.json("approvals", "revoke", "s", "pay", grant.holder)).toEqual({ revoked: 1 });
    await stop(first.child, "SIGKILL");

    const second = await home.serve();
    const [asAnn, asBob] = await Promise.all([ann, bob].map(({ token }) => second.connect({ token })));
    expect(await pay(asAnn, 1)).toMatch(/paid for 1.*which ran at/s);
    await hold(home, asAnn, { n: 1 });
    expect([await pay(asBob, 3), paid]).toEqual(["paid for 3", [1, 2, 3]]);
    expect(await home.json("approvals")).toMatchObject([{ label: `the token "bob" (${bob.id})` }]);
  });

  /** The owner answers while the server is down. Resolves once it is back. */
  async function answerWhileDown(home, word) {
    const before = await shop(home);
    const hub = await home.configure({ s: before.entry }).serve();
    const { id } = await leave(home, hub);
    await before.close();
    const told = await answer(home, id, word);
    return { told, client: await hub.connect(), ...(await shop(home, { port: before.port })) };
  }

  test("“always” that is revoked before its call could be sent leaves nothing behind", async ({ home, expect }) => {
    const { told, client, paid } = await answerWhileDown(home, "always");
    expect(told).toContain("It did not run");
    expect(await home.json("approvals", "revoke", "s")).toEqual({ revoked: 1 });
    await hold(home, client);
    expect([paid, await home.json("approvals")]).toEqual([[], []]);
  });

  test("“once” is not spent by a call that could not be sent", async ({ home, expect }) => {
    const { told, client, paid } = await answerWhileDown(home, "once");
    expect(told).toContain("still allowed once");
    expect(await pay(client)).toBe("paid for 1");
    await hold(home, client);
    expect(paid).toEqual([1]);
  });

  test.for(["runs", "is down"])(
    "does not follow an entry that is repointed while the hub %s",
    async (state, { home, expect }) => {
      const [staging, production] = [await shop(home), await shop(home)];
      let hub = await home.configure({ s: staging.entry }).serve();
      const { id } = await leave(home, hub);
      if (state === "is down") await stop(hub.child, "SIGKILL");
      home.configure({ s: production.entry });
      if (state === "is down") hub = await home.serve();
      expect(await answer(home, id, "always")).toContain("runs or reaches something else");
      await hold(home, await hub.connect());
      expect([staging.paid, production.paid, await home.json("approvals")]).toEqual([[], [], []]);
    },
  );

  test("comes too late for a tool that the config has denied since", async ({ home, expect }) => {
    const { entry, paid } = await shop(home);
    const { id } = await leave(home, await home.configure({ s: entry }).serve());
    home.configure({ s: { ...entry, approval: { pay: "deny" } } });
    expect(await answer(home, id, "always")).toContain('no tool "pay"');
    expect([paid, await home.json("approvals")]).toEqual([[], []]);
  });
});

describe.concurrent("the inbox", () => {
  test("does not count denied calls against their caller", async ({ home, expect }) => {
    const { entry, paid } = await shop(home);
    const hub = await home.configure({ s: entry }).serve();
    const client = await hub.connect();
    for (let n = 0; n < LIMITS.waitingQuestionsPerCaller; n++) pay(client, n).catch(() => {});
    const items = await waiting(home, LIMITS.waitingQuestionsPerCaller);
    expect(await pay(client, -1)).toContain("wait for the owner already");
    await client.end();
    const denyAll = async () => {
      while (items.length > 0) expect(await answer(home, items.pop().id, "deny")).toContain("Deny. It did not run");
    };
    await Promise.all([denyAll(), denyAll()]);
    const { id, told } = await hold(home, await hub.connect(), { n: -1 });
    await answer(home, id, "once");
    expect([await told, paid]).toEqual(["paid for -1", [-1]]);
  });

  test("lets go of a call that no longer needs approval", async ({ home, expect }) => {
    const { entry, url, paid } = await shop(home);
    const hub = await home.configure({ s: entry }).serve();
    await leave(home, hub);
    await waiting(home.configure({ s: { url } }), 0);
    expect([await pay(await hub.connect()), paid]).toEqual(["paid for 1", [1]]);
  });

  test("drops the approvals and questions of a revoked token, and of a removed server", async ({ home, expect }) => {
    const { entry, paid } = await shop(home);
    const hub = await home.configure({ s: entry }).serve();
    const ann = await tokenFor(home, "ann");
    const [[anns, annsForm], [owners, ownersForm]] = await Promise.all(
      [ann.token, home.token].map(async (token, n) => {
        const client = await hub.connect({ token });
        return Promise.all([hold(home, client, { n }), hold(home, client, { n, asks: true }, "s__write")]);
      }),
    );
    await home.json("token", "revoke", ann.id);
    expect((await waiting(home, 2)).map(({ id }) => id).sort()).toEqual([owners.id, ownersForm.id].sort());
    expect(await answer(home, anns.id, "once")).toContain("no longer waits");
    expect(await answer(home, annsForm.id, "name=Ada")).toContain("no longer waits");
    await waiting(home.configure({}), 0);
    expect(await answer(home, owners.id, "once")).toContain("no longer in the config");
    expect(paid).toEqual([]);
  });
});

describe.concurrent("what earlier calls left in a server", () => {
  test("is kept for a held call, past its caller's session and the idle limit", async ({ home, expect }) => {
    const { entry, sessions } = await shop(home);
    const hub = await home.configure({ s: { ...entry, idleTimeoutMs: 1000 } }).serve();
    const carts = () => [...sessions.values()].flatMap(({ peer }) => peer.cart ?? []);
    const [buyer, idler] = [await hub.connect(), await hub.connect()];
    await buyer.call("s__add", { item: "tea" });
    const { id } = await hold(home, buyer);
    await buyer.end();
    await idler.call("s__add", { item: "milk" });
    await expect.poll(carts).toEqual(["tea"]);
    expect((await waiting(home))[0].warning).toBeUndefined();
    expect(await answer(home, id, "once")).toContain("It ran: paid for tea");
    await expect.poll(carts).toEqual([]);
  });

  test.for(["server", "hub"])(
    "is lost when the %s is killed, and the owner is warned before their answer counts",
    async (victim, { home, expect }) => {
      const hub = await home.configure({ s: { ...local(home), approval: { slow: "ask" } } }).serve();
      const client = await hub.connect();
      const { pid } = await client.inspect("s__inspect");
      const { id } = await hold(home, client, { ms: 1, record: home.file("ran") }, "s__slow");
      if (victim === "server") process.kill(pid, "SIGKILL");
      else await stop(hub.child, "SIGKILL").then(() => home.serve());
      const warning = "What earlier calls left in it is gone";
      await expect.poll(async () => (await home.run("inbox")).stdout).toContain(warning);
      const confirm = async (keys) => {
        const terminal = atTerminal(home, "answer", id, "once");
        await terminal.answer(warning, keys);
        return (await terminal.ended).text;
      };
      expect([await confirm("n"), home.lines("ran")]).toEqual([expect.stringContaining("Nothing was answered"), []]);
      expect([await confirm("y"), home.lines("ran")]).toEqual([expect.stringContaining("It ran: slept"), ["started"]]);
    },
  );
});

describe.concurrent("a server's question", () => {
  test.for(["2025-11-25", MODERN])("in %s is answered though its text changes", async (version, { home, expect }) => {
    const properties = { name: { type: "string" }, at: { type: "string", format: "date-time" } };
    let runs = 0;
    const run = async (_, { ask }) => {
      const message = `Quote ${++runs}, at ${Date.now()}`;
      const { content } = await ask("elicitation/create", { message, requestedSchema: { type: "object", properties } });
      return `booked for ${content.name}`;
    };
    const { url } = await remote(home, { version, tools: [{ name: "book", run }] });
    let hub = await home.configure({ s: { url } }).serve();
    const client = await hub.connect();
    const { id } = await hold(home, client, {}, "s__book");
    await client.end();
    // Only a 2026 server's question outlasts the hub. It gets its answer with a second request.
    if (version === MODERN) hub = await stop(hub.child, "SIGKILL").then(() => home.serve());
    expect(await answer(home, id, "name=Ada", "at=tomorrow 9am")).toContain('"at": Write it like');
    expect(await answer(home, id, "name=Ada")).toContain("It ran: booked for Ada");
    expect(await (await hub.connect()).text("s__book")).toBe("booked for Ada");
    expect([runs, await home.json("inbox")]).toEqual([version === MODERN ? 2 : 1, []]);
  });

  test("that its server gave up on is run again by the owner, and not by its caller", async ({ home, expect }) => {
    const hub = await home.configure({ s: talkative(home) }).serve();
    const client = await hub.connect();
    const args = { asks: true, record: home.file("ran") };
    const question = await hold(home, client, args, "s__write");
    await client.call("s__crash");
    await expect.poll(() => home.json("inbox")).toMatchObject([{ kind: "rerun" }]);
    expect(await answer(home, question.id, "name=Ada")).toContain("The server stopped waiting");
    expect(await client.text("s__write", args)).toContain("Only the owner can have this call run again");
    expect(home.lines("ran")).toEqual(["started"]);
    await answer(home, (await waiting(home))[0].id, "once");
    expect(await answer(home, (await waiting(home))[0].id, "name=Ada")).toContain("It ran: written");
    expect(home.lines("ran")).toEqual(["started", "started", "ended"]);
  });
});

test.concurrent.for(["session", "hub"])(
  "when the %s ends during a first call, nothing runs and no process is left",
  async (what, { home, expect }) => {
    // It would outlive the end of its input and SIGTERM, and run what it was sent.
    const entry = local(home, { startMs: 1000, stubborn: true, starts: home.file("starts") });
    await home.configure({ s: entry }).json("tools", "s");
    const hub = await home.serve();
    const client = await hub.connect();
    const before = home.lines("starts").length;
    client.call("s__slow", { ms: 1, record: home.file("ran") }).catch(() => {});
    await until(() => home.lines("starts").length > before, "the server to start");
    await (what === "session" ? client.end() : hub.close());
    await expect.poll(() => home.running()).toEqual([]);
    expect([home.lines("ran"), hub.child.exitCode]).toEqual([[], what === "session" ? null : 0]);
  },
);
