import { countTokens } from "gpt-tokenizer";
import { describe } from "vitest";
import { textOf } from "./support/basics.ts";
import { local, test } from "./support/test.ts";

const object = (properties, more) => ({ type: "object", properties, ...more });
const string = { type: "string" };
const JPEG = Buffer.from([0xff, 0xd8, 0xff, 0xe0, 0, 0]).toString("base64");

describe.concurrent("through serve", () => {
  test("a schema is repaired for the model, and its arguments are mapped back", async ({ home, expect }) => {
    const inputSchema = {
      $schema: "http://json-schema.org/draft-07/schema#",
      anyOf: [
        object({ "ids[]": { $ref: "#/definitions/ids" } }),
        object({ mail: { ...string, pattern: "^(?!\\.).+@" } }),
      ],
      definitions: { ids: { type: "array" } },
    };
    const sound = object({ a: string }, { required: ["a"] });
    const tools = [
      { name: "odd", inputSchema, description: "Re\u200bads\u202e." },
      { name: "sound", inputSchema: sound },
    ];
    const client = await home.configure({ s: local(home, { names: [], tools }) }).overStdio();
    await home.json("tools", "s");
    const [odd, plain] = (await client.listTools()).tools;
    expect(JSON.stringify(plain.inputSchema)).toBe(JSON.stringify(sound));
    expect(odd.description).toMatch(/^Reads\./);
    expect(JSON.stringify(odd.inputSchema)).not.toMatch(/"(anyOf|\$ref|\$schema|pattern|ids\[\])":/);
    const [alias] = Object.keys(odd.inputSchema.properties);
    expect((await client.inspect("s__odd", { [alias]: "[1, 2]", mail: null })).args).toEqual({ "ids[]": [1, 2] });
  });

  test("numbers and booleans that come as text are converted, where nothing is lost", async ({ home, expect }) => {
    const [integer, boolean] = [{ type: "integer" }, { type: "boolean" }];
    const inputSchema = object({
      n: integer,
      on: boolean,
      list: { type: "array", items: integer },
      zip: integer,
      string,
    });
    const client = await home
      .configure({ s: local(home, { names: [], tools: [{ name: "t", inputSchema }] }) })
      .overStdio();
    const { args } = await client.inspect("s__t", { n: "10", on: "false", list: ["1"], zip: "007", string: "10" });
    expect(args).toEqual({ n: 10, on: false, list: [1], zip: "007", string: "10" });
  });

  test("an odd result reaches a strict client, and the shell gets it as it was", async ({ home, expect }) => {
    const client = await home.configure({ s: local(home) }).overStdio();
    const result = { content: [{ type: "image", mimeType: "image/png", data: JPEG }, { type: "hologram" }] };
    expect((await client.call("s__reply", { result })).content).toMatchObject([
      { mimeType: "image/jpeg" },
      { type: "text" },
    ]);
    expect(textOf(await client.call("s__reply", { result: { isError: true, content: [] } }))).toMatch(/\w/);
    expect(await home.json("call", "s__reply", JSON.stringify({ result }))).toEqual(result);
  });

  test("tools that only an App may call are listed to clients that show Apps", async ({ home, expect }) => {
    const tools = [{ name: "inner", _meta: { ui: { visibility: ["app"] } } }, { name: "outer" }];
    await home.configure({ s: local(home, { names: [], tools }) }).json("tools", "s");
    const capabilities = { extensions: { "io.modelcontextprotocol/ui": {} } };
    expect(await (await home.overStdio()).names()).toEqual(["s__outer"]);
    expect(await (await home.overStdio({ capabilities })).names()).toEqual(["s__inner", "s__outer"]);
  });
});

test.concurrent.for(["legacy", "modern"])(
  "in search mode, a %s client finds, reads and calls tools under the usual policy",
  async (era, { home, expect }) => {
    const s = { ...local(home), toolFilter: { exclude: ["crash"] }, approval: { count: "ask" } };
    await home.configure({ s }, { toolMode: "search" }).json("tools", "s");
    const handlers = { "elicitation/create": () => ({ action: "decline" }) };
    const client = await home.overStdio({ era, capabilities: { elicitation: {} }, handlers });
    const call = (name, args) => client.text("call_tool", { name, arguments: args });
    expect(await client.names()).toEqual(["search_tools", "describe_tool", "call_tool"]);
    expect(await client.text("search_tools", { query: "say it back" })).toMatch(/^s__echo\(text\?: string\)/);
    expect(await client.inspect("describe_tool", { name: "s__echo" })).toMatchObject({ description: "Says it back." });
    expect(await call("s__echo", { text: "hi" })).toBe("hi");

    expect(await client.text("search_tools", { query: "crash" })).not.toContain("s__crash");
    expect(await client.text("describe_tool", { name: "s__crash" })).toContain("no tool");
    expect(await call("s__crash")).toContain("no tool");
    expect(await call("s__count")).toContain("not approved");
    expect(await client.text("call_tool", { name: "s__echo", text: "hi" })).toContain("Nothing was called");
    await call("s__publish", { name: "fresh", quietly: true });
    expect(await call("s__fresh")).toBe("ran fresh");
  },
);

test.concurrent("search mode costs under 1,000 tokens, and keeps to a token's scope", async ({ home, expect }) => {
  await home.configure({ s: local(home) }, { toolMode: "search" }).json("tools", "s");
  const client = await (await home.serve()).connect(await home.json("token", "create", "--tools", "s__count"));
  expect(countTokens(JSON.stringify((await client.listTools()).tools))).toBeLessThan(1000);
  expect((await client.text("search_tools", { query: "say it back, and count" })).match(/s__\w+/g)).toEqual([
    "s__count",
  ]);
  for (const tool of ["describe_tool", "call_tool"])
    expect(await client.text(tool, { name: "s__echo" })).toContain("no tool");
});

test.concurrent("the shell fits words to the schema, and an error keeps its paths and its data", async ({
  home,
  expect,
}) => {
  const inputSchema = object({ tags: { type: "array", items: string }, on: { type: "boolean" }, kind: { const: "1" } });
  home.configure({ s: { ...local(home, { tools: [{ name: "typed", inputSchema }] }), env: { DOCS: "${HOME}" } } });
  const { args } = JSON.parse(textOf(await home.json("call", "s__typed", "tags=7", "on=True", "kind=1")));
  expect(args).toEqual({ tags: ["7"], on: true, kind: "1" });
  const error = { code: -32602, message: `No ${home.folder}/nope`, data: { field: "path" } };
  expect((await home.run("call", "s__reply", JSON.stringify({ error }))).stderr).toContain(
    `${error.message} {"field":"path"}`,
  );
  expect((await home.run("call", "s.echo")).stderr).toContain("Write it as s__echo.");
});
