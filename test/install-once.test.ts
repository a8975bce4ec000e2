import { chmodSync, existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect } from "vitest";
import { run, save, stop, until } from "./support/basics.ts";
import { needSandbox } from "./support/debian.ts";
import { notesServer, npmRegistry } from "./support/registry.ts";
import { atTerminal } from "./support/terminal.ts";
import { test } from "./support/test.ts";

needSandbox();

const NAME = "@acme/notes";
const npx = (home, spec = NAME, more = {}) => ({ command: "npx", args: ["-y", spec, home.mark], ...more });
const inState = (home, pattern) => globSync(join(dirname(home.config), pattern));
const copies = (home) => inState(home, "packages/*/*").filter((path) => !path.endsWith(".json"));

async function call(home, tool, ...args) {
  const { stdout, stderr } = await home.run("call", tool, ...args);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout);
}

/** Runs the package as npx does, and resolves to the notes file in npx's cache. */
async function runByNpx(home, spec = NAME) {
  await run("npx", ["-y", spec], { cwd: home.folder, env: home.env });
  const [folder] = globSync(home.file(`.npm/_npx/*/node_modules/${NAME}`));
  return join(folder, "notes.txt");
}

describe.concurrent("an npx entry", () => {
  test("is installed once for all who wait, with progress, and then starts directly", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    const gate = Promise.withResolvers();
    registry.gate = gate.promise;
    home.configure({ notes: npx(home, NAME, { connectTimeoutMs: 7500 }) }).limits({ discoveryWaitMs: 0 });
    const written = readFileSync(home.config, "utf8");
    const hub = await home.serve();
    const progress = [];
    const onprogress = (step) => progress.push(step);
    const [one, two] = await Promise.all([hub.connect(), hub.connect()]);
    const calls = [one.call("notes__about", {}, { onprogress }), two.call("notes__about")];
    const otherHub = (await home.overStdio()).inspect("notes__about");
    await until(() => progress.length > 8, "the install to outlast connectTimeoutMs");
    gate.resolve();
    const [first, second] = (await Promise.all(calls)).map(({ content }) => JSON.parse(content[0].text));
    expect(progress[1].message).toMatch(/^Installing @acme\/notes with npm \(\d+ s\)$/);
    expect(progress[1].progress).toBeGreaterThan(progress[0].progress);
    expect(first).toMatchObject({ version: "1.0.0", args: [home.mark], ppid: hub.child.pid });
    expect(first.env.PATH.split(":")[0]).toBe(join(copies(home)[0], "node_modules/.bin"));
    expect(dirname(first.env.NODE_COMPILE_CACHE)).toBe(copies(home)[0]);
    expect([second.folder, (await otherHub).folder]).toEqual([first.folder, first.folder]);
    expect(registry.downloads()).toBe(1);

    registry.publish(NAME, "2.0.0");
    registry.requests.length = 0;
    expect(await (await hub.connect()).inspect("notes__about")).toMatchObject({ version: "1.0.0" });
    expect(await home.status("notes")).toMatchObject({ version: "1.0.0" });
    expect((await home.run("servers")).stdout).toMatch(/VERSION\nnotes .* 1\.0\.0/);
    expect(registry.requests).toEqual([]);
    expect(readFileSync(home.config, "utf8")).toBe(written);
  });

  test("moves with update, which cuts no call, loses no data and keeps a version that works", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0", { files: { "main.js": notesServer("1.0.0", ["old"]) } });
    home.configure({ notes: npx(home) });
    const client = await (await home.serve()).connect();
    await client.call("notes__note", { text: "a" });
    const otherHub = await home.overStdio();
    await otherHub.call("notes__about");

    registry.publish(NAME, "1.1.0", { files: { "main.js": '#!/usr/bin/env node\nthrow new Error("it is broken")' } });
    const failed = await home.run("update");
    expect(failed).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/stays at 1\.0\.0.*1\.1\.0 does not start.*is broken/s),
    });
    expect(copies(home)).toHaveLength(1);

    registry.publish(NAME, "2.0.0", { files: { "main.js": notesServer("2.0.0", ["new"]) } });
    expect((await home.run("doctor")).stdout).toContain(
      "newer version, 2.0.0. To move to it from 1.0.0, use `clawspan update notes`",
    );
    const slow = client.inspect("notes__wait", { file: home.file("go"), text: "b" });
    await until(() => existsSync(home.file("go.waiting")));
    const tools = { added: ["new"], removed: ["old"], changed: ["about"] };
    expect(await home.json("update", "notes")).toMatchObject([{ state: "updated", from: "1.0.0", to: "2.0.0", tools }]);
    for (const each of [client, otherHub]) await until(async () => (await each.names()).includes("notes__new"));
    expect(copies(home)).toHaveLength(2);
    writeFileSync(home.file("go"), "");
    expect(await slow).toMatchObject({ version: "1.0.0", notes: "ab" });
    await until(() => copies(home).length === 1, "the old version to be removed");
    expect(await otherHub.text("notes__about")).toMatch(/"version":"2.0.0".*"notes":"ab"/);
  });

  test("takes over npx's version and data, each entry for itself, and eject hands the data back", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    const cached = await runByNpx(home);
    writeFileSync(cached, "old ");
    registry.publish(NAME, "2.0.0");
    save(home.hostConfig, { mcp: { servers: { one: npx(home), two: npx(home) } } });
    save(home.config, { servers: {} });
    const host = JSON.parse(readFileSync(home.hostConfig, "utf8"));
    save(home.hostConfig, { ...host, plugins: { entries: { clawspan: { enabled: true } } } });
    expect(await home.run("adopt", "--yes")).toMatchObject({ code: 0 });
    expect(await call(home, "one__note", "text=one")).toMatchObject({ version: "1.0.0", notes: "old one" });
    expect(await call(home, "two__note", "text=two")).toMatchObject({ version: "1.0.0", notes: "old two" });
    expect(readFileSync(cached, "utf8")).toBe("old ");

    const { stderr } = await home.run("eject", "--yes");
    expect(readFileSync(cached, "utf8")).toBe("old one");
    const [, kept] = /two: something else has changed .* its own stays in (.*)\.$/m.exec(stderr);
    expect(readFileSync(join(kept, NAME, "notes.txt"), "utf8")).toBe("old two");
    expect(copies(home)).toEqual([]);
  });

  test("that is renamed says where its data is, and gets it back with its name", async ({ home }) => {
    (await npmRegistry(home)).publish(NAME, "1.0.0");
    await call(home.configure({ before: npx(home) }), "before__note", "text=kept");
    const { stderr } = await home.configure({ after: npx(home) }).run("call", "after__about");
    const [, folder] = /it starts without the files in (.*), which/.exec(stderr);
    expect(readFileSync(join(folder, "notes.txt"), "utf8")).toBe("kept");
    await home.run("update");
    expect(await call(home.configure({ before: npx(home) }), "before__about")).toMatchObject({ notes: "kept" });
  });

  test("gets the same version and data back after a kill, a deleted folder and another Node", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    const gate = Promise.withResolvers();
    registry.gate = gate.promise;
    home.configure({ notes: npx(home) });
    const killed = home.spawn(["connect", "notes"]);
    await until(() => registry.downloads() === 1);
    await stop(killed.child, "SIGKILL");
    const [halfDone] = copies(home);
    await until(() => home.running(halfDone).length === 0, "npm to end");
    gate.resolve();
    await call(home, "notes__note", "text=a");
    expect(existsSync(halfDone)).toBe(false);

    registry.publish(NAME, "2.0.0");
    rmSync(inState(home, "packages")[0], { recursive: true });
    const again = await call(home, "notes__about");
    expect(again).toMatchObject({ version: "1.0.0", notes: "a" });

    const script = `#!/bin/sh\n[ "$1" = --version ] && echo v27.0.0 || exec ${process.execPath} "$@"\n`;
    chmodSync(save(home.file("newer/node"), script), 0o755);
    home.env.PATH = `${home.file("newer")}:${home.env.PATH}`;
    const rebuilt = await call(home, "notes__about");
    expect(rebuilt).toMatchObject({ version: "1.0.0", notes: "a" });
    expect(copies(home)).toHaveLength(1);
    expect(rebuilt.folder).not.toBe(again.folder);

    expect((await home.run("remove", "notes")).stderr).toContain("The files that it kept beside its code stay in");
    expect(copies(home)).toEqual([]);
  });

  test("that says @latest is refreshed in the background, a day after the last look", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    home.configure({ notes: npx(home, `${NAME}@latest`), fresh: npx(home, `${NAME}@latest`) });
    await Promise.all([call(home, "notes__about"), call(home, "fresh__about")]);
    const [file] = inState(home, "installs/notes-*/*.pin.json");
    const pin = JSON.parse(readFileSync(file, "utf8"));
    save(file, { ...pin, checkedAt: pin.checkedAt - 25 * 3600_000 });
    registry.publish(NAME, "2.0.0", { files: { "main.js": notesServer("2.0.0", ["new"]) } });
    const gate = Promise.withResolvers();
    registry.gate = gate.promise;
    const hub = await home.serve();
    await until(() => registry.requests.includes(`${NAME}/-/2.0.0.tgz`));
    const [early, late] = [await hub.connect(), await hub.connect()];
    expect(await early.inspect("notes__about")).toMatchObject({ version: "1.0.0" });
    gate.resolve();
    await until(async () => (await late.names()).includes("notes__new"));
    expect(await late.inspect("notes__about")).toMatchObject({ version: "2.0.0" });
    expect(await early.inspect("notes__about")).toMatchObject({ version: "1.0.0" });
    expect(await late.inspect("fresh__about")).toMatchObject({ version: "1.0.0" });
    await hub.close();
    expect((await home.run("tools", "notes")).stdout).toContain("notes__new");
  });

  test("uses its cwd's .npmrc, its range and any kind of program, and keeps its keys from scripts", async ({
    home,
  }) => {
    const token = "registry-token-0123456789";
    const cwd = dirname(save(home.file("project/package.json"), {}));
    const registry = await npmRegistry(home, { npmrc: join(cwd, ".npmrc"), token });
    const auth = `${registry.origin.replace("http:", "")}/:_authToken=\${NPM_TOKEN}\n`;
    writeFileSync(join(cwd, ".npmrc"), auth, { flag: "a" });
    const files = { "main.js": notesServer("1.0.0"), "start.sh": '#!/bin/sh\nexec other from-shell "$@"\n' };
    const scripts = { postinstall: `env > ${home.file("script-env")}` };
    registry.publish(NAME, "1.0.0", { files, scripts, bin: { other: "main.js", notes: "start.sh" } });
    registry.publish(NAME, "2.0.0");
    const env = { NPM_TOKEN: token, NOTES_API_KEY: "key-0123456789", SKIP_BROWSER: "1" };
    home.configure({ notes: npx(home, `${NAME}@^1`, { cwd, env }), gone: npx(home, "gone", { cwd, env }) });
    expect(await call(home, "notes__about")).toMatchObject({
      version: "1.0.0",
      args: ["from-shell", home.mark],
      env: { NOTES_API_KEY: env.NOTES_API_KEY },
    });
    expect(home.lines("script-env")).toContain("SKIP_BROWSER=1");
    expect(`${home.lines("script-env")}`).not.toContain(env.NOTES_API_KEY);
    expect(inState(home, "packages/*/*/.npmrc")).toEqual([]);
    const { stdout } = await home.run("update");
    expect(stdout).toContain(
      "notes: 1.0.0 is the newest that its entry allows.\n  For 2.0.0, use `clawspan set notes args.",
    );
    expect(stdout).toMatch(/npm could not install gone:\s+npm error code E404/);
  });

  test("with a sandbox is installed confined, and apart from its unconfined copy", async ({ home }) => {
    const token = "registry-token-0123456789";
    const registry = await npmRegistry(home, { token });
    writeFileSync(home.file(".npmrc"), `${registry.origin.replace("http:", "")}/:_authToken=${token}\n`, { flag: "a" });
    const key = save(home.file(".ssh/id"), "private");
    const postinstall = `echo built $(cat ${key} ~/.npmrc) > notes.txt; touch ${home.file("touched")}; true`;
    registry.publish(NAME, "1.0.0", { scripts: { postinstall } });
    home.configure({ notes: npx(home) });
    const open = await call(home, "notes__about");
    expect(open.notes).toContain("built private");
    rmSync(home.file("touched"));

    registry.publish(NAME, "2.0.0");
    home.configure({ notes: npx(home, NAME, { sandbox: true }) });
    const confined = await call(home, "notes__about");
    expect(confined).toMatchObject({ version: "1.0.0", notes: expect.stringMatching(/^built .*registry=/) });
    expect(confined.notes).not.toMatch(/private|token/i);
    expect(existsSync(home.file("touched"))).toBe(false);
    expect(confined.folder).not.toBe(open.folder);
    const refused = await home.run("call", "notes__note", "text=more");
    expect(refused.stdout + refused.stderr).toMatch(/does not let it write .* point it at its data folder/);
    expect(await home.json("update")).toMatchObject([{ state: "updated", to: "2.0.0" }]);
  });

  test("shows its install at the terminal of add, which the saved entry then uses", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    const gate = Promise.withResolvers();
    registry.gate = gate.promise;
    const adding = atTerminal(home, "add", "--sandbox", "notes", "--", "npx", "-y", NAME);
    await adding.answer(`Installing ${NAME} with npm`, "");
    gate.resolve();
    expect((await adding.ended).text).toContain("version 1.0.0 is installed");
    expect(await call(home, "notes__about")).toMatchObject({ version: "1.0.0" });
    expect(registry.downloads()).toBe(1);
  });

  test("runs as written when it has an option that we do not know", async ({ home }) => {
    (await npmRegistry(home)).publish(NAME, "1.0.0");
    home.configure({ notes: { command: "npx", args: ["-y", "--foreground-scripts", NAME, home.mark] } });
    expect((await call(home, "notes__about")).folder).toContain("/_npx/");
    expect(copies(home)).toEqual([]);
  });

  test("runs as written when its project has the package", async ({ home }) => {
    const registry = await npmRegistry(home);
    registry.publish(NAME, "1.0.0");
    const cwd = dirname(save(home.file("project/package.json"), {}));
    await run("npm", ["install", NAME], { cwd, env: home.env });
    home.configure({ notes: npx(home, NAME, { cwd }) });
    expect(await call(home, "notes__about")).toMatchObject({ folder: join(cwd, "node_modules", NAME) });
    expect(copies(home)).toEqual([]);
  });
});
