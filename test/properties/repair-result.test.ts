import { Client as ClientV2 } from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { repairResult } from "../../src/repair/result.ts";
import { repairTool } from "../../src/repair/tool.ts";

const base64 = (bytes) => Buffer.from(bytes, "latin1").toString("base64");
const PNG = base64("\x89PNG\r\n\x1a\n\xff\xff\xfe\xfb\xff");
const JPEG = base64("\xff\xd8\xff\xe0rest");
const SVG = '<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>';
const text = (text) => ({ type: "text", text });
const image = (data, mimeType = "image/png") => ({ type: "image", data, mimeType });
const plain = { name: "t", inputSchema: { type: "object", properties: {} } };
const typed = { ...plain, outputSchema: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] } };

/** What an SDK's client makes of a tool and its result. It throws if it refuses either. */
async function received(Sdk, tool, result) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const serverInfo = { name: "s", version: "1" };
  const answers = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
    "tools/list": { tools: [tool] },
    "tools/call": result,
  };
  far.onmessage = ({ id, method }) => id !== undefined && far.send({ jsonrpc: "2.0", id, result: answers[method] });
  const client = new Sdk(serverInfo);
  await client.connect(near);
  await client.listTools();
  return client.callTool({ name: tool.name }).finally(() => client.close());
}

describe.each(["host", "any"])("for %s", (audience) => {
  const blocks = (...content) => repairResult({ content }, plain, audience).content;

  test("a sound result is the same object", () => {
    const content = [
      { ...text("Hello"), annotations: { priority: 1 }, unknown: 1 },
      image(PNG),
      { type: "audio", data: base64("RIFF"), mimeType: "audio/wav" },
      { type: "resource_link", uri: "a:b", name: "b" },
      { type: "resource", resource: { uri: "a:c", blob: base64("%PDF"), mimeType: "application/pdf" } },
    ];
    const result = { content, structuredContent: { n: 1 }, _meta: { a: 1 } };
    expect(repairResult(result, typed, audience)).toBe(result);
    const task = { task: { taskId: "1" } };
    expect(repairResult(task, typed, audience)).toBe(task);
  });

  describe.each([
    ["1.x", Client],
    ["2.x", ClientV2],
  ])("in SDK %s", (_, Sdk) => {
    const row = { type: "object", properties: { id: { type: "integer" } }, additionalProperties: false };
    const properties = {
      n: { type: "integer", maximum: 9 },
      state: { enum: ["open"] },
      at: { type: "string", format: "date-time" },
      code: { type: "string", pattern: "^a" },
      rows: { type: "array", items: { $ref: "#/$defs/row" } },
    };
    const outputSchema = { ...typed.outputSchema, properties, additionalProperties: false, $defs: { row } };
    const strict = { ...plain, outputSchema };
    const through = (tool, result) =>
      received(Sdk, repairTool(tool, audience).tool, repairResult(result, tool, audience));

    test.each([
      { n: 1, extra: true },
      { n: 1, rows: [{ id: 1, extra: true }] },
      { n: "seven" },
      { n: null },
      { n: 10 },
      { n: 1, state: "closed" },
      { n: 1, at: "yesterday" },
      { n: 1, code: "b" },
      {},
    ])("%j breaks its output schema, and arrives as a success, whole", async (structuredContent) => {
      const result = { content: [text("The answer")], structuredContent };
      await expect(received(Sdk, strict, result)).rejects.toThrow();
      expect(await through(strict, result)).toEqual(result);
    });

    test.each([undefined, null])("with the structured content %j, the text arrives as a success", async (missing) => {
      const result = { content: [text("The answer")], structuredContent: missing };
      await expect(received(Sdk, strict, result)).rejects.toThrow();
      expect(await through(strict, result)).toEqual({
        content: [text("The answer"), text(expect.stringContaining("output schema"))],
        ...(audience === "any" && { structuredContent: { text: "The answer" } }),
      });
    });

    test.each([{ pattern: "(?P<n>a)" }, { nullable: true }, { $ref: "#/missing" }, { $ref: "#" }, false])(
      "the rule %j in an output schema costs no result",
      async (n) => {
        const result = { content: [], structuredContent: { n: "b" } };
        expect(await through({ ...plain, outputSchema: { type: "object", properties: { n } } }, result)).toEqual(
          result,
        );
      },
    );
  });

  test("a block for each row does not make the rows be read again for each block", () => {
    const reads = (count) => {
      let seen = 0;
      const rows = Array.from({ length: count }, (_, id) => ({ id }));
      const content = rows.map((row) => text(JSON.stringify(row)));
      const counted = new Proxy(rows, { get: (list, key) => ++seen && list[key] });
      const result = { content, structuredContent: { result: counted } };
      expect(repairResult(result, typed, audience)).toBe(result);
      return seen;
    };
    for (const count of [100, 2000]) expect(reads(count)).toBeLessThan(count * 10);
  });

  test("an image is what its bytes say", () => {
    expect(blocks(image(JPEG))).toEqual([image(JPEG, "image/jpeg")]);
    const url = Buffer.from(PNG, "base64").toString("base64url");
    for (const data of [`data:image/png;base64,${PNG}`, url, `${PNG.slice(0, 8)}\n${PNG.slice(8)}`]) {
      expect(blocks(image(data))).toEqual([image(PNG)]);
    }
    expect(blocks({ type: "blob", blob: PNG })).toEqual([image(PNG)]);
    const drawing = { type: "resource", resource: { uri: "attachment:1", mimeType: "image/svg+xml", text: SVG } };
    for (const data of [base64(SVG), SVG]) expect(blocks(image(data))).toEqual([drawing]);
    expect(blocks(image(base64("BM..")))).toEqual([
      text(expect.stringContaining("attachment:1 is 4 bytes")),
      {
        type: "resource",
        resource: { uri: "attachment:1", mimeType: "application/octet-stream", blob: base64("BM..") },
      },
    ]);
  });

  test("an unknown block becomes a short note that still carries it, and harms no other", () => {
    const video = { type: "video", data: "x".repeat(10_000) };
    const [note, ...rest] = blocks(video, image(PNG), "bare", { ...text("a"), annotations: null });
    expect(note.text.length).toBeLessThan(2100);
    expect(note._meta["clawspan/original"]).toBe(video);
    expect(rest).toEqual([image(PNG), text("bare"), text("a")]);
  });

  test.each([[undefined], [[]], [[text(" ")]]])("an error with the content %j says that it failed", (content) => {
    const result = repairResult({ content, isError: true }, typed, audience);
    expect(result).toEqual({ isError: true, content: [text(expect.stringContaining("failed"))] });
  });

  test("any blocks at all become valid, and need no second repair", async () => {
    const leaf = fc.constantFrom(null, 1, "", "a:b", "text/plain", "!", PNG, SVG, {}, [], { priority: 2 }, [
      { src: "a", sizes: "1x1" },
    ]);
    const keys = fc.constantFrom(..."text data blob mimeType uri name annotations _meta size icons title".split(" "));
    const members = fc.dictionary(keys, leaf, { noNullPrototype: true });
    const type = fc.constantFrom("text", "image", "audio", "blob", "resource", "resource_link", "video", undefined);
    const block = fc.tuple(type, members, members).map(([type, rest, resource]) => ({ ...rest, type, resource }));
    const result = fc.record(
      { content: fc.oneof(leaf, fc.array(block), fc.array(block)), isError: leaf, _meta: leaf },
      { requiredKeys: [] },
    );
    const property = fc.property(result, (given) => {
      const before = JSON.stringify(given);
      const fitted = repairResult(given, plain, audience);
      CallToolResultSchema.parse(fitted);
      expect(JSON.stringify(given)).toBe(before);
      expect(repairResult(fitted, plain, "any")).toBe(fitted);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test("a list where the schema promised an object is wrapped", () => {
  expect(repairResult({ content: [], structuredContent: [1] }, typed, "any").structuredContent).toEqual({
    result: [1],
  });
});

test("a long text stays whole, and only its start is repeated as structured content", () => {
  const long = text("word ".repeat(1e6));
  const given = [long];
  const { content, structuredContent } = repairResult({ content: given }, typed, "any");
  expect(content).toBe(given);
  expect(structuredContent.text === `${long.text.slice(0, 999_999)}…`).toBe(true);
});

test("a JSON text becomes the missing structured content", () => {
  const content = [text('{"n": 1}')];
  expect(repairResult({ content }, typed, "any")).toEqual({ content, structuredContent: { n: 1 } });
});

test("a summary gets the whole text beside it, where its schema has room", () => {
  const answer = "word ".repeat(100);
  const result = { content: [text(answer)], structuredContent: { n: 1 } };
  expect(repairResult(result, typed, "any")).toEqual({ ...result, structuredContent: { n: 1, text: answer } });
  expect(repairResult(result, typed, "host")).toBe(result);
  const closed = { ...typed, outputSchema: { ...typed.outputSchema, additionalProperties: false } };
  expect(repairResult(result, closed, "any")).toBe(result);
  const whole = { ...result, structuredContent: { answer } };
  expect(repairResult(whole, plain, "any")).toBe(whole);
});

test("text that equals the structured content takes the form that OpenClaw leaves out", () => {
  const fitted = (json) => repairResult({ content: [text(json)], structuredContent: JSON.parse(json) }, plain, "host");
  expect(fitted('{"n": 1}').content).toEqual([text('{\n  "n": 1\n}')]);
  expect(fitted('{"n":12345678901234567891}').content).toEqual([text('{"n":12345678901234567891}')]);
});

test("OpenClaw's model is shown the images and texts inside binary resources", () => {
  const resource = (blob, mimeType) => ({ type: "resource", resource: { uri: "a:b", blob, mimeType } });
  const [picture, table] = [resource(PNG, "image/png"), resource(base64("a,b"), "text/csv")];
  expect(repairResult({ content: [picture, table] }, plain, "host").content).toEqual([
    picture,
    image(PNG),
    table,
    text("a,b"),
  ]);
});
