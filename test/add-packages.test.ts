import { chmodSync, existsSync } from "node:fs";
import { beforeAll, describe, expect } from "vitest";
import { save } from "./support/basics.ts";
import { notesOf, parsed, text } from "./support/configs.ts";
import { needSandbox } from "./support/debian.ts";
import { mcpRegistry, packaged, remoteAt, secretInput, serverJson } from "./support/mcp-registry.ts";
import { notesServer, npmRegistry } from "./support/registry.ts";
import { atTerminal, ENTER } from "./support/terminal.ts";
import { remote, test } from "./support/test.ts";

const NOTES = "io.github.ann/notes-mcp";

async function listing(home, ...servers) {
  const { url } = home.keep(await mcpRegistry({ servers }));
  home.configure({}, { registry: url });
}

/** Its install script and its program each try to leave a file in the user's home folder. */
async function publishNotes(home) {
  const npm = await npmRegistry(home);
  const leave = (name) => `try { require("node:fs").writeFileSync("${home.file(name)}", "") } catch {}`;
  const files = {
    "main.js": `${notesServer("1.0.0")}\n${leave("ran")}`,
    "install.js": `${leave("installed")}\nrequire("node:fs").writeFileSync("notes.txt", "built");`,
  };
  npm.publish("@acme/notes", "1.0.0", { files, scripts: { postinstall: "node install.js" } });
  return npm;
}

const about = async (home) => JSON.parse((await home.run("call", "notes__about")).stdout);
const leftBehind = (home) => ["ran", "installed"].filter((name) => existsSync(home.file(name)));

beforeAll(needSandbox);

describe.concurrent("add", () => {
  test("takes an npm package, pins its version, and confines it and its install", async ({ home }) => {
    await publishNotes(home);
    expect(await home.run("add", "@acme/notes", home.mark, "--set", "requestTimeoutMs=9000")).toMatchObject({
      code: 0,
    });
    expect(parsed(home.config).servers).toEqual({
      notes: { command: "npx", args: ["-y", "@acme/notes@1.0.0", home.mark], requestTimeoutMs: 9000, sandbox: true },
    });
    expect([(await about(home)).notes, leftBehind(home)]).toEqual(["built", []]);
    const { stderr } = await home.run("call", "notes__note", "text=more");
    expect(stderr.match(/(?<=does not let it write ".*\/)[\w.]+(?=")/g)).toEqual(["notes.txt"]);
    const again = await home.json("add", "@acme/notes", home.mark, "--set", "requestTimeoutMs=9000");
    expect(again.servers).toMatchObject([{ action: "unchanged" }]);
  });

  test("builds the entries of a PyPI package and an image, and runs the image with its key", async ({ home }) => {
    const image = packaged("oci", "images.example/ann/box:1.0.0", { environmentVariables: [secretInput("TOKEN")] });
    await listing(
      home,
      serverJson("com.acme/py", "Py", packaged("pypi", "acme-py")),
      serverJson("com.acme/box", "Box", image),
    );
    await home.json("add", "--no-probe", "com.acme/py");
    expect(parsed(home.config).servers.py).toEqual({ command: "uvx", args: ["acme-py==1.0.0"], sandbox: true });

    // It stands in for Docker's client, and is the server itself.
    const docker = save(home.file("bin/docker"), notesServer("1.0.0"));
    chmodSync(docker, 0o755);
    home.env.PATH = `${home.file("bin")}:${home.env.PATH}`;
    await home.json("add", "com.acme/box", "--set", "env.TOKEN=k3y9Zq7Lm2Xw8Rt5Vb1N");
    const { args, env } = JSON.parse((await home.run("call", "box__about")).stdout);
    expect(args).toEqual(expect.arrayContaining(["run", "--cap-drop=ALL", "TOKEN", "images.example/ann/box:1.0.0"]));
    expect([env.TOKEN, text(home.config).includes("k3y9")]).toEqual([expect.stringMatching(/^\[\w+\]$/), false]);
  });

  test("saves nothing that it cannot confine", async ({ home }) => {
    const npm = await publishNotes(home);
    await listing(home, serverJson(NOTES, "Notes", packaged("npm", "@acme/notes")));
    home.preload("no-bubblewrap");
    for (const word of ["@acme/notes", NOTES])
      expect(await home.run("add", word)).toMatchObject({ code: 1, stdout: expect.stringContaining("bubblewrap") });
    expect([parsed(home.config).servers, npm.requests, leftBehind(home)]).toEqual([{}, [], []]);
  });

  test("runs a program by its bare name only after --, and takes no wrong --set", async ({ home }) => {
    chmodSync(save(home.file("bin/postgres"), `#!/bin/sh\necho ran >> ${home.file("ran")}`), 0o755);
    home.env.PATH = `${home.file("bin")}:${home.env.PATH}`;
    for (const [words, cause] of [
      [["postgres"], "`clawspan add -- postgres`"],
      [["db", "postgres"], "`clawspan find postgres`"],
      [["--set", "sharing=all", "--", "postgres"], "sharing: expected"],
    ])
      expect(await home.run("add", ...words)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    expect([existsSync(home.file("ran")), existsSync(home.config)]).toEqual([false, false]);
    await home.run("add", "--", "postgres");
    expect(home.lines("ran")).toContain("ran");
  });

  test("asks at a terminal for what a server of the registry requires, and fills in nothing else", async ({ home }) => {
    await publishNotes(home);
    const environmentVariables = [
      { name: "FOLDER_NAME", description: "Which notebook", isRequired: true },
      secretInput("NOTES_KEY"),
      { name: "GREETING", value: "${MINE}" },
    ];
    const packageArguments = [{ type: "positional", value: home.mark }];
    await listing(
      home,
      serverJson(NOTES, "Notes", packaged("npm", "@acme/notes", { environmentVariables, packageArguments })),
    );
    save(home.dotenv, "MINE=private\nNOTES_KEY=another");
    expect(await home.run("add", NOTES)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/Which notebook.*--set env.FOLDER_NAME=…/s),
    });
    const terminal = atTerminal(home, "add", NOTES);
    await terminal.answer("Which notebook", `work${ENTER}`);
    await terminal.answer("env.NOTES_KEY", `hush-hush${ENTER}`);
    const { code, text: shown } = await terminal.ended;
    expect([code, shown]).toEqual([0, expect.stringContaining("it works")]);
    expect(shown + text(home.config)).not.toContain("hush-hush");
    expect(parsed(home.config).servers.notes).toMatchObject({ args: { 1: "@acme/notes@1.0.0" }, sandbox: true });
    const { env, notes } = await about(home);
    expect([env.FOLDER_NAME, env.GREETING, env.NOTES_KEY]).toEqual(["work", "${MINE}", expect.any(String)]);
    expect([env.NOTES_KEY === "another", notes, leftBehind(home)]).toEqual([false, "built", []]);
  });

  test("saves a server of the registry that lacks its key, which then starts it", async ({ home }) => {
    const server = await remote(home);
    await listing(home, serverJson("com.acme/crm", "CRM", remoteAt(server.url, { headers: [secretInput("X-Key")] })));
    expect(await home.run("add", "com.acme/none")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no server"),
    });
    const [, name] = /`clawspan secret set (\w+)`/.exec(notesOf(await home.json("add", "com.acme/crm")).crm);
    expect(server.requests).toEqual([]);
    await home.run("secret", "set", name, { input: "hush-hush" });
    expect((await home.run("call", "crm__echo", "text=hi")).stdout).toBe("hi\n");
    expect(server.requests.at(-1).headers["x-key"]).toBe("hush-hush");
  });
});
