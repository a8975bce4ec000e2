import { hash } from "node:crypto";
import { mkdirSync, readFileSync, truncateSync } from "node:fs";
import { basename } from "node:path";
import { describe } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { filesystem, save, stop, textOf } from "./support/basics.ts";
import { blob, PNG, photo, SEND } from "./support/files.ts";
import { answer, waiting } from "./support/inbox.ts";
import { entryFor, local, remote, test } from "./support/test.ts";

const file = (name) => `clawspan-file:${name}`;

/** Resolves to the arguments that the server got. */
async function send(home, ...words) {
  const { code, stdout, stderr } = await home.run("call", "s__send", ...words);
  if (code !== 0) throw new Error(stdout + stderr);
  return JSON.parse(stdout).args;
}

/** A server that keeps the arguments of each call in `got`. */
async function recording(home, options) {
  const got = [];
  const { url } = await remote(home, { tools: [{ ...SEND, run: (args) => `got ${got.push(args)}` }] });
  home.configure({ s: { url, ...options } });
  return got;
}

describe.concurrent("a file in the shell's call", () => {
  test.for(["stdio", "streamable-http", "sse"])("takes each form, over %s", async (transport, { home, expect }) => {
    home.configure({ s: await entryFor(home, transport, { tools: [SEND] }) });
    const [small, large] = [photo(), photo(1_700_000)];
    // Characters of two, three and four bytes lie across the ends of slices.
    const text = `\ufeff${'é€😀"\\\r\n\0'.repeat(120_000)}`;
    const files = { "my é.png": small, "large.png": large, "long.txt": text, empty: "" };
    for (const [name, content] of Object.entries(files)) save(home.file(name), content);
    const parts = [{ raw: file("large.png"), body: file("long.txt") }, { body: file("empty") }];
    const pairs = ["image", "link", "small", "path"].map((key) => `${key}=${file("./my é.png")}`);
    const got = await send(home, ...pairs, `scans=${file("empty")}`, JSON.stringify({ mail: { parts } }));

    const base64 = small.toString("base64");
    const { mail, ...rest } = got;
    expect(rest).toEqual({
      image: base64,
      link: `data:image/png;base64,${base64}`,
      small: `data:image/png;name=my%20%C3%A9.png;base64,${base64}`,
      path: home.file("my é.png"),
      scans: [""],
    });
    const wanted = { parts: [{ raw: large.toString("base64"), body: text }, { body: "" }] };
    expect(hash("sha256", JSON.stringify(mail))).toBe(hash("sha256", JSON.stringify(wanted)));
  });

  test("is found from the shell's folder and home, not the running hub's", async ({ home, expect }) => {
    await home.configure({ s: local(home, { tools: [SEND] }) }).serve();
    for (const folder of [".", "work", "other"]) save(home.file(`${folder}/a.txt`), `from ${folder}`);
    const env = { HOME: home.file("other"), OPENCLAW_STATE_DIR: home.state };
    const there = { cwd: home.file("work"), env };
    const nested = JSON.stringify({ mail: { parts: [{ body: file("~/a.txt") }] } });
    expect(await send(home, `content=${file("a.txt")}`, nested, there)).toEqual({
      content: "from work",
      mail: { parts: [{ body: "from other" }] },
    });
    expect((await home.run("prompt", "s", "greet", `who=${file("a.txt")}`, there)).stdout).toContain("from work");
    expect((await home.status("s")).connections).toBe(1);
  });

  test("that cannot be sent is refused with its cause, and ?as= settles a doubt", async ({ home, expect }) => {
    const got = await recording(home);
    await home.serve();
    const picture = photo(5001);
    save(home.file("a.png"), picture);
    save(home.file("cut.txt"), Buffer.from("é€").subarray(0, -1));
    truncateSync(save(home.file("huge.bin"), ""), LIMITS.fileBytes + 1);
    truncateSync(save(home.file("half.bin"), ""), LIMITS.fileBytes / 2 + 1);
    mkdirSync(home.file("folder"));
    for (const [pairs, cause] of [
      ["thing=a.png", /does not say how "thing" takes a file.*\?as=base64, \?as=data-uri, \?as=text, \?as=path/],
      ["thing=a.png?as=hex", /"hex" is no form of a file/],
      ["content=a.png", /"a.png" is not UTF-8 text.*\?as=base64/],
      ["content=cut.txt", /"cut.txt" is not UTF-8 text/],
      ["small=a.png", /"a.png" has 5001 bytes, and "small" takes 5000 at most/],
      ["image=none.png", /"none.png" does not exist/],
      ["image=folder", /"folder" is not a file/],
      ["image=huge.bin", /"huge.bin" has .*, and the limit is 90.0 MB/],
      ["image=half.bin link=half.bin", /together, and the limit is 90.0 MB/],
    ]) {
      const words = pairs.split(" ").map((pair) => pair.replace("=", `=${file("")}`));
      await expect(send(home, ...words)).rejects.toThrow(cause);
    }
    expect(got).toEqual([]);

    const asked = { thing: "a.png?as=base64", image: "a.png?as=data-uri", path: "huge.bin" };
    await home.run("call", "s__send", ...Object.entries(asked).map(([key, name]) => `${key}=${file(name)}`));
    const base64 = picture.toString("base64");
    expect(got).toEqual([{ thing: base64, image: `data:image/png;base64,${base64}`, path: home.file("huge.bin") }]);
  });

  test("is shown in its approval, outlasts a restart, and is not sent once it has changed", async ({
    home,
    expect,
  }) => {
    const got = await recording(home, { approval: "always" });
    const pictures = { kept: photo(22_400), changed: photo(22_400) };
    const call = (folder) => home.run("call", "s__send", `image=${file("a.png")}`, { cwd: home.file(folder) });
    const first = await home.serve();
    // The same words in two folders are two calls.
    for (const [folder, bytes] of Object.entries(pictures)) save(home.file(`${folder}/a.png`), bytes);
    await Promise.all(Object.keys(pictures).map(call));
    const items = await waiting(home, 2);
    const itemFor = (folder) => items.find((item) => item.arguments.image === file(home.file(`${folder}/a.png`)));
    expect(itemFor("kept").params.message).toContain('It gets the file "a.png", of 22.4 kB.');
    await stop(first.child, "SIGKILL");
    save(home.file("changed/a.png"), photo(22_400));

    await home.serve();
    const refusal = await answer(home, itemFor("changed").id, "once");
    expect(refusal).toMatch(/"a.png" has changed or gone/);
    expect(refusal).not.toContain("still allowed");
    expect(await answer(home, itemFor("kept").id, "once")).toContain("It ran: got 1");
    expect((await call("kept")).stdout).toContain("got 1");
    // The answer was for the file as it was.
    const again = home.spawn(["call", "s__send", `image=${file("changed/a.png")}`]);
    await waiting(home);
    await again.close();
    expect(got).toEqual([{ image: pictures.kept.toString("base64") }]);
  });

  test("that has changed makes a new call, and the same one does not", async ({ home, expect }) => {
    await recording(home, { approval: "always" });
    await home.serve();
    const call = () => home.run("call", "s__send", `image=${file("a.png")}`);
    save(home.file("a.png"), photo(100));
    await Promise.all([call(), call()]);
    expect(await home.json("inbox")).toHaveLength(1);
    save(home.file("a.png"), photo(100));
    await call();
    expect(await home.json("inbox")).toHaveLength(2);
  });

  test("gives a server no path outside its folders", async ({ home, expect }) => {
    save(home.file("served/in.txt"), "inside");
    save(home.file("out.txt"), "outside");
    home.configure({ f: filesystem(home.file("served")) });
    const read = (name) => home.run("call", "f__read_text_file", `path=${file(name)}`);
    expect(await read("served/in.txt")).toMatchObject({ code: 0, stdout: "inside\n" });
    const { code, stdout, stderr } = await read("out.txt");
    expect(code).toBe(1);
    expect(stdout + stderr).toMatch(/Access denied.*opens only files in its own folders.*Copy "out.txt" into/s);
  });
});

test.concurrent("an MCP client of serve can pass no file", async ({ home, expect }) => {
  const got = await recording(home);
  const client = await (await home.serve()).connect();
  const path = save(home.file("a.txt"), "private");
  const result = await client.call("s__send", { mail: { parts: [{ body: file(path) }] } });
  expect([result.isError, got]).toEqual([true, []]);
  expect(textOf(result)).toContain(`this caller can pass no files, so "${path}" is refused`);
});

test.concurrent("the shell saves a result's files with their true bytes and safe names", async ({ home, expect }) => {
  await home.configure({ s: local(home) }).serve();
  const bytes = photo().subarray(8);
  const data = bytes.toString("base64");
  const cases = [
    [
      "image.png",
      { type: "image", mimeType: "image/jpeg", data: `data:image/png;base64,${PNG.toString("base64")}` },
      PNG,
    ],
    ["image.jpg", { type: "image", mimeType: "image/jpg", data: bytes.toString("base64url") }],
    ["audio.mp3", { type: "audio", mimeType: "audio/mpeg", data }],
    ["audio.wav", { type: "audio", mimeType: "audio/x-wav", data }],
    ["report.pdf", blob("job://report.pdf?v=2", "application/pdf; q=1", bytes)],
    ["Bücher_2.xlsx", blob("file:///tmp/B%C3%BCcher%202.xlsx", "application/octet-stream", bytes)],
    ["rf_x_.pdf", blob("job://..%2F..%2F-rf $(x).exe", "application/pdf", bytes)],
    ["setup.bin", blob("job://setup.exe", "application/x-msdownload", bytes)],
    ["run.bin", blob("job://run.sh", undefined, bytes)],
  ];
  const result = { content: cases.map(([, block]) => block) };
  const { stdout } = await home.run("call", "s__reply", JSON.stringify({ result }), { env: { TMPDIR: home.folder } });
  const paths = [...stdout.matchAll(/ saved to (.*)\]$/gm)].map(([, path]) => path);
  expect(paths.map((path) => basename(path))).toEqual(cases.map(([name]) => name));
  expect(paths.map((path) => readFileSync(path, "hex"))).toEqual(cases.map(([, , own = bytes]) => own.toString("hex")));
});
