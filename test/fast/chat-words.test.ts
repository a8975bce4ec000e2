import { expect, test } from "vitest";
import { takeOptions } from "../../src/commands/option-parser.ts";
import { COMMANDS } from "../../src/commands/table.ts";
import { wordsIn } from "../../src/words.ts";

const read = (name, text) => takeOptions(COMMANDS[name], wordsIn(text));

test.for([
  [
    "add",
    "db —set env.A=“b c” —force — npx -y db —set 1",
    "db|--|npx|-y|db|--set|1",
    { set: ["env.A=b c"], force: true },
  ],
  ["add", "db npx -y db --port 1 --no-probe --env A=b", "db|npx|-y|db|--port|1", { probe: false, env: { A: "b" } }],
  ["add", "https://a.example –header ‘X-Team: it’s us’", "https://a.example", { header: { "X-Team": "it’s us" } }],
  ["add", "db {“command”: “a }”, “args”: [“b”]}", 'db|{"command": "a }", "args": ["b"]}', {}],
  ["add", 'db ```toml\nargs = ["a"]\n```', 'db|```toml\nargs = ["a"]\n```', {}],
  ["add", 'db --set args=["a b", "c"]', "db", { set: ['args=["a b", "c"]'] }],
  ["logs", "files -n 5", "files", { lines: 5 }],
  ["auth", "wiki", "wiki", {}],
  ["search", "—all [of it", "—all|[of|it", {}],
])("/clawspan %s %s", ([name, text, args, options]) => {
  expect(read(name, text)).toEqual({ args: args.split("|"), options });
});

test("a wrong option in chat is refused as in a shell", () => {
  expect(() => read("logs", "files —line 5")).toThrow(/Unknown option '--line'.*--lines/s);
  expect(() => read("logs", "-n many")).toThrow("Expected a number");
  expect(() => read("add", "db --set")).toThrow("argument missing");
});

test.for(["{ ".repeat(10_000), `${"[ ".repeat(5000)}${"]x ".repeat(5000)}`].map((text) => [text.slice(-3), text]))(
  "thousands of brackets that end in %j are words, and are read once",
  ([, text]) => {
    expect(wordsIn(text)).toEqual(text.trim().split(" "));
  },
);
