import { join } from "node:path";
import { sdkOverHttp } from "./fixtures/sdk-http.js";
import { sdkServer } from "./fixtures/sdk-server.js";
import { ANSWERING } from "./support/answering.ts";
import { ROOT, save } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { test } from "./support/test.ts";

const LEGACY = "2025-11-25";
const PUSHING = ["push_ask", "push_sample"];
const RETURNING = ["return_ask", "return_sample"];
const BOTH = [...PUSHING, ...RETURNING];
const answerTo = (tool) => (tool.endsWith("sample") ? "word" : "Ada");

const local = (kind) => (home) => ({
  command: process.execPath,
  args: [join(ROOT, "test/fixtures/sdk-server.js"), kind, home.mark],
});
const remote = (legacy, options) => async (home) => ({
  url: home.keep(await sdkOverHttp(sdkServer(options), legacy)).url,
});

async function start(home, entryFor, options) {
  const hub = await home.configure({ s: { ...(await entryFor(home)), sampling: "allow", ...options } }).serve();
  return (era) => hub.connect({ path: "/s", era, ...ANSWERING });
}

test.concurrent.for([
  ["v1 over stdio", local("v1"), PUSHING, LEGACY],
  ["v2 over stdio", local("v2"), BOTH, LEGACY],
  ["v2 over stdio, only 2026", local("v2, only 2026"), RETURNING, MODERN],
  ["v2 over HTTP with sessions", remote("sessions"), BOTH, LEGACY],
  ["v2 over HTTP without sessions", remote("stateless"), RETURNING, MODERN],
  ["v2 over HTTP without streams", remote("json"), RETURNING, MODERN],
])("%s asks and samples for callers of either era, and no tool starts twice", async (row, { home, expect }) => {
  const [, entryFor, tools, protocolVersion] = row;
  const connect = await start(home, entryFor);
  for (const era of ["modern", "legacy"]) {
    const client = await connect(era);
    const before = await client.text("starts");
    for (const tool of tools) expect(await client.text(tool)).toBe(answerTo(tool));
    expect(await client.text("starts")).toBe([before || [], ...tools].flat().join());
  }
  expect(await home.status("s")).toMatchObject({ protocolVersion });
});

test.concurrent("a remote server with tasks serves each caller in its own era", async ({ home, expect }) => {
  const connect = await start(home, remote("sessions", { withTasks: true }));
  const [legacy, modern] = [await connect("legacy"), await connect("modern")];
  for (const tool of BOTH) expect(await legacy.text(tool)).toBe(answerTo(tool));
  expect(await modern.text("task")).toBe("finished");
  // In 2025 the tool fails when it tries to make its task, and may have done work before that.
  expect(JSON.stringify(await legacy.call("task").catch(String))).toContain("may have done part of its work");
  expect(await legacy.text("task")).toBe("finished");
  expect(await modern.text("starts")).toBe([...BOTH, "task", "task"].join());

  const failed = await modern.call("push_ask");
  expect(failed.content.at(-1).text).toContain(`needs protocol ${LEGACY}, and may have done part of its work`);
  expect(await modern.text("starts")).toBe([...BOTH, "task", "task", "push_ask"].join());
  expect(await modern.text("push_ask")).toBe("Ada");
  expect(await modern.text("push_read")).toBe("Ada");
});

test.concurrent("a process with tasks stays in 2026, and a shared one is never run twice", async ({ home, expect }) => {
  const client = await (await start(home, local("v2 with tasks"), { sharing: "shared" }))("legacy");
  expect(await client.text("task")).toBe("finished");
  expect((await client.call("push_read")).content.at(-1).text).toContain(`protocol=${LEGACY}`);
  expect(await client.text("starts")).toBe("task,push_read");
  expect(home.running()).toHaveLength(1);
});

test.concurrent("the era that a tool needs is kept between runs, until the server drops it", async ({
  home,
  expect,
}) => {
  const kind = save(home.file("kind"), "v2 with tasks");
  const script = join(ROOT, "test/fixtures/sdk-server.js");
  const args = ["-c", 'exec "$0" "$1" "$(cat "$2")" "$3"', process.execPath, script, kind, home.mark];
  home.configure({ s: { command: "sh", args, sampling: "allow" } });
  const inNewHub = async (...tools) => {
    const hub = await home.serve();
    const client = await hub.connect({ path: "/s", era: "modern", ...ANSWERING });
    const results = [];
    for (const tool of tools) results.push(JSON.stringify(await client.call(tool)));
    await hub.close();
    return results;
  };
  const needsLegacy = expect.stringContaining(`needs protocol ${LEGACY}`);
  expect(await inNewHub("push_ask", "push_sample")).toEqual([needsLegacy, needsLegacy]);
  const answers = ["Ada", "word", "finished"].map((text) => expect.stringContaining(`"text":"${text}"`));
  expect(await inNewHub("push_ask", "push_sample", "task")).toEqual(answers);

  save(kind, "v2 with tasks, only 2026");
  expect(await inNewHub("push_ask")).toEqual([expect.stringContaining("Unsupported protocol version")]);
  // This is the tool's own error, so it is reached in 2026 again.
  expect(await inNewHub("push_ask")).toEqual([expect.stringContaining("Server-to-client requests are not available")]);
});

test.concurrent("protocol overrides the choice, also after an edit", async ({ home, expect }) => {
  const entry = await remote("sessions")(home);
  const client = await (await start(home, () => entry, { protocol: MODERN }))("legacy");
  expect(await client.text("return_ask")).toBe("Ada");
  expect(await client.call("push_read")).toMatchObject({ isError: true });
  expect(await home.status("s")).toMatchObject({ protocolVersion: MODERN });

  home.configure({ s: { ...entry, protocol: "2025-06-18" } });
  await expect.poll(() => client.text("push_ask")).toBe("Ada");
  expect(await home.status("s")).toMatchObject({ protocolVersion: "2025-06-18" });
});

test.concurrent("a protocol that cannot work is named as the cause", async ({ home, expect }) => {
  const { url } = await remote("reject")(home);
  home.configure({
    refused: { url, protocol: LEGACY },
    unknown: { url, protocol: "2025" },
    sse: { url, transport: "sse", protocol: MODERN },
  });
  expect((await home.run("tools", "refused")).stderr).toContain(`Its "protocol" option allows only ${LEGACY};`);
  expect(await home.json("servers")).toMatchObject([
    { name: "refused" },
    { state: "invalid", error: expect.stringContaining("protocol") },
    { state: "invalid", error: expect.stringContaining("protocol") },
  ]);
});

test.concurrent("a process that the probe ties to 2026 is started again, once", async ({ home, expect }) => {
  const script = join(ROOT, "test/fixtures/tied-server.js");
  home.configure({ s: { command: process.execPath, args: [script, home.file("openings"), home.mark] } });
  for (const _ of [1, 2]) expect((await home.run("call", "s__echo", "text=hi")).stdout).toContain("hi");
  expect(home.lines("openings")).toEqual(["server/discover", "initialize", "initialize"]);
});
