import { once } from "node:events";
import { Readable } from "node:stream";
import * as fc from "fast-check";
import { describe, expect } from "vitest";
import { parseArguments } from "../src/commands/arguments.ts";
import { ConfigLoader } from "../src/config/loader.ts";
import { Fault } from "../src/errors.ts";
import { readLines } from "../src/lines.ts";
import { isId } from "../src/protocol/messages.ts";
import { idAtEdges, parseMessages } from "../src/protocol/parse.ts";
import { encode } from "../src/serve/requests.ts";
import { readEvents } from "../src/sources/transports/http-body.ts";
import { wordsIn } from "../src/words.ts";
import { save, textOf } from "./support/basics.ts";
import { MODERN } from "./support/hub.ts";
import { local, remote, test } from "./support/test.ts";

const seed = Number(process.env.FUZZ_SEED ?? 1);
const runs = (count) => ({ seed, numRuns: count * Number(process.env.FUZZ_SCALE ?? 1) });
const samples = (arbitrary, count) => fc.sample(arbitrary, runs(count));
const oneOf = (words) => fc.constantFrom(...words.split(/\s+/));

/** JSON in the vocabulary of its reader, so that it gets past the first check. `toString: 1` breaks a template string. */
function jsonOf(keys, words) {
  const key = oneOf(`${keys} __proto__ constructor toString`);
  const leaf = fc.oneof(
    oneOf(words),
    fc.constantFrom(null, true, false, 0, 1, -1, 1.5, 1e300, "", { toString: 1 }),
    fc.string({ unit: "binary", maxLength: 8 }),
  );
  return fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie("value"), { maxLength: 3 }), tie("object")),
    object: fc.dictionary(key, tie("value"), { maxKeys: 5, noNullPrototype: true }),
  }));
}

const METHODS = `initialize ping server/discover tools/list tools/call prompts/list prompts/get resources/list resources/read
  resources/templates/list resources/subscribe resources/unsubscribe completion/complete logging/setLevel tasks/get
  tasks/result tasks/cancel tasks/update tasks/list roots/list elicitation/create sampling/createMessage
  notifications/cancelled notifications/progress notifications/message notifications/initialized
  notifications/resources/updated notifications/tools/list_changed notifications/subscriptions/acknowledged`;
const mcp = jsonOf(
  `name arguments uri uriTemplate _meta cursor nextCursor ref argument value level data requestId progressToken progress task taskId
  status content type text isError structuredContent tools prompts resources inputSchema outputSchema properties annotations
  capabilities protocolVersion clientInfo code message messages icons src required size execution taskSupport readOnlyHint priority requestedSchema mode url requestState inputResponses`,
  "s__echo s__greet echo text object image resource ref/prompt note://common debug url 2025-11-25",
);
const message = fc.record(
  {
    jsonrpc: fc.constant("2.0"),
    id: fc.oneof(fc.nat(), mcp.value),
    method: fc.oneof({ arbitrary: oneOf(METHODS), weight: 9 }, mcp.value),
    params: fc.oneof(mcp.object, mcp.value),
    result: mcp.value,
    error: mcp.value,
  },
  { requiredKeys: ["jsonrpc"], noNullPrototype: true },
);
const request = fc.record({ jsonrpc: fc.constant("2.0"), id: fc.nat(), method: oneOf(METHODS), params: mcp.object });

/** A value as JSON, half of the time with a piece cut out or put in. */
const mangled = (arbitrary) =>
  fc
    .tuple(arbitrary, fc.option(fc.tuple(fc.nat(), fc.nat(5), fc.string({ maxLength: 3 })), { freq: 2 }))
    .map(([value, edit]) => {
      const text = JSON.stringify(value);
      const at = edit && edit[0] % text.length;
      return edit ? text.slice(0, at) + edit[2] + text.slice(at + edit[1]) : text;
    });

function inChunks(text, sizes) {
  const [bytes, chunks] = [Buffer.from(text), []];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return Readable.from(chunks);
}
const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
const line = fc.string({ unit: "grapheme", size: "medium" }).map((text) => `<${text.replace(/[\r\n]/g, "")}>`);

describe("parsers", () => {
  test("lines come whole however they are chunked, and only those over the limit are dropped", () =>
    fc.assert(
      fc.asyncProperty(fc.array(line), sizes, fc.integer({ min: 1, max: 400 }), async (lines, sizes, limit) => {
        const [stream, seen] = [inChunks(lines.join("\n"), sizes), []];
        readLines(
          stream,
          (text) => seen.push(text),
          () => seen.push("too long"),
          limit,
          (head, tail) => seen.push(head[0] + tail.at(-1)),
        );
        await once(stream, "end");
        expect(seen).toEqual(lines.flatMap((text) => (Buffer.byteLength(text) > limit ? ["too long", "<>"] : text)));
      }),
      runs(200),
    ));

  test("events come whole however they are chunked and their lines end", () =>
    fc.assert(
      fc.asyncProperty(fc.array(line), sizes, fc.constantFrom("\n", "\r\n", "\r"), async (events, sizes, end) => {
        const seen = [];
        const body = inChunks(events.map((data) => `: note${end}data: ${data}${end}${end}`).join(""), sizes);
        await readEvents({ headers: {}, body }, { onEvent: ({ data }) => seen.push(data) });
        expect(seen).toEqual(events);
      }),
      runs(200),
    ));

  test("whatever is read as a message is well formed", () =>
    fc.assert(
      fc.property(mangled(fc.oneof(message, fc.array(message))), (text) => {
        for (const { id, method, params, result, error } of parseMessages(text)) {
          expect([method, result, error].filter((part) => part !== undefined)).toHaveLength(1);
          expect(id === undefined || isId(id)).toBe(true);
          expect(Object.prototype.toString.call(params ?? result ?? error)).toBe("[object Object]");
          if (error) expect([Number.isInteger(error.code), typeof error.message]).toEqual([true, "string"]);
        }
      }),
      runs(1000),
    ));

  test("the id of a dropped answer is its own or unknown, never one from inside it", () =>
    fc.assert(
      fc.property(fc.shuffledSubarray(["jsonrpc", "id", "result"], { minLength: 3 }), fc.nat(), (order, id) => {
        const parts = { jsonrpc: "2.0", id, result: { id: id + 1, text: "x".repeat(600), last: { id: id + 2 } } };
        const text = JSON.stringify(Object.fromEntries(order.map((key) => [key, parts[key]])));
        expect(idAtEdges(text.slice(0, 256), text.slice(-256))).toBe(id);
        expect([id, undefined]).toContain(idAtEdges(text.slice(0, 256), ""));
      }),
      runs(50),
    ));

  test("a large answer goes out as one line with the caller's id and its own result, however it was written", () => {
    const space = fc.constantFrom("", "", " ", "\r", "\n");
    const members = fc.shuffledSubarray(["jsonrpc", "id", "result", "smuggled"], { minLength: 3 });
    return fc.assert(
      fc.property(
        members,
        space,
        mcp.object,
        mcp.object,
        oneOf("none clean padded broken"),
        (order, gap, own, added, bytes) => {
          const result = `{${gap}"content":["é\ufffd${"x".repeat(5000)}"],"own":${JSON.stringify(own)}}`;
          const parts = {
            jsonrpc: '"jsonrpc":"2.0"',
            id: '"id":1',
            result: `"result":${gap}${result}`,
            smuggled: '"id":1,"x":{}',
          };
          const line = `{${order.map((name) => parts[name]).join(`,${gap}`)}}`;
          const given = {
            clean: Buffer.from(line),
            padded: Buffer.from(`\ufeff ${line}\r`),
            // The text has U+FFFD for a byte that is not UTF-8.
            broken: Buffer.from(Buffer.from(line).toString("latin1").replace("\xef\xbf\xbd", "\xff"), "latin1"),
          };
          const [answer] = parseMessages(line, given[bytes]);
          fc.pre(answer !== undefined);
          expect(JSON.parse(JSON.stringify(answer))).toEqual({ jsonrpc: "2.0", id: 1, result: JSON.parse(result) });
          const { own: _own, ...less } = answer.result;
          for (const sent of [answer.result, { ...answer.result, ...added }, less]) {
            const written = Buffer.concat(encode({ id: 7, result: sent }).map((piece) => Buffer.from(piece)));
            const text = new TextDecoder("utf-8", { fatal: true }).decode(written);
            expect(text).not.toMatch(/[\r\n]/);
            expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify({ jsonrpc: "2.0", id: 7, result: sent })));
          }
        },
      ),
      runs(300),
    );
  });

  test("words become arguments or a usage error", () => {
    const schema = jsonOf("properties a type anyOf oneOf enum", "string number object");
    const word = fc.oneof(
      fc.string(),
      mangled(schema.object),
      mangled(schema.value).map((text) => `a=${text}`),
    );
    return fc.assert(
      fc.property(fc.array(word, { maxLength: 3 }), schema.value, fc.boolean(), (words, inputSchema, fromChat) => {
        const outcome = attempt(() => parseArguments(fromChat ? wordsIn(words.join(" ")) : words, inputSchema));
        expect(outcome instanceof Fault ? outcome.kind : Object.getPrototypeOf(outcome)).toBeOneOf([
          "usage",
          Object.prototype,
        ]);
      }),
      runs(500),
    );
  });

  test("any config loads, with its faults as complaints and its good servers intact", async ({ home }) => {
    const config = jsonOf(
      `servers mcpServers mcp command args env cwd url headers apiKey transport type auth oauth sharing approval toolFilter include
      roots enabled toolPrefix requestTimeoutMs timeout source id tools deny plugins entries clawspan config vars debug`,
      "node http://127.0.0.1:1/mcp http://%zz:@[ ${A} ${ ${B:-x} ~ stdio sse openclaw shared ask * env oauth",
    );
    const entry = fc
      .tuple(fc.constantFrom({}, { command: "node" }, { url: "http://127.0.0.1:1" }), config.object)
      .map(([base, rest]) => ({ ...base, ...rest }));
    const paths = {
      home: home.folder,
      config: home.config,
      hostConfig: home.hostConfig,
      gatewayConfig: home.hostConfig,
      dotenv: home.dotenv,
    };
    await fc.assert(
      fc.asyncProperty(entry, mangled(config.object), mangled(config.object), async (odd, own, host) => {
        save(home.hostConfig, "{}");
        home.configure({ good: { command: "node" }, odd });
        const { entries } = await new ConfigLoader(paths).load();
        expect(entries.find(({ name }) => name === "good").config.target.command).toBe("node");
        save(home.config, own.replace("vars", "$include"));
        save(home.hostConfig, host);
        expect((await new ConfigLoader(paths).load()).errors).toBeInstanceOf(Array);
      }),
      runs(300),
    );
  });
});

function attempt(work) {
  try {
    return work();
  } catch (error) {
    return error;
  }
}

/** What a slip in our own code looks like, in an answer or in the log. */
const SLIP = /Internal error|A request failed|Cannot (read|use|destructure)|is not (a function|iterable)|call stack/;

describe.concurrent("the built command", () => {
  test("answers any HTTP body, and goes on serving", async ({ home }) => {
    const hub = await home.configure({ s: local(home) }).serve();
    const client = await hub.connect();
    await client.call("s__count");
    const common = { authorization: `Bearer ${home.token}`, "content-type": "application/json" };
    const send = async (body, headers) => {
      const reply = await fetch(hub.url, { method: "POST", headers: { ...common, ...headers }, body });
      expect(`${reply.status} ${await reply.text()} for ${body}`).not.toMatch(new RegExp(`^5|${SLIP.source}`));
    };
    const inSession = { "mcp-session-id": client.transport.sessionId };
    for (const body of await samples(mangled(fc.oneof(message, fc.array(message, { maxLength: 3 }))), 150))
      await send(body, inSession);
    for (const each of await samples(request, 200)) {
      await send(JSON.stringify(each), inSession);
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const subject = each.params.name ?? each.params.uri ?? each.params.taskId;
      const routing = {
        "mcp-protocol-version": MODERN,
        "mcp-method": each.method,
        "mcp-name": /^[!-~]+$/.exec(typeof subject === "string" && subject)?.[0],
      };
      await send(JSON.stringify({ ...each, params: { ...each.params, _meta } }), routing);
    }
    expect(await client.text("s__count")).toBe("2");
    expect(hub.stderr).not.toMatch(SLIP);
  });

  test("reads any line on its input, and goes on serving", async ({ home }) => {
    home.configure({ s: local(home) });
    const hub = home.spawn(["serve", "--stdio"]);
    const opening = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "fuzz", version: "1" } };
    const write = (id, method, params) =>
      hub.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    write("first", "initialize", opening);
    hub.child.stdin.write(`${(await samples(mangled(fc.oneof(message, request)), 400)).join("\n")}\n`);
    write("last", "tools/call", { name: "s__echo", arguments: { text: "still here" } });
    while (!hub.stdout.includes('"id":"last"') && hub.child.exitCode === null)
      await Promise.race([once(hub.child.stdout, "data"), hub.exited]);
    expect(hub.stdout).toContain("still here");
    expect(`${hub.stdout}${hub.stderr}`.split("\n").filter((text) => SLIP.test(text))).toEqual([]);
  });

  test.for(["2025-11-25", MODERN])(
    "survives whatever a %s server sends, and answers each call",
    async (version, { home }) => {
      const noise = await samples(
        fc.array(
          mangled(
            fc.oneof(
              message,
              request,
              request.map(({ id: _id, ...rest }) => rest),
            ),
          ),
          { maxLength: 4 },
        ),
        150,
      );
      const answers = await samples(
        fc.oneof(fc.record({ result: mcp.object }), fc.record({ result: mcp.value }), fc.record({ error: mcp.object })),
        150,
      );
      const items = (await samples(mcp.object, 100)).map((item, n) => ({
        ...item,
        name: `t${n}`,
        uri: `note://${n}`,
        uriTemplate: `note://${n}/{x}`,
      }));
      const server = await remote(home, {
        version,
        intercept({ message: { id, method = "", params } = {} }, response) {
          const lists = {
            tools: [{ name: "echo" }, ...items],
            prompts: items,
            resources: items,
            resourceTemplates: items,
          };
          const n = params?.arguments?.n;
          const reply = method.endsWith("/list") ? { result: lists } : answers[n];
          const events = reply && [...(noise[n] ?? []), JSON.stringify({ jsonrpc: "2.0", id, ...reply })];
          return (
            events &&
            response
              .writeHead(200, { "content-type": "text/event-stream" })
              .end(events.map((data) => `data: ${data}\n\n`).join(""))
          );
        },
      });
      const hub = await home.configure({ s: { url: server.url, sampling: "deny" } }).serve();
      const client = await hub.connect({
        capabilities: { elicitation: {} },
        handlers: { "elicitation/create": () => ({ action: "decline" }) },
      });
      await client.call("s__echo");
      for (const n of answers.keys()) {
        const said = await client.call("s__echo", { n }).then(textOf, (error) => error.message);
        expect(`${said} for ${JSON.stringify([noise[n], answers[n]])}`).not.toMatch(SLIP);
      }
      expect(await client.text("s__echo", { text: "still here" })).toBe("still here");
      expect(await client.names()).toHaveLength(items.length + 1);
      expect((await client.listPrompts()).prompts).toHaveLength(items.length);
      expect((await client.listResources()).resources).toHaveLength(items.length);
      expect(hub.stderr).not.toMatch(SLIP);
    },
  );
});
