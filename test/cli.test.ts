import { chmodSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { describe, expect } from "vitest";
import { everything, ROOT, save, textOf, until } from "./support/basics.ts";
import { atTerminal, DOWN, ENTER, ESCAPE } from "./support/terminal.ts";
import { local, remote, talkative, test } from "./support/test.ts";

describe.concurrent("the command", () => {
  test("call takes JSON and key=value, by the tool's schema", async ({ home }) => {
    home.configure({ s: local(home) });
    const result = await home.json("call", "s__inspect", '{"a":{"b":1}}', "zip=01234", "n=5", "list=[1,2]");
    expect(JSON.parse(textOf(result)).args).toEqual({ a: { b: 1 }, zip: "01234", n: 5, list: [1, 2] });
  });

  test("exit codes: 0 done, 1 failed, 2 wrong usage", async ({ home }) => {
    home.configure({ s: local(home) });
    expect(await home.run("call", "s__echo", "text=hi")).toEqual({ code: 0, stdout: "hi\n", stderr: "" });
    for (const flag of ["true", '"true"'])
      expect((await home.run("call", "s__reply", `{result:{isError:${flag},content:[]}}`)).code).toBe(1);
    expect(await home.run("call", "s__ecoh")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('mean "s__echo"'),
    });
    expect((await home.run("call", "s__echo", "stray")).code).toBe(2);
    expect((await home.run("frobnicate")).code).toBe(2);
  });

  test("a server's text cannot drive the terminal", async ({ home }) => {
    const { stdout } = await home.configure({ s: local(home) }).run("call", "s__echo", "text=\u001b[2Jhi");
    expect(stdout).toBe("\uFFFD[2Jhi\n");
  });

  test("commands go through a hub that runs on the same config, and only that", async ({ home }) => {
    await home.configure({ s: local(home) }).serve();
    const count = async (...args) => textOf(await home.json("call", "s__count", ...args));
    expect([await count(), await count()]).toEqual(["1", "2"]);
    expect(await count("--config", save(home.file("other.json"), { servers: { s: local(home) } }))).toBe("1");
    await home.run("disconnect", "s");
    expect(home.running()).toEqual([]);
    await home.run("connect", "s");
    expect(home.running()).toHaveLength(1);
  });

  test("a call whose hub dies has an unknown outcome, and is not made again", async ({ home }) => {
    let runs = 0;
    const { url } = await remote(home, { tools: [{ name: "pay", run: () => new Promise(() => runs++) }] });
    const hub = await home.configure({ s: { url } }).serve();
    const call = home.run("call", "s__pay");
    await until(() => runs > 0, "the call");
    hub.child.kill("SIGKILL");
    expect(await call).toMatchObject({ code: 1, stderr: expect.stringContaining("The outcome is unknown.") });
    expect(runs).toBe(1);
  });

  test("a call through a hub arrives whole, loads nothing slow, and passes a hub that turns it away", async ({
    home,
  }) => {
    await home.configure({ s: local(home) }).serve();
    const folder = join(home.state, "clawspan/hubs");
    const [name] = globSync("*", { cwd: folder });
    const card = JSON.parse(readFileSync(join(folder, name), "utf8"));
    save(join(folder, name.replace("-1-", "-0-")), { ...card, secret: "another's" });
    const spy = save(
      home.file("spy.cjs"),
      'process.on("exit", () => console.error(process.moduleLoadList.join("\\n")))',
    );
    const text = "é😀\n{".repeat(12_000);
    const env = { NODE_OPTIONS: `--require=${spy}` };
    const { stdout, stderr } = await home.run("call", "s__echo", `text=${text}`, { env });
    expect(stdout).toBe(`${text}\n`);
    expect(stderr.match(/(?<=^NativeModule )(net|http|crypto|child_process|sqlite)$/gm)).toEqual(["net"]);
  });

  test("search prints the best tools first, each with how to call it", async ({ home }) => {
    home.configure({ a: local(home), b: local(home) });
    expect((await home.json("search", "counts", "calls"))[0]).toMatchObject({ name: "a__count", inputSchema: {} });
    expect((await home.run("search", "says it back")).stdout).toMatch(
      /^a__echo\(text\?: string\)\n {2}Says it back\.\n/,
    );
    expect(await home.json("search", "a", "b")).toHaveLength(8);
    expect(await home.json("search", "zebra")).toEqual([]);
  });

  test("prompt lists a server's prompts, and fills one in", async ({ home }) => {
    home.configure({ s: local(home) });
    expect((await home.run("prompt", "s")).stdout).toBe("• greet who=…: Greets someone.\n");
    expect((await home.run("prompt", "s", "greet", "who=1.50")).stdout).toBe("Hello, 1.50\n");
    expect(await home.run("prompt", "s", "greet", "hwo=x")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('mean "who"'),
    });
  });

  test("logs shows what a server said in an earlier run", async ({ home }) => {
    await home.configure({ s: local(home), quiet: local(home) }).run("call", "s__crash", "words=farewell");
    expect((await home.run("logs")).stdout).toMatch(/^\d{4}-\d\d-\d\d [\d:]{8} {2}s .*farewell/m);
    expect(await home.json("logs", "s", "-n", "1")).toMatchObject([{ server: "s" }]);
    expect(await home.json("logs", "quiet")).toEqual([]);
    expect((await home.run("logs", "quite")).stderr).toContain('Did you mean "quiet"?');
  });

  test("logs has what a server sends as log messages, and with debug so has stderr", async ({ home }) => {
    for (const debug of [false, true]) {
      const { stderr } = await home.configure({ s: talkative(home) }, { debug }).run("call", "s__log");
      expect(stderr.includes("a line at error")).toBe(debug);
      expect((await home.run("logs", "s")).stdout).toContain("error: a line at error");
    }
  });

  test("an image is saved to a file, also through a running hub", async ({ home }) => {
    await home.configure({ s: local(home) }).serve();
    const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    const result = { content: [{ type: "image", mimeType: "image/png", data }] };
    const { stdout } = await home.run("call", "s__reply", JSON.stringify({ result }), { env: { TMPDIR: home.folder } });
    expect(readFileSync(/^\[image saved to (.*\.png)\]$/m.exec(stdout)[1], "base64")).toBe(data);
  });

  test("with no terminal, an approval goes to the inbox", async ({ home }) => {
    const hub = await home.configure({ s: { ...local(home), approval: "always" } }).serve();
    expect(await home.run("call", "s__count")).toMatchObject({ code: 1, stderr: expect.stringContaining(hub.origin) });
  });

  test("every command's help has an example, and the manual has every command and option", async ({ home }) => {
    const manual = readFileSync(join(ROOT, "docs/commands.md"), "utf8");
    const names = (await home.run("--help")).stdout.split("Commands:")[1].match(/(?<=^ {2})(?!help)[a-z-]+/gm);
    expect(names).toContain("auth");
    for (const name of names) {
      const { stdout } = await home.run(name, "--help");
      expect(stdout).toMatch(new RegExp(`Example:\\n {2}clawspan ${name}\\b`));
      const rows = manual.split("\n").filter((line) => new RegExp(`^\\| \`${name}[ \`]`).test(line));
      const options = stdout.split("Global Options:")[0].match(/(?<=^ {2}(?:-\w, )?)--(?!help)[\w-]+/gm) ?? [];
      for (const word of [name, ...options]) expect(rows.join("\n"), name).toContain(word);
    }
  });

  test("an older Node gets one line that says what to install", async ({ home }) => {
    const older = save(home.file("older.cjs"), 'Object.defineProperty(process, "version", { value: "v24.15.0" })');
    const { code, stderr } = await home.run("servers", { env: { NODE_OPTIONS: `--require=${older}` } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^Clawspan needs Node 26\.1 or later[^\n]*\n$/)]);
  });

  test("what a hub loads late goes through `lazy`, so that it outlives a reload of the plugin's files", () => {
    // These are no part of a hub: they end with the copy of the plugin that registered them.
    const perCopy = ["src/openclaw/plugin.ts", "src/openclaw/pdf-tool.ts"];
    const hubs = globSync("src/**/*.ts", { cwd: ROOT, exclude: ["src/cli/**", ...perCopy] });
    const late = hubs.flatMap((file) => readFileSync(join(ROOT, file), "utf8").match(/.*\bimport\(".*/g) ?? []);
    expect(late.length).toBeGreaterThan(10);
    expect(late.filter((line) => !/\b(lazy|from)\(/.test(line))).toEqual([]);
  });

  test("the package is well formed", async () => {
    expect((await publint({ pkgDir: ROOT, level: "warning", pack: "npm" })).messages).toEqual([]);
  });
});

describe.concurrent.for(["its own hub", "a running hub"])("at a terminal, on %s", (where) => {
  const prepare = (home, servers) => (home.configure(servers) && where === "a running hub" ? home.serve() : undefined);

  test("an approval is a prompt, and 'always' holds until it is revoked", async ({ home }) => {
    await prepare(home, { s: { ...local(home), approval: "always" } });
    const decide = async (keys) => {
      const terminal = atTerminal(home, "call", "s__echo", "text=hello");
      await terminal.answer("Deny", keys);
      return terminal.ended;
    };
    expect(await decide(DOWN + ENTER)).toMatchObject({
      code: 0,
      text: expect.stringMatching(/"text": "hello".*\nhello\r\n$/s),
    });
    expect((await home.run("call", "s__echo", "text=again")).stdout).toBe("again\n");
    expect((await home.run("approvals")).stdout).toMatch(/^s +echo +the shell/m);
    expect((await home.run("approvals", "revoke", "s", "count")).code).toBe(1);
    expect(await home.json("approvals", "revoke", "s", "echo")).toEqual({ revoked: 1 });
    expect(await decide(ESCAPE)).toMatchObject({ code: 1, text: expect.stringContaining("not approved") });
  });

  test("a server's form is filled in field by field", async ({ home }) => {
    await prepare(home, { s: everything(home.mark) });
    const terminal = atTerminal(home, "call", "s__trigger-elicitation-request");
    await terminal.answer("legal name", ENTER);
    await terminal.answer("needs an answer", `Ada${ENTER}`);
    await terminal.answer("Yes", DOWN + ENTER);
    for (const field of ["String with default", "email format", "uri format", "date format"])
      await terminal.answer(field, ENTER);
    await terminal.answer("Integer", `\u007f\u007f500${ENTER}`);
    await terminal.answer("At most 100", `\u007f${ENTER}`);
    for (const field of ["Number in range", "Untitled Single", "Untitled Multiple"])
      await terminal.answer(field, ENTER);
    await terminal.answer("Titled Single", DOWN + ENTER);
    for (const field of ["Titled Multiple", "Legacy Titled"]) await terminal.answer(field, ENTER);
    const { code, text } = await terminal.ended;
    expect(code).toBe(0);
    const answer = JSON.parse(text.split("Raw result:")[1]);
    expect(answer.content).toMatchObject({
      name: "Ada",
      check: true,
      integer: 50,
      number: 3.14,
      titledSingleSelectEnum: "hero-2",
    });
    expect(answer.content).not.toHaveProperty("email");
  });

  test("a server's link is opened only if the person agrees", async ({ home }) => {
    await prepare(home, { s: everything(home.mark) });
    home.env.BROWSER = save(home.file("browser"), `#!/bin/sh\necho "$1" >> ${home.file("opened")}\n`);
    chmodSync(home.env.BROWSER, 0o755);
    for (const key of ["n", "y"]) {
      const terminal = atTerminal(home, "call", "s__trigger-url-elicitation", `url=https://link.test/${key}`);
      await terminal.answer(`Open https://link.test/${key}`, key);
      expect((await terminal.ended).text).toMatch(key === "y" ? /accept/ : /decline/);
    }
    await until(() => home.lines("opened").length > 0);
    expect(home.lines("opened")).toEqual(["https://link.test/y"]);
  });

  test("there is colour, and a slow call shows its progress", async ({ home }) => {
    await prepare(home, { s: local(home), broken: { command: "no-such-program" } });
    expect((await atTerminal(home, "servers").ended).raw).toContain("\u001b[31mfailed");
    expect((await home.run("servers")).stdout).not.toContain("\u001b");
    const slow = atTerminal(home, "call", "s__slow", "ms=100000", "steps=1000");
    await slow.answer("/1000", "\u0003");
    expect((await slow.ended).code).not.toBe(0);
  });
});
