import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { crc32, deflateSync } from "node:zlib";
import { afterAll, beforeAll, describe, test } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { json, remoteServer } from "../fixtures/http-server.js";
import { everything, filesystem, fixture, httpServer, preload, ROOT, save, until } from "../support/basics.ts";
import { CHROMIUM_FLAGS, chromium } from "../support/chromium.ts";
import { needSandbox } from "../support/debian.ts";
import { startTelegram } from "../support/telegram.ts";
import { SANDBOX_PLUGIN, sharedGateway, unwrap } from "./shared.ts";

const [OWNER, GUEST, READER, GROUP] = [101, 202, 203, -1001];

/** A picture of noise, which no two tests share. */
function png(width = 80, height = 80) {
  const chunk = (type, data) => {
    const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
    bytes.writeUInt32BE(data.length);
    bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
    return bytes;
  };
  const header = Buffer.from([0, 0, width >> 8, width, 0, 0, height >> 8, height, 8, 2, 0, 0, 0]);
  const rows = Array.from({ length: height }, () => randomBytes(1 + 3 * width).fill(0, 0, 1));
  const chunks = [
    chunk("IHDR", header),
    chunk("IDAT", deflateSync(Buffer.concat(rows))),
    chunk("IEND", Buffer.alloc(0)),
  ];
  return Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), ...chunks]);
}
const PDF = Buffer.concat([Buffer.from("%PDF-1.4\n"), randomBytes(3000)]);
const WAV = Buffer.concat([Buffer.from("RIFF\0\0\0\0WAVEfmt "), randomBytes(3000)]);
const image = (bytes) => ({ type: "image", mimeType: "image/png", data: bytes.toString("base64") });
const blob = (uri, bytes, mimeType) => ({
  type: "resource",
  resource: { uri, mimeType, blob: bytes.toString("base64") },
});

/** By key, what `give` is to return, and the arguments that `take` got. */
const [results, taken] = [[], {}];
const properties = {
  key: { type: "string" },
  photo: { type: "string", contentEncoding: "base64", pattern: "^[A-Za-z0-9+/=]*$" },
  upload: { type: "string", format: "uri", "x-mcp-file": {} },
  path: { type: "string" },
  text: { type: "string" },
  thing: { type: "string" },
};
const take = {
  inputSchema: { type: "object", properties },
  run: (args) => Object.assign(taken, { [args.key]: args }) && "taken",
};
const tools = [
  { name: "give", run: ({ key }) => results[key] },
  { name: "take", ...take },
  { name: "guarded", ...take },
];
const give = (result) => ["studio__give", { key: `${results.push(result) - 1}` }];

const LOGO = png();
function intercept({ message }, response) {
  const contents = [{ uri: "job://logo", blob: LOGO.toString("base64") }];
  return (
    message?.method === "resources/read" &&
    json(response, 200, { jsonrpc: "2.0", id: message.id, result: { contents } })
  );
}
const studio = await remoteServer({ tools, intercept });
const site = await httpServer((_, response) =>
  response.writeHead(200, { "content-type": "text/html" }).end("<h1>Hi</h1>"),
);
const telegram = await startTelegram();
afterAll(() => Promise.all([telegram.close(), studio.close(), site.close()]));

const gateway = await sharedGateway(
  {
    channels: { telegram: telegram.channel(OWNER, GUEST, READER) },
    commands: { ownerAllowFrom: [`telegram:${OWNER}`] },
    tools: { toolsBySender: { [`id:${GUEST}`]: { deny: ["read"] } } },
  },
  ({ home, ownFile }) => {
    const cwd = join(home, "folder");
    mkdirSync(cwd);
    needSandbox();
    const browser = { launchOptions: { executablePath: chromium(), args: CHROMIUM_FLAGS }, browserName: "chromium" };
    const options = [
      "--headless",
      "--isolated",
      "--caps=pdf",
      "--config",
      save(join(home, "browser.json"), { browser }),
    ];
    const servers = {
      studio: { url: studio.url, approval: { guarded: "ask" } },
      slow: { url: studio.url, backgroundAfterMs: 1 },
      browser: {
        command: process.execPath,
        args: [join(ROOT, "node_modules/@playwright/mcp/cli.js"), ...options],
        cwd,
      },
      writer: { command: process.execPath, args: [preload("writer-preload"), ...fixture().args], cwd },
      disk: filesystem(cwd),
      jail: { command: process.execPath, args: [join(ROOT, "test/fixtures/confined-server.js")], sandbox: true },
      everything: everything(),
    };
    save(ownFile, { servers });
    gateway.edit(({ plugins, agents }) => {
      const sandboxed = (workspaceAccess) => ({
        sandbox: { mode: "all", backend: "local", workspaceAccess },
        tools: { sandbox: { tools: { alsoAllow: ["studio__*"] } } },
      });
      agents.entries = {
        main: { default: true, workspace: join(home, "workspace") },
        confined: { tools: { fs: { workspaceOnly: true } } },
        boxed: sandboxed("none"),
        sealed: sandboxed("ro"),
      };
      plugins.allow.push("telegram", "box");
      plugins.load = { paths: [SANDBOX_PLUGIN] };
    });
  },
);
beforeAll(() =>
  Promise.all([
    telegram.ready(),
    gateway.hasEntries("studio", "slow", "browser", "writer", "disk", "jail", "everything"),
  ]),
);
const [folder, workspace] = [join(gateway.home, "folder"), join(gateway.home, "workspace")];

const filesIn = (text) =>
  Array.from(unwrap(text).matchAll(/\[File: (\S+) \((\S+), (\d+) bytes\)/g), ([, path, type, size]) => ({
    path,
    type,
    size: +size,
  }));
const lastFile = ({ results }) => results.flatMap(filesIn).at(-1).path;
/** A step that is made from what the model has seen by then. */
const then = (step) => (script) => script.steps.unshift(step(script));
const parts = ({ latest }) => latest.messages.flatMap(({ content }) => content ?? []);
const picturesSeen = (script) =>
  parts(script).flatMap(({ image_url }) => (image_url ? [Buffer.from(image_url.url.split(",")[1], "base64")] : []));
const textSeen = (script) =>
  parts(script)
    .map((part) => part.text ?? (part.type ? "" : part))
    .join("\n");
const attachment = (script) => [...textSeen(script).matchAll(/media attached: (\S+?)[ \]]/g)].at(-1)[1];
const BASE64 = /[A-Za-z0-9+/]{200}/;
const bytesOf = (key, name = "photo") => Buffer.from(taken[key][name].split(",").at(-1), "base64");

async function inWeb(session, attachments, ...steps) {
  const { prompt, played } = gateway.model.script(...steps);
  await gateway.send({ message: prompt, attachments }, session);
  return played;
}

/** The files in the latest reply of a web chat. One that OpenClaw could not attach has no address. */
async function namedInWeb(sessionKey) {
  const { messages } = await gateway.client.request("chat.history", { sessionKey });
  return messages.at(-1).content.flatMap((part) => part.attachment ?? (part.url ? part : []));
}

/** What the latest reply in a web chat offers: each file's type, and its bytes as the page would get them. */
async function shownInWeb(sessionKey) {
  const files = (await namedInWeb(sessionKey)).filter(({ url }) => url);
  const headers = { authorization: `Bearer ${gateway.token}` };
  const download = async ({ mimeType, url }) => {
    const response = await fetch(`http://127.0.0.1:${gateway.port}${url}`, { headers });
    return [mimeType, Buffer.from(await response.bytes())];
  };
  return Promise.all(files.map(download));
}

/** Resolves once the bot has replied. */
async function inTelegram({ user, chat = user, photo }, ...steps) {
  const { prompt, played } = gateway.model.script(...steps);
  const after = photo ? telegram.sendPhoto(user, photo, prompt, chat) : telegram.send(user, prompt, chat);
  const script = await played;
  await telegram.message(chat, () => true, after);
  return Object.assign(script, {
    file: (kind) => telegram.message(chat, ({ file }) => file?.kind === kind, after).then(({ file }) => file),
  });
}

async function getsEachFile(expect, hasSearch) {
  const [picture, embedded, inJson] = [png(), png(), png()];
  const content = [
    image(picture),
    { type: "audio", mimeType: "audio/wav", data: WAV.toString("base64") },
    blob("job://../My%20Report;rm.txt?v=2", PDF, "application/octet-stream"),
    blob("job://chart", embedded),
    { type: "text", text: JSON.stringify({ shot: inJson.toString("base64") }) },
  ];
  const script = await inWeb(
    `search-${hasSearch}`,
    undefined,
    give({ content, structuredContent: { copy: image(picture) } }),
  );
  const files = filesIn(script.results[0]);
  expect(script.tools.includes("tool_call")).toBe(hasSearch);
  expect(files.map(({ path, type }) => [basename(path), type])).toEqual([
    ["image.png", "image/png"],
    ["audio.wav", "audio/wav"],
    ["My_Report_rm.pdf", "application/pdf"],
    ["chart.png", "image/png"],
    ["file.png", "image/png"],
  ]);
  const all = [picture, WAV, PDF, embedded, inJson];
  expect(files.map(({ path, size }) => [readFileSync(path), size])).toEqual(all.map((bytes) => [bytes, bytes.length]));
  expect(statSync(files[0].path).mode & 0o777).toBe(0o600);
  expect(picturesSeen(script)).toEqual([picture, embedded, inJson]);
  expect(textSeen(script)).not.toMatch(BASE64);
}

describe.concurrent("out of a tool", () => {
  test("under Tool Search, the model sees pictures, and each file has its true bytes", ({ expect }) =>
    getsEachFile(expect, true));

  test("a picture that is too large for a model is shown smaller, and saved whole", async ({ expect }) => {
    const tall = png(40, 9000);
    const script = await inWeb("tall", undefined, give({ content: [image(tall)] }));
    expect(picturesSeen(script).map((bytes) => bytes.toString("hex", 0, 2))).toEqual(["ffd8"]);
    expect(readFileSync(lastFile(script)).equals(tall)).toBe(true);
  });

  test("base64 inside a text is shown as a reference, and the text's handle keeps it", async ({ expect }) => {
    const [inline, wrapped] = [png(), png()];
    const text = `![chart](data:image/png;base64,${inline.toString("base64")})\nImage: ${wrapped.toString("base64").replace(/.{76}/g, "$&\n")}\nThe end`;
    const handle = ({ results }) => `${/clawspan-result:\w+/.exec(results.at(-1))}`;
    const script = await inWeb(
      "in-text",
      undefined,
      give(text),
      then((script) => ["studio__take", { key: "untouched", text: handle(script) }]),
      give(`clawspan-file:notes/to do.md${" ".repeat(200_000)}`),
      then((script) => ["studio__take", { key: "lured", text: handle(script) }]),
    );
    expect([picturesSeen(script), taken.untouched.text]).toEqual([[inline, wrapped], text]);
    expect(textSeen(script)).not.toMatch(BASE64);
    expect([script.results[3], taken.lured]).toEqual([expect.stringContaining("cannot be passed on"), undefined]);
  });

  test("a resource's picture is seen, and a prompt's file is saved", async ({ expect }) => {
    const script = await inWeb(
      "prompt",
      undefined,
      ["studio__resources_read", { uri: "job://logo" }],
      ["everything__prompts_get", { name: "resource-prompt", arguments: { resourceType: "Blob", resourceId: "3" } }],
    );
    expect(picturesSeen(script)).toEqual([LOGO]);
    expect(readFileSync(lastFile(script), "utf8")).toMatch(/^Resource 3: /);
  });

  test("a binary resource is a file, and its handle writes bytes", async ({ expect }) => {
    const uri = "demo://resource/dynamic/blob/7";
    const content = ({ results }) => /clawspan-result:\w+/.exec(results[0])[0];
    const script = await inWeb(
      "resource",
      undefined,
      ["everything__resources_read", { uri }],
      then((script) => ["write", { path: "seven.txt", content: content(script) }]),
      give({ content: [blob("job://a.pdf", PDF)] }),
      then((script) => ["write", { path: "copies/a.pdf", content: `clawspan-file:${lastFile(script)}` }]),
    );
    expect(readFileSync(join(workspace, "seven.txt"), "utf8")).toMatch(/^Resource 7: /);
    expect(readFileSync(join(workspace, "copies/a.pdf"))).toEqual(PDF);
    expect(script.results[3]).toBe(`Wrote ${PDF.length} bytes to copies/a.pdf.`);
  });

  test.for(["confined", "boxed", "sealed"])(
    "the agent %s reads a file, and passes it on",
    async (agent, { expect }) => {
      const text = `a note for ${agent}`;
      const script = await inWeb(
        `agent:${agent}:read`,
        undefined,
        give({ content: [blob("job://note.txt", Buffer.from(text))] }),
        then((script) => ["read", { path: lastFile(script) }]),
        then((script) => ["studio__take", { key: agent, text: `clawspan-file:${lastFile(script)}` }]),
        ["studio__take", { key: `${agent} outside`, text: `clawspan-file:${gateway.configFile}` }],
        then((script) => `MEDIA:${lastFile(script)}`),
      );
      expect([script.results[1], taken[agent].text]).toEqual([text, text]);
      expect(script.results[3]).toContain("is refused");
      await expect.poll(() => shownInWeb(`agent:${agent}:read`)).toEqual([["text/plain", Buffer.from(text)]]);
    },
  );

  test("a sandboxed agent copies a file with write, and passes the copy on", async ({ expect }) => {
    await inWeb(
      "agent:boxed:write",
      undefined,
      give({ content: [blob("job://a.pdf", PDF)] }),
      then((script) => ["write", { path: "mine.pdf", content: `clawspan-file:${lastFile(script)}` }]),
      ["studio__take", { key: "boxed copy", photo: "clawspan-file:mine.pdf" }],
    );
    expect(bytesOf("boxed copy")).toEqual(PDF);
  });

  test("a local server's fresh files are taken, and no others", async ({ expect }) => {
    const [old, touched, moved] = ["old.txt", "touched.txt", "moved.txt"].map((name) =>
      save(join(folder, name), "old"),
    );
    const [outside, inState] = [join(gateway.home, "outside/new.txt"), join(gateway.state, "new.txt")];
    const steps = [
      ["write", "out/new.txt"],
      ["write", "with space.txt"],
      ["touch", touched],
      ["rename", "renamed.txt", moved],
      ["link", "linked.txt", old],
      ["write", outside],
      ["write", inState],
      ["symlink", "pointer.txt", outside],
      ["symlink", "door", join(gateway.home, "outside")],
    ];
    const others = [
      old,
      touched,
      "renamed.txt",
      "linked.txt",
      outside,
      inState,
      "pointer.txt",
      "door/new.txt",
      "../outside/new.txt",
    ];
    const says = `Wrote ./out/new.txt and "with space.txt".\n${others.join("\n")}`;
    const { results } = await inWeb(
      "writer",
      undefined,
      ["writer__make", { plan: btoa(JSON.stringify({ steps, says })) }],
      ["disk__write_file", { path: touched.replace("touched", "old2"), content: "first" }],
      ["disk__write_file", { path: touched.replace("touched", "old2"), content: "second" }],
    );
    expect(
      results.map((result) => filesIn(result).map(({ path }) => [basename(path), readFileSync(path, "utf8")])),
    ).toEqual([
      [
        ["new.txt", "fresh"],
        ["with_space.txt", "fresh"],
      ],
      [["old2.txt", "first"]],
      [["old2.txt", "second"]],
    ]);
  });

  test("the reference server's picture, which it also sends as structured content, reaches the model once", async ({
    expect,
  }) => {
    const picture = png();
    const script = await inWeb("media", undefined, [
      "disk__read_media_file",
      { path: save(join(folder, "p.png"), picture) },
    ]);
    expect(picturesSeen(script)).toEqual([picture]);
    expect(textSeen(script)).not.toMatch(BASE64);
  });
});

describe.concurrent("into a tool", () => {
  test("web chat's attachments arrive in each form, and the prompt says how", async ({ expect }) => {
    const photo = png();
    const before = await inWeb("attached", undefined);
    const attach = (fileName, mimeType, bytes) => [{ fileName, mimeType, content: bytes.toString("base64") }];
    const script = await inWeb(
      "attached",
      attach("cat.png", "image/png", photo),
      then((script) => {
        const file = `clawspan-file:${attachment(script)}`;
        return ["studio__take", { key: "web", photo: file, upload: file, path: file, thing: `${file}?as=base64` }];
      }),
      then((script) => ["studio__take", { key: "unclear", thing: `clawspan-file:${attachment(script)}` }]),
      then((script) => ["disk__read_media_file", { path: `clawspan-file:${attachment(script)}` }]),
    );
    expect([before, script].map((each) => textSeen(each).includes("clawspan-file:"))).toEqual([false, true]);
    expect(["photo", "upload", "thing"].map((name) => bytesOf("web", name))).toEqual([photo, photo, photo]);
    expect(readFileSync(taken.web.path)).toEqual(photo);
    expect(taken.web.upload).toMatch(/^data:image\/png;name=[^;]+\.png;base64,/);
    expect(script.results[1]).toContain("?as=base64");
    expect(script.results[2]).toMatch(/Access denied.*opens only files in its own folders/s);

    const document = await inWeb(
      "attached",
      attach("my report.pdf", "application/pdf", PDF),
      then((script) => ["studio__take", { key: "media", photo: attachment(script) }]),
    );
    expect([attachment(document), bytesOf("media")]).toEqual([expect.stringMatching(/^media:/), PDF]);
    const { results } = await inWeb(
      "another",
      undefined,
      ...[script, document].map((each) => [
        "studio__take",
        { key: "stolen", photo: `clawspan-file:${attachment(each)}` },
      ]),
    );
    expect([results, taken.stolen]).toEqual([Array(2).fill(expect.stringContaining("is refused")), undefined]);
  });

  test("the workspace is in reach, and nothing outside it", async ({ expect }) => {
    save(join(workspace, "notes/to do.md"), "Grüße");
    symlinkSync(gateway.configFile, join(workspace, "notes/link.md"));
    const names = [
      "notes/to do.md",
      "notes/link.md",
      "../.openclaw/openclaw.json",
      "~/.openclaw/openclaw.json",
      "notes/none.md",
    ];
    const { results } = await inWeb(
      "workspace",
      undefined,
      ...names.map((key) => ["studio__take", { key, text: `clawspan-file:${key}` }]),
    );
    expect(names.map((key) => taken[key]?.text)).toEqual(["Grüße", ...Array(4)]);
    expect(results.slice(1).map(unwrap)).toEqual(
      [...names.slice(1, 4).map((name) => `"${name}" is refused`), "does not exist"].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });
});

describe("a saved file", () => {
  const pdf = () => give({ content: [blob("job://a.pdf", PDF)] });
  const pass = (key, path) => ["studio__take", { key, photo: `clawspan-file:${path}` }];

  /** One turn of a client that lacks the admin scope. Resolves to its calls' results, and the files of its reply. */
  async function asWebGuest(session, ...steps) {
    const guest = await gateway.connect({ scopes: ["operator.read", "operator.write"] });
    const { prompt, played } = gateway.model.script(...steps);
    await gateway.say(prompt, session, guest).finally(() => guest.stop());
    // OpenClaw tries to attach a file only after the turn.
    await until(async () => (await namedInWeb(`agent:main:${session}`)).length > 0, "the reply's file");
    return { results: (await played).results, files: await shownInWeb(`agent:main:${session}`) };
  }

  test("reaches no guest in web chat, in its session or another, also after a reload", async ({ expect }) => {
    const path = lastFile(await inWeb("private", undefined, pdf()));
    const isKeptFromGuest = async (session) => {
      const { results, files } = await asWebGuest(
        session,
        pass("web guest", path),
        ["read", { path }],
        `MEDIA:${path}`,
      );
      expect([results, files, taken["web guest"]]).toEqual([
        [expect.stringContaining("is refused"), expect.stringMatching(/not found|ENOENT/i)],
        [],
        undefined,
      ]);
    };
    const isTheOwners = async (key) => {
      await inWeb("private", undefined, pass(key, path), `MEDIA:${path}`);
      expect(bytesOf(key)).toEqual(PDF);
      await expect.poll(() => shownInWeb("agent:main:private")).toEqual([["application/pdf", PDF]]);
    };
    await isKeptFromGuest("private");
    // The host refuses a reload until the last turn has let go of the plugin.
    const reload = () =>
      gateway.client.request("plugins.reload", { plugins: [{ pluginId: "clawspan" }] }, { timeoutMs: 90_000 });
    await until(() => reload().catch(() => false), "the reload");
    await isTheOwners("reloaded");
    expect((await asWebGuest("elsewhere", `MEDIA:${path}`)).files).toEqual([]);
    await isTheOwners("once more");
    await isKeptFromGuest("elsewhere");
    await isKeptFromGuest("private");

    // A guest's reply does carry a file of their own.
    const own = await asWebGuest(
      "private",
      pdf(),
      then((script) => `MEDIA:${lastFile(script)}`),
    );
    expect(own.files).toEqual([["application/pdf", PDF]]);
  });

  test("goes after a day, and at the disk cap the conversation with the most loses its oldest", async ({ expect }) => {
    const three = give({ content: ["a", "b", "c"].map((name) => blob(`job://${name}.pdf`, PDF)) });
    const [old, big, kept] = filesIn((await inWeb("bounded", undefined, three)).results[0]).map(({ path }) => path);
    // No test can wait a day, or should write 512 MiB, so the store is told that they are that old and that large.
    using store = new DatabaseSync(join(gateway.state, "clawspan/clawspan.db"), { timeout: 5000 });
    const change = (path, set) => store.prepare(`UPDATE files SET ${set} WHERE body ->> 'path' = ?`).run(path);
    change(old, `saved_at = saved_at - ${LIMITS.storedResults.ms}`);
    change(big, `saved_at = saved_at - 1, size = ${LIMITS.storedResults.bytes}`);
    const { results } = await inWeb(
      "bounded",
      undefined,
      pass("old", old),
      pdf(),
      pass("big", big),
      pass("kept", kept),
    );
    const refused = expect.stringContaining("is refused");
    expect([results[0], results[2], bytesOf("kept")]).toEqual([refused, refused, PDF]);
    expect([old, big, kept].map(existsSync)).toEqual([false, false, true]);
  });

  test("is saved once for a wake-up and the agent's tool", async ({ expect }) => {
    const { promise, resolve } = Promise.withResolvers();
    const [, args] = give(promise);
    // The woken turn finds its script in the call's arguments.
    const woken = gateway.model.script(then(() => ["clawspan_calls", { id }]));
    const { results } = await inWeb("woken", undefined, ["slow__give", { ...args, script: woken.prompt }]);
    const [, id] = /still running, as (\w+)/.exec(results[0]);
    resolve({ content: [blob("job://a.pdf", PDF), blob("job://a.pdf", Buffer.concat([PDF, PDF]))] });
    const collected = filesIn((await woken.played).results[0]);
    expect(collected.map(({ path }) => readFileSync(path).length)).toEqual([PDF.length, 2 * PDF.length]);
    expect(filesIn(gateway.model.openings.find((text) => text.includes(`Call ${id},`)))).toEqual(collected);
  });
});

describe("on Telegram", () => {
  const photo = png();
  const owners = {};

  test("a photo reaches a tool byte for byte", async ({ expect }) => {
    const script = await inTelegram(
      { user: OWNER, photo },
      then((script) => ["studio__take", { key: "photo", photo: `clawspan-file:${attachment(script)}` }]),
      give({ content: [blob("job://a.pdf", PDF)] }),
    );
    expect(bytesOf("photo")).toEqual(photo);
    Object.assign(owners, { photo: attachment(script), pdf: lastFile(script) });
  });

  test("Playwright's screenshot is seen by the model, and it and a PDF arrive in the chat", async ({ expect }) => {
    const steps = () => [
      ["browser__browser_navigate", { url: site.origin }],
      ["browser__browser_take_screenshot", { type: "png", scale: "css" }],
      ["browser__browser_pdf_save", {}],
      then(({ results }) =>
        results
          .slice(1)
          .map((result) => `MEDIA:${filesIn(result).find(({ type }) => /png|pdf/.test(type)).path}`)
          .join("\n"),
      ),
    ];
    const [script, web] = await Promise.all([
      inTelegram({ user: OWNER, chat: GROUP }, ...steps()),
      inWeb("browsing", undefined, ...steps()),
    ]);
    for (const each of [script, web]) {
      expect(picturesSeen(each)).toEqual([
        readFileSync(filesIn(each.results[1]).find(({ type }) => type === "image/png").path),
      ]);
      expect(textSeen(each)).not.toMatch(BASE64);
    }
    expect((await script.file("photo")).bytes.length).toBeGreaterThan(1000);
    const { name, bytes } = await script.file("document");
    expect([name, bytes.toString("latin1")]).toEqual([
      expect.stringMatching(/^page-.*\.pdf$/),
      expect.stringMatching(/^%PDF-.*%%EOF\s*$/s),
    ]);
    expect(bytes).toEqual(readFileSync(lastFile(script)));
    await expect
      .poll(() => shownInWeb("agent:main:browsing"))
      .toEqual([
        ["image/png", picturesSeen(web)[0]],
        ["application/pdf", readFileSync(lastFile(web))],
      ]);
  });

  test("with Tool Search off, the model sees pictures too", async ({ expect }) => {
    gateway.edit(({ tools }) => Object.assign(tools, { toolSearch: false }));
    await gateway.applied();
    await getsEachFile(expect, false);
  });

  test("in the session that they share, the owner has those files, and no guest does", async ({ expect }) => {
    const tries = (key) =>
      Object.values(owners).map((path) => ["studio__take", { key, photo: `clawspan-file:${path}` }]);
    const note = save(join(workspace, "note.txt"), "private");
    const guest = await inTelegram({ user: GUEST }, ...tries("guest"), [
      "studio__take",
      { key: "guest", text: `clawspan-file:${note}` },
    ]);
    // OpenClaw drops a reply whose file is missing, so the next one shows that it is over.
    const { prompt, played } = gateway.model.script(
      ...tries("guest"),
      ["read", { path: owners.pdf }],
      `MEDIA:${owners.pdf}`,
    );
    telegram.send(READER, prompt);
    const reader = await played;
    await inTelegram({ user: READER });
    expect(telegram.messages(READER).filter(({ file }) => file)).toEqual([]);
    const refused = expect.stringContaining("is refused");
    expect([guest.results, taken.guest]).toEqual([[refused, refused, refused], undefined]);
    expect(reader.results).toEqual([refused, refused, expect.stringMatching(/not found|ENOENT/i)]);
    const owner = await inTelegram({ user: OWNER }, ...tries("owner"), `MEDIA:${owners.pdf}`);
    expect([bytesOf("owner"), (await owner.file("document")).bytes]).toEqual([PDF, PDF]);
  });

  test("a guest's own photo is held with its name and size, and runs when the owner allows it", async ({ expect }) => {
    const own = png();
    await inTelegram(
      { user: GUEST, photo: own },
      then((script) => ["studio__guarded", { key: "held", photo: `clawspan-file:${attachment(script)}` }]),
    );
    const message = await telegram.message(OWNER, /wants to run guarded/);
    expect(message.text).toMatch(/It gets the file ".*\.(png|jpg)", of 19\.\d kB/);
    telegram.press(OWNER, message, "Allow once");
    await until(() => taken.held);
    expect(bytesOf("held")).toEqual(own);
  });
});

// This comes after the reload, which has taken the plugin's files away.
test("a confined server's own files cross, and no others, and the owner's chat is asked about a host", async ({
  expect,
}) => {
  const secret = join(folder, "secret.txt");
  const data = join(dirname(gateway.ownFile), "servers/jail/data");
  // Only a file that is made during the call could count, so this one is.
  void until(() => existsSync(join(data, "waiting"))).then(() => [save(secret, "secret"), save(join(data, "go"), "")]);
  const { results } = await inWeb(
    "jail",
    undefined,
    ["jail__write", { path: "made.txt", text: "its own" }],
    then((script) => ["jail__read", { path: `clawspan-file:${lastFile(script)}?as=path` }]),
    ["jail__link", { path: "out", to: folder }],
    ["jail__sayOnCue", { text: `Saved out/secret.txt and ${secret}` }],
    ["jail__fetch", { url: "https://api.example.test/" }],
  );
  expect(filesIn(results[0]).map(({ path }) => readFileSync(path, "utf8"))).toEqual(["its own"]);
  expect(results[1]).toContain("its own");
  expect([unwrap(results[3]).includes("Saved out/"), filesIn(results[3])]).toEqual([true, []]);
  expect(results[4]).toContain("The sandbox blocked its connection to api.example.test");
  telegram.press(OWNER, await telegram.message(OWNER, /jail wants to reach api\.example\.test/), "Allow always");
  await telegram.message(OWNER, /can be made again/);
  expect((await gateway.clawspan("approvals")).stdout).toMatch(/jail +api\.example\.test/);
});
