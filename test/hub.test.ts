import { describe, expect } from "vitest";
import { save, textOf, until } from "./support/basics.ts";
import { local, remote, test } from "./support/test.ts";

describe.concurrent("the catalog", () => {
  test("lists start no process once it is stored, and are the same bytes each time", async ({ home }) => {
    home.configure({ s: local(home, { starts: home.file("starts") }) });
    const first = await home.run("tools", "--json");
    const client = await (await home.serve()).connect();
    expect((await client.listTools()).tools).toEqual(JSON.parse(first.stdout));
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(["s__greet"]);
    expect((await client.listResources()).resources).toHaveLength(2);
    expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(1);
    expect((await home.run("tools", "--json")).stdout).toBe(first.stdout);
    expect([home.lines("starts").length, home.running()]).toEqual([1, []]);
  });

  test("it is read again whenever its server starts", async ({ home }) => {
    const options = { names: ["old"] };
    home.configure({ s: { url: (await remote(home, options)).url } });
    const names = async () => (await home.json("tools", "s")).map(({ name }) => name);
    expect(await names()).toEqual(["s__old"]);
    options.names.push("new");
    expect(await names()).toEqual(["s__old"]);
    await home.run("call", "s__old");
    expect(await names()).toEqual(["s__new", "s__old"]);
  });

  test("toolPrefix names a server's tools, and a server that is not enabled has none", async ({ home }) => {
    const entry = local(home, { names: ["t"] });
    home.configure({ s: { ...entry, toolPrefix: "short" }, off: { ...entry, enabled: false } });
    expect((await home.json("tools", "s")).concat(await home.json("tools"))).toMatchObject(
      Array(2).fill({ name: "short__t" }),
    );
    expect((await home.run("call", "short__t")).stdout).toBe("ran t\n");
    expect((await home.run("call", "off__t")).stderr).toContain("turned off");
  });

  test("a list does not wait for a late server, which arrives by list_changed", async ({ home }) => {
    const gate = Promise.withResolvers();
    const late = await remote(home, { intercept: () => gate.promise });
    const servers = { late: { url: late.url, connectTimeoutMs: 60_000 }, quick: { url: (await remote(home)).url } };
    home.configure({ ...servers, hangs: local(home, { hang: true }) });
    const hub = await home.limits({ discoveryWaitMs: undefined }).serve();
    await home.json("tools", "quick");
    const client = await hub.connect();
    expect(new Set((await client.names()).map((name) => name.split("__")[0]))).toEqual(new Set(["quick"]));
    client.heard.length = 0;
    gate.resolve();
    await client.hears("tools/list_changed");
    expect(await client.names()).toContain("late__echo");
  });

  test("a connection's own tools are shown to its caller alone", async ({ home }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const [one, other] = [await hub.connect(), await hub.connect()];
    await one.call("s__publish", { name: "mine" });
    expect(await one.text("s__mine")).toBe("ran mine");
    expect(await one.names()).toContain("s__mine");
    expect(await other.names()).not.toContain("s__mine");
  });

  test("a resource is read from the server that has it, even where URIs collide", async ({ home }) => {
    home.configure({ a: local(home, { label: "a" }), b: local(home, { label: "b" }) });
    const client = await (await home.serve()).connect();
    const { resources } = await client.listResources();
    const texts = [];
    for (const { uri } of resources) texts.push((await client.readResource({ uri })).contents[0].text);
    expect(texts).toEqual(["note://a of a", "note://common of a", "note://b of b", "note://common of b"]);
    await expect(client.readResource({ uri: "note://common" })).rejects.toThrow("Several servers");
  });

  test("odd names are callable by their alias and by their real name", async ({ home }) => {
    const names = ["repo.delete", "repo-delete", "x".repeat(128), "with space"];
    const client = await (await home.configure({ s: local(home, { names }) }).serve()).connect();
    const { tools } = await client.listTools();
    const ran = await Promise.all(tools.map(({ name }) => client.text(name)));
    expect(ran.toSorted()).toEqual(names.map((name) => `ran ${name}`).sort());
    for (const name of names) expect(await client.text(`s__${name}`)).toBe(`ran ${name}`);
    expect(tools.find(({ name }) => name.startsWith("s__xxx")).description).toContain("x".repeat(128));
  });

  test("a filtered tool is neither listed nor called, under any name", async ({ home }) => {
    const names = ["read.file", "read.secret", "write"];
    home.configure({ s: { ...local(home, { names }), toolFilter: { include: ["read*"], exclude: ["*secret"] } } });
    const hub = await home.serve();
    const [all, one] = [await hub.connect(), await hub.connect({ path: "/s" })];
    expect([await all.names(), await one.names()]).toEqual([["s__read-file"], ["read.file"]]);
    for (const name of ["s__write", "s__read.secret", "s__read-secret"])
      await expect(all.call(name)).rejects.toThrow("no tool");
    await expect(one.call("read.secret")).rejects.toThrow("no tool");
  });
});

describe.concurrent("the pool", () => {
  test.for([
    ["session", ["1", "2", "1"], 2],
    ["shared", ["1", "2", "3"], 1],
  ])("sharing: %s", async ([sharing, counts, processes], { home, expect }) => {
    const hub = await home.configure({ s: { ...local(home), sharing } }).serve();
    const [one, other] = [await hub.connect(), await hub.connect()];
    expect([await one.text("s__count"), await one.text("s__count"), await other.text("s__count")]).toEqual(counts);
    expect(home.running()).toHaveLength(processes);
    await one.end();
    await expect.poll(() => home.running().length).toBe(1);
  });

  test("calls that come together start one process", async ({ home }) => {
    await home.configure({ s: local(home, { starts: home.file("starts") }) }).json("tools");
    const client = await (await home.serve()).connect();
    const counts = await Promise.all(Array.from({ length: 8 }, () => client.text("s__count")));
    expect([new Set(counts).size, home.lines("starts").length]).toEqual([8, 2]);
  });

  test("idleTimeoutMs ends a connection, but never in mid-call", async ({ home, expect }) => {
    const client = await (await home.configure({ s: { ...local(home), idleTimeoutMs: 200 } }).serve()).connect();
    expect(await client.text("s__slow", { ms: 800 })).toBe("slept");
    await expect.poll(() => home.running()).toEqual([]);
    expect(textOf(await client.call("s__count"))).toContain("started afresh");
  });

  test("maxConcurrentServers closes what holds no state, and otherwise refuses", async ({ home, expect }) => {
    const plain = { url: (await remote(home, { stateless: true })).url };
    home.configure({ a: local(home), b: local(home), c: local(home), plain }, { maxConcurrentServers: 2 });
    const hub = await home.serve();
    const [one, other] = [await hub.connect(), await hub.connect()];
    await expect.poll(async () => (await one.names()).filter((name) => name.endsWith("echo"))).toHaveLength(4);
    for (const name of ["plain", "a", "b"]) expect(await one.text(`${name}__count`)).toBe("1");
    expect(await other.text("a__count")).toBe("1");
    expect(await other.text("c__count")).toMatch(/"maxConcurrentServers" is 2 and these are in use: a, b/);
    expect(await one.text("a__count")).toBe("2");
    await one.end();
    expect(await other.text("c__count")).toBe("1");
  });
});

describe.concurrent("a live config", () => {
  test("only changed servers are touched, and calls in flight finish", async ({ home, expect }) => {
    const kept = local(home);
    const client = await (await home.configure({ kept, changed: local(home), gone: local(home) }).serve()).connect();
    await client.call("kept__count");
    const record = home.file("ran");
    const inFlight = ["changed", "gone"].map((name) => client.text(`${name}__slow`, { ms: 3000, record }));
    await until(() => home.lines("ran").length === 2);
    const changed = local(home, { names: ["other"] });
    home.configure({ kept: { ...kept, requestTimeoutMs: 9000 }, changed, added: local(home, { names: ["new"] }) });
    await expect
      .poll(async () => (await client.names()).filter((name) => !name.startsWith("kept")))
      .toEqual(["added__new", "changed__other"]);
    expect(await Promise.all(inFlight)).toEqual(["slept", "slept"]);
    expect(await client.text("kept__count")).toBe("2");
    await expect.poll(() => home.running().length).toBe(1);
  });

  test("a file that does not parse leaves the last good one running", async ({ home }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const client = await hub.connect();
    await client.call("s__count");
    save(home.config, "{ servers: { oops");
    await until(() => hub.stderr.includes("config.json does not parse"));
    expect(await client.text("s__count")).toBe("2");
  });

  test("a variable that is added to .env turns its server on", async ({ home, expect }) => {
    const client = await (await home.configure({ s: { ...local(home), env: { K: "${LATER}" } } }).serve()).connect();
    expect(await client.names()).toEqual([]);
    save(home.dotenv, "LATER=now");
    await expect.poll(client.names).toContain("s__echo");
  });
});

test("a new idleTimeoutMs ends connections that are idle already", async ({ home }) => {
  const client = await (await home.configure({ s: local(home) }).serve()).connect();
  await client.call("s__count");
  expect(home.running()).toHaveLength(1);
  home.configure({ s: { ...local(home), idleTimeoutMs: 200 } });
  await until(() => home.running().length === 0);
});
