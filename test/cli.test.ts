import { publint } from "publint";
import { describe, expect } from "vitest";
import { ROOT, save, textOf } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

describe.concurrent("the command", () => {
  test("call takes JSON and key=value, by the tool's schema", async ({ home }) => {
    home.configure({ s: local(home) });
    const result = await home.json("call", "s__inspect", '{"a":{"b":1}}', "zip=01234", "n=5", "list=[1,2]");
    expect(JSON.parse(textOf(result)).args).toEqual({ a: { b: 1 }, zip: "01234", n: 5, list: [1, 2] });
  });

  test("exit codes: 0 done, 1 failed, 2 wrong usage", async ({ home }) => {
    home.configure({ s: local(home) });
    expect(await home.run("call", "s__echo", "text=hi")).toEqual({ code: 0, stdout: "hi\n", stderr: "" });
    expect((await home.run("call", "s__reply", "{result:{isError:true,content:[]}}")).code).toBe(1);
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

  test("an older Node gets one line that says what to install", async ({ home }) => {
    const older = save(home.file("older.cjs"), 'Object.defineProperty(process, "version", { value: "v24.15.0" })');
    const { code, stderr } = await home.run("servers", { env: { NODE_OPTIONS: `--require=${older}` } });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^Clawspan needs Node 24\.16 or later[^\n]*\n$/)]);
  });

  test("the package is well formed", async () => {
    expect((await publint({ pkgDir: ROOT, level: "warning", pack: "npm" })).messages).toEqual([]);
  });
});
