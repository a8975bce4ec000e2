import assert from "node:assert/strict";
import { hash, randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { createParser } from "eventsource-parser";
import { Pool } from "undici";
import { Inbox } from "../../src/hub/calls/inbox.ts";
import { Cipher } from "../../src/store/cipher.ts";
import { Store } from "../../src/store/store.ts";
import { json, remoteServer } from "../fixtures/http-server.js";
import { KEY, MODERN } from "../fixtures/peer.js";
import { fixture, stop, until } from "./basics.ts";

const VITALS = `--expose-gc --import=${new URL("../fixtures/vitals-preload.js", import.meta.url)}`;
const TIMEOUT_MS = 2000;

/** A seeded stream of whole numbers below a bound. */
function dice(seed) {
  let rolls = 0;
  return (below) => hash("sha1", `${seed} ${rolls++}`, "buffer").readUInt32BE() % below;
}

/** Makes a server its own authorization server, for a client that signs in as itself. */
function guarded(tokens) {
  return ({ url, headers }, response, { origin }) => {
    if (url.startsWith("/.well-known/oauth-protected-resource")) {
      return json(response, 200, { resource: `${origin}/mcp`, authorization_servers: [origin] });
    }
    if (url.startsWith("/.well-known/oauth-authorization-server")) {
      const endpoints = { authorization_endpoint: `${origin}/authorize`, token_endpoint: `${origin}/token` };
      const offers = { grant_types_supported: ["client_credentials"], response_types_supported: ["code"] };
      return json(response, 200, { issuer: origin, ...endpoints, ...offers });
    }
    if (url === "/token") {
      const token = randomUUID();
      tokens.add(`Bearer ${token}`);
      return json(response, 200, { access_token: token, token_type: "Bearer", expires_in: 3600 });
    }
    return !tokens.has(headers.authorization) && json(response, 401, {}, { "www-authenticate": "Bearer" });
  };
}

/** A caller on the bare wire, which sees every message that the hub sends for a request. */
class Caller {
  #nextId = 0;

  constructor(name, modern, pool, token) {
    Object.assign(this, { name, modern, pool });
    const accept = "application/json, text/event-stream";
    this.headers = { authorization: `Bearer ${token}`, accept, "content-type": "application/json" };
  }

  async open() {
    if (this.modern) return;
    delete this.headers["mcp-session-id"];
    const clientInfo = { name: this.name, version: "1" };
    await this.#request("initialize", { protocolVersion: "2025-11-25", capabilities: { elicitation: {} }, clientInfo });
    await this.#post({ method: "notifications/initialized" });
    await this.#request("logging/setLevel", { level: "info" });
  }

  async close() {
    if (this.modern) return;
    await (await this.pool.request({ path: "/mcp", method: "DELETE", headers: this.headers })).body.dump();
  }

  call(name, args) {
    const _meta = { progressToken: 1 };
    if (!this.modern) return this.#request("tools/call", { name, arguments: args, _meta });
    Object.assign(_meta, {
      [`${KEY}protocolVersion`]: MODERN,
      [`${KEY}clientCapabilities`]: {},
      [`${KEY}logLevel`]: "info",
    });
    const routing = { "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": name };
    return this.#request("tools/call", { name, arguments: args, _meta }, routing);
  }

  async #request(method, params, headers) {
    const id = ++this.#nextId;
    const messages = await this.#post({ id, method, params }, headers);
    const answers = messages.filter((message) => !message.method);
    assert.deepEqual(
      answers.map((answer) => answer.id),
      [id],
      `${this.name} wants exactly one answer: ${JSON.stringify(messages)}`,
    );
    return { ...answers[0], others: messages.filter((message) => message.method) };
  }

  async #post(message, extra) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const reply = await this.pool.request({
      path: "/mcp",
      method: "POST",
      headers: { ...this.headers, ...extra },
      body,
    });
    if (reply.headers["mcp-session-id"]) this.headers["mcp-session-id"] = reply.headers["mcp-session-id"];
    if (reply.headers["content-type"] !== "text/event-stream") {
      const text = await reply.body.text();
      return text ? [JSON.parse(text)] : [];
    }
    const messages = [];
    const parser = createParser({ onEvent: ({ data }) => data && messages.push(JSON.parse(data)) });
    let read = 0;
    for await (const chunk of reply.body) {
      parser.feed(`${chunk}`);
      for (const { id, method, params } of messages.slice(read)) {
        if (method === "elicitation/create")
          await this.#post({ id, result: { action: "accept", content: { ticket: TICKET.exec(params.message)[0] } } });
      }
      read = messages.length;
    }
    return messages;
  }
}

const TICKET = /caller\d+\/\d+/;

/** The owner, who answers from a process of their own, and keeps count of what they allow. */
async function owner(home, roll) {
  const store = await Store.open(dirname(home.config));
  const inbox = new Inbox(store, new Cipher(store.home, () => undefined));
  const allowed = new Map();
  let away = false;
  const answering = (async () => {
    for (; !away; await sleep(50)) {
      for (const { id, kind, params, arguments: args } of await store.read(() => inbox.waiting)) {
        const allows = kind === "approval" && roll(4) > 0;
        const content = allows ? { decision: "Allow once" } : kind === "question" && { ticket: params.message };
        const answer = content ? { action: "accept", content } : { action: "decline" };
        const taken = await inbox
          .answer(id, answer, "in the soak")
          .catch((error) => assert.equal(error.kind, "not-found"));
        if (taken && allows) allowed.set(args.ticket, (allowed.get(args.ticket) ?? 0) + 1);
      }
    }
  })();
  const close = () => {
    away = true;
    return answering.finally(() => store.close());
  };
  return home.keep({ allowed, close, unfinished: () => store.query("SELECT id FROM inbox WHERE status != 'closed'") });
}

/**
 * Makes `calls` calls from `sessions` callers to servers on every transport, with a fault after every `faultEvery`
 * calls. Some calls are held for the owner. In the first fifth the hub is also stopped or killed, and the rest shows
 * whether it leaks. The seed fixes the calls and the order of the faults, though not how they interleave. Throws if a
 * promise is broken, and otherwise resolves to what happened.
 */
export async function soak(home, { calls, sessions, faultEvery, seed }) {
  const tokens = new Set();
  const remotes = {};
  const kinds = {
    http: {},
    resumed: { interrupt: true },
    stateless: { stateless: true },
    modern: { version: MODERN },
    sse: { sse: true },
    guarded: { intercept: guarded(tokens) },
  };
  const start = async (name, port) => {
    remotes[name] = home.keep(await remoteServer({ ...kinds[name], forgetful: true, port }));
  };
  for (const name in kinds) await start(name);
  const servers = {
    ...Object.fromEntries(Object.entries(remotes).map(([name, { url }]) => [name, { url }])),
    shared: { ...fixture({}, home.mark), sharing: "shared" },
    sharedModern: { ...fixture({ version: MODERN }, home.mark), sharing: "shared" },
    own: fixture({}, home.mark),
    held: { ...fixture({}, home.mark), approval: "always" },
  };
  servers.guarded.auth = { clientId: "soak", clientSecret: "soak-secret", grant: "client_credentials" };
  for (const entry of Object.values(servers)) entry.requestTimeoutMs = TIMEOUT_MS;
  const names = Object.keys(servers).filter((name) => name !== "held");

  const env = { NODE_OPTIONS: `${home.env.NODE_OPTIONS} ${VITALS}` };
  let hub = await home.configure({}).serve({ env });
  const vitals = async () => {
    hub.stdout = "";
    hub.child.kill("SIGUSR2");
    return JSON.parse(await until(() => hub.stdout.endsWith("\n") && hub.stdout));
  };
  const atRest = (await vitals()).resources;
  await home.configure(servers).json("servers");

  const roll = dice(seed);
  const pick = (list) => list[roll(list.length)];
  const anyRemote = () => pick(Object.keys(remotes));
  const signalOne = (signal) => {
    const [share, running] = [roll(1000) / 1000, home.running()];
    const pid = running[Math.floor(share * running.length)];
    const send = (signal) => {
      try {
        if (home.running().includes(pid)) process.kill(pid, signal);
      } catch {
        // It has just ended.
      }
    };
    send(signal);
    // A silent server may be at work, so the hub would leave it for many more time-outs than this.
    if (signal === "SIGSTOP") setTimeout(send, 3 * TIMEOUT_MS, "SIGCONT").unref();
  };
  const FAULTS = {
    kill: () => signalOne("SIGKILL"),
    hang: () => signalOne("SIGSTOP"),
    cut: () => remotes[anyRemote()].server.closeAllConnections(),
    forget: () => remotes[pick(["http", "resumed", "sse", "guarded"])].sessions.clear(),
    async restart(name = anyRemote()) {
      await remotes[name].close();
      await sleep(roll(100));
      await start(name, remotes[name].port);
    },
    expire: () => tokens.clear(),
    reload(name = pick(Object.keys(servers))) {
      servers[name][servers[name].url ? "headers" : "env"] = { EDIT: `${roll(1e6)}` };
      home.configure(servers);
    },
  };

  const record = home.file("ran");
  const pool = new Pool(hub.origin, { headersTimeout: 120_000, bodyTimeout: 120_000 });
  const report = {
    calls,
    ok: 0,
    refused: 0,
    unknown: 0,
    questions: 0,
    held: 0,
    restarts: 0,
    faults: {},
    okBy: {},
    memoryMB: [],
  };
  /** By ticket, how often it may have run. */
  const mayHaveRun = new Map();
  let made = 0;
  let faulting = Promise.resolve();
  let deck = [];
  let restarting = null;
  const { allowed, unfinished } = await owner(home, dice(`${seed} owner`));
  /** By ticket, what the caller of a held call was told in the end. */
  const held = new Map();

  const restartHub = async () => {
    const done = Promise.withResolvers();
    restarting = done.promise;
    await stop(hub.child, ++report.restarts % 2 ? "SIGKILL" : "SIGTERM");
    hub = await home.serve({ env, port: new URL(hub.url).port });
    restarting = null;
    done.resolve();
  };

  /** Resolves to nothing if a restart cut `work` short. The caller then has a session with the new hub. */
  async function acrossRestarts(caller, work) {
    for (let began = false; ;) {
      while (restarting) await restarting;
      const { restarts } = report;
      try {
        if (caller.restarts !== restarts) await caller.open();
        caller.restarts = restarts;
        began = true;
        return await work();
      } catch (error) {
        if (report.restarts === restarts) throw error;
        if (began) return undefined;
      }
    }
  }

  /** Repeats a held call, as the docs tell a program to, until it has an outcome. */
  async function callHeld(caller, ticket) {
    for (;;) {
      const reply = await acrossRestarts(caller, () => caller.call("held__ticket", { ticket, record }));
      const said = reply && (reply.error?.message ?? reply.result.content[0].text);
      if (!said || /awaiting_approval|is stopping/.test(said)) continue;
      held.set(ticket, said);
      return "held";
    }
  }

  const strike = async () => {
    // Every kind has its turn before any comes again.
    if (deck.length === 0) deck = Object.keys(FAULTS);
    const [kind] = deck.splice(roll(deck.length), 1);
    report.faults[kind] = (report.faults[kind] ?? 0) + 1;
    await FAULTS[kind]();
  };

  async function callOnce(caller, server, ticket, { ms, asks, copies = 1 } = {}) {
    const { result, error, others } = await caller.call(`${server}__ticket`, { ticket, record, ms, asks, copies });
    const said = error?.message ?? result.content[0].text;
    for (const { method, params } of others) {
      const about = TICKET.exec(JSON.stringify(params))?.[0] ?? ticket;
      // Over stdio, a late log line or question of a call that its caller gave up cannot be told from their next call's.
      const isOwnLateOne =
        method !== "notifications/progress" &&
        about.startsWith(`${caller.name}/`) &&
        mayHaveRun.get(about)?.times.length === 2;
      if (!isOwnLateOne) assert.equal(about, ticket, `${method} of ${server} reached the wrong call`);
      if (method === "elicitation/create") report.questions++;
    }
    const outcome = !error && !result.isError ? "ok" : /outcome is unknown/.test(said) ? "unknown" : "refused";
    if (outcome === "ok")
      assert.equal(said, `${ticket} `.repeat(copies), `a result of ${server} reached the wrong call`);
    mayHaveRun.set(ticket, {
      times: { ok: [1], unknown: [0, 1], refused: [0] }[outcome],
      server,
      said: said.slice(0, 500),
    });
    return outcome;
  }

  async function converse(index) {
    const roll = dice(`${seed} ${index}`);
    const caller = new Caller(`caller${index}`, index % 5 === 4, pool, home.token);
    // A process for each of fifty sessions would only measure the machine.
    const mine = names.filter((name) => name !== "own" || index % 10 === 0);
    for (let n = index; n < calls; n += sessions) {
      const server = mine[roll(mine.length)];
      const asks = roll(20) === 0 && !caller.modern;
      const ticket = `${caller.name}/${n}`;
      const options = { ms: roll(4) === 0 ? 1 + roll(20) : 0, asks, copies: roll(10) === 0 ? 1000 : 1 };
      mayHaveRun.set(ticket, { times: [0, 1], server, said: "nothing, since the hub stopped" });
      const outcome =
        caller.modern && roll(made < calls / 5 ? 3 : 20) === 0
          ? mayHaveRun.delete(ticket) && (await callHeld(caller, ticket))
          : ((await acrossRestarts(caller, () => callOnce(caller, server, ticket, options))) ?? "unknown");
      report[outcome]++;
      if (outcome === "ok") report.okBy[server] = (report.okBy[server] ?? 0) + 1;
      if (++made % faultEvery === 0) faulting = faulting.then(strike);
      if (made < calls / 5 && made % Math.min(faultEvery, Math.floor(calls / 20)) === 0)
        faulting = faulting.then(restartHub);
      if (made % Math.floor(calls / 10) === 0) {
        faulting = faulting.then(async () => report.memoryMB.push(Math.round((await vitals()).bytes / 1e5) / 10));
      }
      if (roll(300) === 0) await acrossRestarts(caller, () => caller.close().then(() => caller.open()));
    }
    await acrossRestarts(caller, () => caller.close());
  }
  await Promise.all(Array.from({ length: sessions }, (_, index) => converse(index)));
  await faulting;

  const last = new Caller(`caller${sessions}`, false, pool, home.token);
  await last.open();
  for (const server of names) {
    const works = async () => (await callOnce(last, server, `${last.name}/${made++}`)) === "ok";
    await until(works, `${server} to work again`, 90_000);
  }
  await last.close();
  await pool.close();

  home.configure({});
  await until(() => home.running().length === 0, "every process to end");
  for (const [name, { server }] of Object.entries(remotes)) {
    await until(
      async () => (await promisify(server.getConnections).call(server)) === 0,
      `the sockets to ${name} to close`,
    );
  }
  let left = [];
  const isAtRest = async () => {
    left = (await vitals()).resources;
    return left.length <= atRest.length;
  };
  await until(isAtRest).catch(() => assert.fail(`The hub holds ${left}, and at rest it held ${atRest}.`));

  const runs = Map.groupBy(home.lines("ran"), (ticket) => ticket);
  for (const [ticket, { times, server, said }] of mayHaveRun) {
    const ran = runs.get(ticket)?.length ?? 0;
    assert.ok(times.includes(ran), `${ticket} ran ${ran} times on ${server}, and its caller was told: ${said}`);
  }
  for (const [ticket, said] of held) {
    const [ran, times] = [runs.get(ticket)?.length ?? 0, allowed.get(ticket) ?? 0];
    const least = said === `${ticket} ` ? 1 : 0;
    assert.ok(ran >= least && ran <= times, `${ticket} was allowed ${times} times, ran ${ran}, and got: ${said}`);
  }
  assert.deepEqual(unfinished(), []);
  assert.ok(report.ok > calls / 2, `most calls failed: ${JSON.stringify(report)}`);
  const [, , warm, ...later] = report.memoryMB;
  assert.ok(Math.min(...later.slice(-3)) < warm + 8, `memory grew: ${report.memoryMB.join(", ")} MB`);
  return report;
}
