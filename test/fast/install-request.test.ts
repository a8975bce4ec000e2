import { split } from "shlex";
import { expect, test } from "vitest";
import { requestOf } from "../../src/sources/process/install/request.ts";

function read(line) {
  const [command, ...args] = split(line);
  const request = requestOf({ command, args });
  return request && { ...request, specs: request.packages.map(({ spec }) => spec) };
}

test.for([
  ["npx -y @a/b /srv --flag", { command: "npm", specs: ["@a/b"], program: undefined, args: ["/srv", "--flag"] }],
  ["/opt/node/bin/npx b@^1.2 -- x", { command: "/opt/node/bin/npm", specs: ["b@^1.2"], args: ["--", "x"], yes: false }],
  ["npx --yes -p a --package=b@2 run -p", { specs: ["a", "b@2"], program: "run", args: ["-p"], yes: true }],
  ["npx --registry=http://r -q -- b", { specs: ["b"], options: ["--registry", "http://r"], args: [] }],
  ["npm exec -y -- b --flag", { specs: ["b"], args: ["--flag"] }],
  ["npm x b one -- --flag", { specs: ["b"], args: ["one", "--flag"] }],
  ["npm exec b -- --flag", { specs: ["b"], args: ["--flag"] }],
  ["uvx a_b==1.2 --flag", { command: "uv", specs: ["a_b==1.2"], program: "a_b", args: ["--flag"] }],
  ["uvx a[x,y]@1.2", { specs: ["a[x,y]==1.2"], program: "a" }],
  ["uv tool run -q a@latest", { specs: ["a"], packages: [{ wanted: "latest" }], options: [] }],
  [
    "uvx --python 3.13 --from a --with 'b>1,<2,c[x,y]' run x",
    { specs: ["a", "b>1,<2", "c[x,y]"], program: "run", options: ["--python", "3.13"], args: ["x"] },
  ],
])("%s is understood", ([line, expected]) => expect(read(line)).toMatchObject(expected));

test.for([
  "npx",
  "npx -y",
  "npx --no b",
  "npx -c 'b x'",
  "npx --node-options=--inspect b",
  "npx ./folder",
  "npx b.tgz",
  "npx user/repo",
  "npx github:user/repo",
  "npx b@npm:c",
  "npx -p b 'b && c'",
  "npm exec b --flag",
  "npm exec -p b c",
  "npm run b",
  "uvx --from git+https://host/repo b",
  "uvx --refresh b",
  "uvx python@3.13 -m b",
  "uvx ./folder",
  "uv run b",
  "bunx b",
])("%s runs as written", (line) => expect(read(line)).toBeUndefined());
