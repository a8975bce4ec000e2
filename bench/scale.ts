import { readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { BIN, httpServer, until } from "../test/support/basics.ts";
import { httpCaller, load } from "./callers.ts";
import { interleave, report } from "./measure.ts";
import { cpuMs, ECHO, milliseconds, rssMiB, Stage } from "./stage.ts";

/** One HTTP server for all of a corpus's servers, each under its own path. */
function serveCorpus(servers) {
  return httpServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method } = await json(request);
    const initialize = {
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "c", version: "1" },
    };
    const result = { initialize, "tools/list": { tools: servers[request.url.slice(1)].tools } }[method];
    const reply = result ? { result } : { error: { code: -32601, message: "No such method" } };
    response.writeHead(id === undefined ? 202 : 200, { "content-type": "application/json" });
    response.end(id === undefined ? "" : JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  });
}

/** Signs in as the console's page does. Resolves to the way to read from its API. */
async function consoleReader(hub, { code }) {
  const session = await fetch(new URL("/api/session", hub), { method: "POST", headers: { "x-clawspan-code": code } });
  const headers = {
    cookie: session.headers.get("set-cookie").split(";")[0],
    "x-clawspan-key": (await session.json()).key,
  };
  return async (name) => {
    const reply = await fetch(new URL(`/api/${name}`, hub), { headers });
    if (!reply.ok) throw new Error(await reply.text());
    await reply.bytes();
  };
}

export async function catalog({ rounds = 15, corpus }) {
  if (!corpus) return console.log("Skipped: give --corpus FOLDER, in the form that scripts/corpus.ts takes.");
  const [servers, queries] = ["catalog", "queries"].map((name) =>
    JSON.parse(readFileSync(join(corpus, `${name}.json`), "utf8")),
  );
  for (const copies of [1, 10]) {
    await using stage = new Stage();
    const { origin } = stage.home.keep(await serveCorpus(servers));
    const entries = servers.flatMap(({ server }, index) =>
      Array.from({ length: copies }, (_, copy) => [`${server}-${copy}`, { url: `${origin}/${index}` }]),
    );
    const count = copies * servers.flatMap(({ tools }) => tools).length;
    const direct = await stage.serve(Object.fromEntries(entries));
    const lister = stage.home.keep(await httpCaller(direct.url, direct));
    await until(async () => (await lister.request("tools/list")).tools.length === count, "every catalog", 120_000);
    const timed = (method, params) => milliseconds(() => lister.post({ id: 0, method, params }));
    const listed = await interleave({ list: () => timed("tools/list") }, { rounds, warmups: 1 });

    const read = await consoleReader(direct.url, await stage.home.json("console"));
    const others = await interleave(
      {
        "console, servers": () => milliseconds(() => read("state")),
        "console, tools": () => milliseconds(() => read("tools")),
        "clawspan tools": () => milliseconds(() => stage.run(BIN, "tools")),
        "clawspan search": () => milliseconds(() => stage.run(BIN, "search", queries[0].query)),
      },
      { rounds, warmups: 1 },
    );

    stage.home.configure(Object.fromEntries(entries), { toolMode: "search" });
    await until(async () => (await lister.request("tools/list")).tools.length === 3, "search mode");
    let next = 0;
    const search = () =>
      timed("tools/call", { name: "search_tools", arguments: { query: queries[next++ % queries.length].query } });
    const first = await interleave({ "first search": search }, { rounds: 1 });
    const searched = await interleave({ search }, { rounds: queries.length });
    report(`${entries.length} servers and ${count} tools over HTTP, to the last byte`, "ms", {
      ...listed,
      ...first,
      ...searched,
      ...others,
    });
  }
}

export async function idle() {
  const [SESSIONS, WATCH_MS] = [1000, 50_000];
  await using stage = new Stage();
  const hub = await stage.serve({ s: { command: process.execPath, args: [ECHO] } });
  const open = async () => {
    const caller = await httpCaller(hub.url, hub);
    await caller.request("tools/list");
    await caller.close();
    const stream = await new Promise((resolve) => get(hub.url, { headers: caller.headers, agent: false }, resolve));
    stage.home.keep({ close: () => stream.resume().destroy() });
  };
  const watch = async () => {
    await sleep(WATCH_MS);
    const before = cpuMs(hub.pid);
    await sleep(WATCH_MS);
    return { rss: rssMiB(hub.pid), cpu: `${((100 * (cpuMs(hub.pid) - before)) / WATCH_MS).toFixed(2)}%` };
  };
  await open();
  const before = await watch();
  const ms = await milliseconds(() => load(SESSIONS, open));
  const after = await watch();
  console.log(`${SESSIONS} idle sessions, each with its stream open, made in ${ms.toFixed(0)} ms`);
  console.log(`RSS: ${((1024 * (after.rss - before.rss)) / SESSIONS).toFixed(0)} KiB a session`);
  console.log(`CPU over ${WATCH_MS / 1000} s: ${after.cpu} of a core, and ${before.cpu} with one session`);
}
