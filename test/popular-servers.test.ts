import { once } from "node:events";
import { chmodSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join, resolve } from "node:path";
import { describe, expect } from "vitest";
import { InstallFolders } from "../src/sources/process/install/folders.ts";
import { Store } from "../src/store/store.ts";
import { save } from "./support/basics.ts";
import { CHROMIUM_FLAGS, chromium } from "./support/chromium.ts";
import { actionsOf, notesOf, parsed, text } from "./support/configs.ts";
import { local, test } from "./support/test.ts";

const CHROMIUM = chromium();
const PLAYWRIGHT = resolve("node_modules/.bin/playwright-mcp");
const DEVTOOLS = resolve("node_modules/.bin/chrome-devtools-mcp");
const MEMORY = "@modelcontextprotocol/server-memory";
const doctor = async (home) => Object.fromEntries((await home.json("doctor")).servers.map((each) => [each.name, each]));

/** The address of a site whose pages are titled with their path and cookies. /apple sets one. */
async function cookieSite(home) {
  const site = createServer(({ url, headers }, response) => {
    response.writeHead(200, { "content-type": "text/html", ...(url === "/apple" && { "set-cookie": "from=apple" }) });
    response.end(`<title>${url} ${headers.cookie ?? "no cookie"}</title>`);
  });
  await once(home.keep(site).listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${site.address().port}`;
}

describe.concurrent("popular servers", () => {
  test("Playwright works in two conversations at once, and neither sees the other's tabs or cookies", async ({
    home,
  }) => {
    const site = await cookieSite(home);
    const own = { browser: { launchOptions: { executablePath: CHROMIUM, args: CHROMIUM_FLAGS } } };
    const line = [
      "add",
      "web",
      "--",
      PLAYWRIGHT,
      "--no-sandbox",
      "--config",
      save(home.file(`${home.mark}.json`), own),
    ];
    expect(notesOf(await home.json(...line)).web).toMatch(/it works.*\nadded "--isolated"[^\n]*$/);
    expect(actionsOf(await home.json(...line))).toEqual({ web: "unchanged" });

    const hub = await home.serve();
    const [one, other] = [await hub.connect(), await hub.connect()];
    const open = (client, path) => client.text("web__browser_navigate", { url: site + path });
    const tabs = (client) => client.text("web__browser_tabs", { action: "list" });
    await Promise.all([open(one, "/apple"), open(other, "/pear")]);
    expect(await open(one, "/apple")).toContain("/apple from=apple");
    expect(await open(other, "/pear")).toContain("/pear no cookie");
    const [first, second] = [await tabs(one), await tabs(other)];
    expect([first.match(/apple|pear/g), second.match(/apple|pear/g)].map((words) => [...new Set(words)])).toEqual([
      ["apple"],
      ["pear"],
    ]);
  });

  test("Chrome DevTools finds a browser with no display, and each conversation has its own", async ({ home }) => {
    const site = await cookieSite(home);
    const offline = ["USAGE_STATISTICS", "UPDATE_CHECKS"].flatMap((what) => [
      "--env",
      `CHROME_DEVTOOLS_MCP_NO_${what}=1`,
    ]);
    const flags = [`--user-agent=${home.mark}`, ...CHROMIUM_FLAGS].map((flag) => `--chrome-arg=${flag}`);
    const added = await home.json("add", ...offline, "web", "--", DEVTOOLS, "--no-performance-crux", ...flags);
    expect(notesOf(added).web).toMatch(/it works.*added "--isolated".*added "--headless"/s);

    const hub = await home.serve();
    const [one, other] = [await hub.connect(), await hub.connect()];
    const open = (client, path) => client.text("web__new_page", { url: site + path, timeout: 60_000 });
    expect(await open(one, "/apple")).toContain("/apple no cookie");
    const pages = await open(other, "/pear");
    expect(pages).toContain("/pear no cookie");
    expect(pages).not.toContain("apple");
    expect(await open(one, "/plum")).toContain("/plum from=apple");
  });

  test("memory keeps what an earlier npx run saved, and a replaced entry keeps what came after", async ({ home }) => {
    const entity = (name) => ({ name, entityType: "fruit", observations: [] });
    const earlier = home.file(`.npm/_npx/0123/node_modules/${MEMORY}/dist/memory.jsonl`);
    save(earlier, JSON.stringify({ type: "entity", ...entity("apple") }));
    const line = ["--no-probe", "m", "--", "npx", "-y", MEMORY];
    expect(notesOf(await home.json("add", ...line)).m).toContain(`copied its earlier data from ${earlier}`);

    // The same entry, on the package that is installed here.
    const { env, sharing } = parsed(home.config).servers.m;
    home.configure({ m: { command: resolve("node_modules/.bin/mcp-server-memory"), env, sharing } });
    const client = await home.overStdio();
    await client.call("m__create_entities", { entities: [entity("pear")] });
    expect(await client.text("m__read_graph")).toMatch(/apple.*pear/s);
    await client.close();
    expect(actionsOf(await home.json("add", "--force", ...line))).toEqual({ m: "replace" });
    expect(text(parsed(home.config).servers.m.env.MEMORY_FILE_PATH)).toMatch(/apple.*pear/s);
    const { stdout, stderr } = await home.run("remove", "m");
    expect(stdout + stderr).toContain(`Its data stays in ${dirname(env.MEMORY_FILE_PATH)}`);
  });

  test("an entry's own earlier data comes before what another program has saved since", async ({ home }) => {
    const { kept } = InstallFolders.of(dirname(home.config), "m");
    utimesSync(save(join(kept, MEMORY, "dist/memory.jsonl"), "its own"), 1, 1);
    const other = save(home.file(`.npm/_npx/0123/node_modules/${MEMORY}/dist/memory.jsonl`), "another's");
    const added = await home.json("add", "--no-probe", "m", "--", "npx", "-y", MEMORY);
    expect(notesOf(added).m).toContain(`left other data in ${other}`);
    expect(text(parsed(home.config).servers.m.env.MEMORY_FILE_PATH)).toBe("its own");
  });

  test("sqlite gets a database in its data folder, and --no-probe starts nothing", async ({ home }) => {
    for (const name of ["uv", "uvx"]) {
      chmodSync(save(home.file(`bin/${name}`), `#!/bin/sh\necho ${name} "$@" >> ${home.file("ran")}\nexit 1`), 0o755);
    }
    home.env.PATH = `${home.file("bin")}:${home.env.PATH}`;
    const { code, stdout, stderr } = await home.run("add", "--no-probe", "db", "--", "uvx", "mcp-server-sqlite");
    const database = join(home.state, "clawspan/servers/db/data/sqlite.db");
    expect([code, stderr, home.lines("ran")]).toEqual([0, "", []]);
    expect(
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => line.trim()),
    ).toEqual([
      `Saved in ${home.config}:`,
      `add  db  uvx mcp-server-sqlite --db-path ${database}`,
      `- added "--db-path", "${database}" to its "args", so that its database does not depend on the folder that Clawspan is started in`,
    ]);
    expect(parsed(home.config).servers.db).toEqual({
      command: "uvx",
      args: ["mcp-server-sqlite", "--db-path", database],
    });
  });

  test("doctor offers to copy earlier data, but not over what is in the data folder", async ({ home }) => {
    const command = save(home.file(`node_modules/${MEMORY}/mcp-server-memory`), '#!/bin/sh\nexec "$REAL"');
    chmodSync(command, 0o755);
    save(home.file(`node_modules/${MEMORY}/dist/memory.jsonl`), "older");
    home.configure({
      m: { command, env: { REAL: resolve("node_modules/.bin/mcp-server-memory") }, sharing: "shared" },
    });
    const advice = async () => (await doctor(home)).m.warnings[0];
    const [, file] = / && cp \S+ (\S+)$/.exec(await advice());
    save(file, "newer");
    expect(await advice()).toMatch(/mkdir -p \S+$/);
  });

  test("doctor says what an entry lacks, and which servers cannot run twice", async ({ home }) => {
    const locking = (name) => local(home, { quirk: "lock", lock: home.file(name) });
    home.configure({
      web: { command: PLAYWRIGHT },
      memory: { command: resolve("node_modules/.bin/mcp-server-memory"), sharing: "shared" },
      locks: locking("a"),
      cured: { ...locking("b"), sharing: "shared" },
      plain: local(home),
    });
    const { web, memory, locks, cured, plain } = await doctor(home);
    expect(web.failure).toEqual({
      step: "second copy",
      problem: expect.stringContaining("`clawspan set web args+=--isolated`"),
    });
    expect(memory.warnings).toEqual([
      expect.stringMatching(/^Use `clawspan set memory env.MEMORY_FILE_PATH=.*memory.jsonl`.*mkdir -p/),
    ]);
    expect(locks.failure).toEqual({
      step: "second copy",
      problem: expect.stringMatching(/EEXIST.*clawspan set locks sharing=shared/s),
    });
    expect([cured.state, cured.passed.at(-1), plain.state, plain.passed.at(-1)]).toEqual([
      "ok",
      "schemas",
      "ok",
      "second copy",
    ]);

    const store = await Store.open(dirname(home.config));
    const notes = store.query("SELECT * FROM notes WHERE key LIKE 'copies %'").map(Object.values);
    await store.close();
    const recorded = Object.fromEntries(notes.map(([key, value]) => [key.split(" ")[1], JSON.parse(value)]));
    expect(recorded).toEqual({ web: "cannot", locks: "cannot", plain: "works" });
  });
});
