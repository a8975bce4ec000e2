import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe } from "vitest";
import { everything, filesystem, stop, textOf, until } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { answer, waiting } from "./support/inbox.ts";
import { local, remote, talkative, test } from "./support/test.ts";
import "./fixtures/talkative.js";

describe.concurrent("the inbox, through the command", () => {
  test.for(["legacy", "modern"])(
    "holds a %s client's call across kill -9, and runs it once",
    async (era, { home, expect }) => {
      home.configure({ files: { ...filesystem(home.folder), approval: "destructive" } });
      const { token } = await home.json("token", "create", "--tools", "files__*", "--name", "night job");
      const args = { path: home.file("note"), content: "a private thought" };
      const first = await home.serve();
      const told = await (await first.connect({ era, token })).text("files__write_file", args);
      const [item] = await waiting(home);
      expect(item).toMatchObject({ server: "files", subject: "write_file", arguments: args });
      expect([told, item.caller]).toEqual([expect.stringContaining(item.id), expect.stringContaining("night job")]);
      await stop(first.child, "SIGKILL");
      const state = dirname(home.config);
      const stored = readdirSync(state).filter((name) => name.startsWith("clawspan.db"));
      expect(stored.map((name) => readFileSync(join(state, name), "latin1")).join()).not.toContain(args.content);

      const second = await home.serve();
      expect(await home.run("answer", item.id, "once")).toMatchObject({ code: 2, stderr: /needs a terminal/ });
      expect(await answer(home, item.id, "once")).toContain("Allow once. It ran: Successfully wrote");
      expect(await answer(home, item.id, "deny")).toContain("answered already, in a terminal");
      expect(home.lines("note")).toEqual([args.content]);
      const collected = await (await second.connect({ era, token })).call("files__write_file", args);
      expect([textOf(collected), collected.isError]).toEqual([
        expect.stringMatching(/wrote.*which ran at/s),
        undefined,
      ]);
      await expect.poll(() => home.history()).toMatchObject([{ outcome: "ok" }]);
    },
  );

  test("keeps the reference server's form waiting, and checks the answer", async ({ home, expect }) => {
    const client = await (await home.configure({ e: everything(home.mark) }).serve()).connect();
    const call = async () => textOf(await client.call("e__trigger-elicitation-request"));
    expect(await call()).toContain("awaiting_approval");
    const [{ id }] = await waiting(home);
    expect(await answer(home, id)).toMatch(/name=<string>.*integer=<integer>/s);
    expect(await answer(home, id, "name=Ada", "integer=2.5")).toContain("whole number");
    expect(await answer(home, id, "name=Ada Lovelace", "firstLine=")).toContain("It ran:");
    const result = await call();
    expect(result).toContain('"name": "Ada Lovelace"');
    expect(result).not.toContain("firstLine");
  });

  test("runs a call once for all who wait for it, in any hub", async ({ home, expect }) => {
    home.configure({ s: { ...local(home), approval: "always" } });
    const clients = await Promise.all([1, 2, 3].map(() => home.overStdio()));
    const call = (client) => client.text("s__slow", { ms: 1, record: home.file("ran") });
    const first = call(clients[0]);
    const [{ id }] = await waiting(home);
    const others = clients.slice(1).map(call);
    await answer(home, id, "always");
    for (const told of await Promise.all([first, ...others])) expect(told).toMatch(/slept|awaiting_approval/);
    expect(home.lines("ran")).toEqual(["started"]);
  });

  test("is not emptied by a shell with other variables", async ({ home, expect }) => {
    home.configure({ s: { ...local(home), approval: "always", env: { REGION: ["$", "{REGION:-none}"].join("") } } });
    const hub = await home.serve({ env: { REGION: "north" } });
    (await hub.connect()).call("s__count").catch(() => {});
    await waiting(home);
    await stop(hub.child, "SIGKILL");
    for (let looks = 0; looks < 2; looks++) expect(await home.json("inbox")).toHaveLength(1);
  });

  test("offers to run again a call whose answer came after its server had gone", async ({ home, expect }) => {
    const hub = await home.configure({ s: talkative(home) }).serve();
    (await hub.connect()).call("s__write", { asks: true }).catch(() => {});
    const [{ id }] = await waiting(home);
    await stop(hub.child, "SIGKILL");
    expect(await answer(home, id, "name=Ada")).toContain("The server stopped waiting");
    expect(await home.json("inbox")).toMatchObject([{ kind: "rerun" }]);
  });

  test("with no hub running, answering runs the call in the command's own", async ({ home, expect }) => {
    home.configure({ s: { ...local(home), approval: "always" } });
    const args = ["call", "s__slow", "ms=1", `record=${home.file("ran")}`];
    expect((await home.run(...args)).stderr).toContain("awaiting_approval");
    const [{ id }] = await waiting(home);
    expect(await answer(home, id, "once")).toContain("It ran: slept");
    expect([(await home.run(...args)).stdout, home.lines("ran")]).toEqual([
      expect.stringContaining("slept"),
      ["started"],
    ]);
  });

  test.for(["2025-11-25", MODERN])(
    "keeps a %s task's question when its stream drops",
    async (version, { home, expect }) => {
      const server = await remote(home, { version });
      const client = await (await home.configure({ s: { url: server.url } }).serve()).connect();
      expect(await client.text("s__task")).toContain("awaiting_approval");
      server.server.closeAllConnections();
      if (version !== MODERN) await until(() => server.received("tasks/result").length > 1);
      expect(await answer(home, (await waiting(home))[0].id, "name=Ada")).toContain("It ran: task for Ada");
      expect(await client.text("s__task")).toBe("task for Ada");
    },
  );
});
