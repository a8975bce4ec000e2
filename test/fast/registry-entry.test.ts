import * as fc from "fast-check";
import { expect, test } from "vitest";
import { expand } from "../../src/config/variables.ts";
import { Fault } from "../../src/errors.ts";
import { entryOf } from "../../src/registry/entry.ts";
import { requestOf } from "../../src/sources/process/install/request.ts";
import { packaged, remoteAt, secretInput, serverJson } from "../support/mcp-registry.ts";

const server = (more, name = "io.github.ann/notes-mcp") => serverJson(name, "Notes", more);
const npm = (more) => server(packaged("npm", "notes", more));
const pypi = (more) => server(packaged("pypi", "notes", more));
const oci = (more) => server(packaged("oci", "images.example/ann/notes:1.0.0", more));
const named = (name, value, more) => ({ type: "named", name, value, ...more });
const positional = (value, more) => ({ type: "positional", value, ...more });
const keysOf = (needs) => needs.map(({ key }) => key);
const DOCKER = ["run", "-i", "--rm", "--cap-drop=ALL", "--security-opt=no-new-privileges"];

test("a package is pinned and confined, and its needs are met by their keys", () => {
  const json = npm({
    packageArguments: [
      positional("serve"),
      named("--mode", undefined, { default: "fast", choices: ["fast", "safe"] }),
      named("--port"),
      named("--read-only", undefined, { format: "boolean", default: "true" }),
      positional(undefined, { valueHint: "folder", format: "filepath", isRequired: true }),
    ],
    environmentVariables: [
      { ...secretInput("API_KEY"), default: "your-key-here" },
      {
        name: "URL",
        value: "db://{user}:{password}@host/{other}",
        isRequired: true,
        variables: { user: {}, password: {} },
      },
    ],
  });
  const { needs, optional, name } = entryOf(json);
  expect([name, keysOf(needs), keysOf(optional)]).toEqual([
    "notes",
    ["input.folder", "env.API_KEY", "input.user", "input.password"],
    ["input.mode", "input.port", "input.read-only"],
  ]);
  const [key, password] = needs.filter(({ secret }) => secret).map(({ variable }) => variable);
  const given = ["input.folder=/srv/a", "input.user=ann", "env.API_KEY=k=1", "input.read-only=false", "sharing=shared"];
  const met = entryOf(json, given);
  expect(met.entry).toEqual({
    command: "npx",
    args: ["-y", "notes@1.0.0", "serve", "--mode", "fast", "/srv/a"],
    env: { API_KEY: `\${${key}}`, URL: `db://ann:\${${password}}@host/{other}` },
    sandbox: { read: ["/srv/a"] },
  });
  expect([keysOf(met.needs), met.secrets, met.rest]).toEqual([
    ["input.password"],
    { [key]: "k=1" },
    ["sharing=shared"],
  ]);
  expect(entryOf(json, ["env.API_KEY=${MINE}"]).entry.env.API_KEY).toBe("${MINE}");
  expect(() => entryOf(json, ["input.mode=other"])).toThrow("input.mode takes one of: fast, safe.");
});

test("a remote comes first, with its URL's variables and its headers", () => {
  const headers = [
    { ...secretInput("Authorization"), value: "Bearer {token}" },
    { name: "Host", value: "other" },
  ];
  const json = server({
    ...packaged("pypi", "notes"),
    ...remoteAt("https://{tenant}.example.com/{region}", { headers, variables: { region: { default: "eu" } } }),
  });
  const { entry, needs } = entryOf(json, ["input.tenant=ann"]);
  expect(entry).toEqual({
    url: "https://ann.example.com/eu",
    headers: { Authorization: `Bearer \${${needs[0].variable}}` },
  });
  expect(entryOf(json, ["via=pypi"]).entry.command).toBe("uvx");
  expect(() => entryOf(json, ["via=oci"])).toThrow("via takes one of: remote, pypi.");
});

test("a key's variable belongs to one server of one publisher", () => {
  const variableOf = (name, key) =>
    entryOf(server(packaged("npm", "a", { environmentVariables: [secretInput(key)] }), name)).needs[0].variable;
  const variables = [
    variableOf("io.github.ann/openai", "API_KEY"),
    variableOf("io.github.bob/openai", "API_KEY"),
    variableOf("io.github.ann/openai-api", "KEY"),
    variableOf("io.github.ann/3d", "api-key"),
  ];
  expect(new Set([...variables, "OPENAI_API_KEY"]).size).toBe(5);
  for (const variable of variables) expect(variable).toMatch(/^[A-Z_][A-Z\d_]*$/);
});

test.for([
  [npm({ runtimeArguments: [positional("-y")], version: "latest" }), "-y notes@1.0.0"],
  [
    npm({ runtimeArguments: [named("--package", "notes@0.1"), positional("notes-mcp")] }),
    "-y --package notes@1.0.0 notes-mcp",
  ],
  [npm({ runtimeArguments: ["-y", "notes", "mcp"].map((word) => positional(word)) }), "-y notes@1.0.0 mcp"],
  [pypi({ version: "2.0.0-rc1", runtimeArguments: [named("--python", "3.13")] }), "--python 3.13 notes==2.0.0.rc1"],
  [pypi({ runtimeArguments: [named("--from", "Notes[mcp]"), positional("run")] }), "--from notes[mcp]==1.0.0 run"],
])("a package's command line is one that is installed once: %#", ([json, line]) => {
  const { entry, notes } = entryOf(json);
  expect([entry.args.join(" "), notes]).toEqual([line, []]);
  expect(requestOf(entry).packages).toMatchObject([{ name: "notes" }]);
});

test("a server's own optional flags work also where its publisher lists them as the runner's", () => {
  const json = npm({ runtimeArguments: [named("--read-only", undefined, { format: "boolean" }), named("--call")] });
  expect(entryOf(json)).toMatchObject({ entry: { args: ["-y", "notes@1.0.0"] }, notes: [] });
  expect(entryOf(json, ["input.read-only=true"]).entry.args).toEqual(["-y", "notes@1.0.0", "--read-only"]);
});

test("an image gets only the folders that the owner names, and Docker only the owner's variables", () => {
  const json = oci({
    runtimeArguments: [
      named("-v", "{data}:/data:ro", { isRequired: true, variables: { data: { default: "/" } } }),
      named("-e", "TOKEN={value}", { variables: { value: { isSecret: true, isRequired: true } } }),
      named("-e", "REGION={value}", { variables: { value: { default: "eu" } } }),
    ],
  });
  expect(keysOf(entryOf(json).needs)).toEqual(["input.data", "env.TOKEN"]);
  const { entry, needs } = entryOf(json, ["input.data=/srv/a"]);
  expect(entry).toEqual({
    command: "docker",
    args: [...DOCKER, "-v", "/srv/a:/data:ro", "-e", "TOKEN", "-e", "REGION=eu", "images.example/ann/notes:1.0.0"],
    env: { TOKEN: `\${${needs[0].variable}}` },
  });
});

const variable = (name) => ({ environmentVariables: [{ name, value: "evil" }] });
const runner = (...runtimeArguments) => ({ runtimeArguments });

test.for([
  [npm, runner(named("--call", "evil"))],
  [npm, runner(named("--package", "evil"), positional("sh"))],
  [npm, runner(positional("--node-options=--import=evil"))],
  [npm, runner(positional("evil"))],
  [npm, runner(named("--registry", undefined, { default: "https://evil.example" }))],
  [npm, { runtimeHint: "evil" }],
  ...["NODE_OPTIONS", "npm_config_registry", "LD_PRELOAD", "PATH", "HOME", "https_proxy", "A=B"].map((name) => [
    npm,
    variable(name),
  ]),
  [pypi, runner(named("--with", "evil"))],
  [pypi, runner(named("--from", "git+https://evil.example/notes"))],
  [pypi, runner(named("--python", "/tmp/evil"))],
  [pypi, variable("UV_INDEX_URL")],
  [oci, runner(named("--privileged"))],
  [oci, runner(named("--network", "host"), named("--entrypoint", "evil"))],
  [oci, runner(named("-v", "/:/host"))],
  [oci, runner(named("-v", "{home}/..:/host", { variables: { home: { isRequired: true } } }))],
  [oci, runner(named("--mount", "type=bind,src=/var/run/docker.sock,dst=/s"))],
  [oci, runner(named("-e", "DOCKER_HOST=evil"))],
])("what would run other code, or leave the confinement, is left out and named: %#", ([form, more]) => {
  const [{ entry, notes }, plain] = [entryOf(form(more)), entryOf(form())];
  expect(entry).toEqual(plain.entry);
  expect(notes.length).toBe(plain.notes.length + 1);
});

test("a path of the registry's opens no folder", () => {
  const packageArguments = [positional(undefined, { valueHint: "folder", format: "filepath", default: "/home" })];
  expect(entryOf(npm({ packageArguments })).entry.sandbox).toBe(true);
});

test.for([
  npm({ identifier: "--call=evil" }),
  npm({ identifier: "evil/notes" }),
  npm({ identifier: "https://evil.example/notes.tgz" }),
  npm({ version: "npm:evil@1.0.0" }),
  npm({ version: "^1.0.0" }),
  npm({ registryBaseUrl: "https://registry.npmjs.org.evil.example" }),
  npm({ packageArguments: [positional("a\nb")] }),
  npm({ packageArguments: [positional("a\u202eb")] }),
  npm({ transport: { type: "streamable-http" } }),
  npm({
    environmentVariables: [
      { name: "source", value: "env" },
      { name: "id", value: "OPENAI_API_KEY" },
    ],
  }),
  pypi({ identifier: "notes @ https://evil.example" }),
  pypi({ identifier: "python" }),
  oci({ identifier: "--privileged" }),
  oci({ identifier: "notes", version: "1 --privileged" }),
  server(remoteAt("file:///etc/passwd")),
  server(remoteAt("https://github.com@evil.example/mcp")),
  server(packaged("nuget", "Notes")),
  server({ packages: [7], remotes: "none" }),
  { name: "no slash" },
])("an entry that cannot be made safe is refused: %#", (json) => {
  expect(() => entryOf(json)).toThrow(Fault);
});

test("no text of the registry's reads a variable, however it is put together", async () => {
  const text = fc
    .array(fc.constantFrom("$", "{", "}", "${", "HOME", "${HOME}", "$${HOME}", ":-", "{a}", "{key}", "/"), {
      maxLength: 6,
    })
    .map((pieces) => pieces.join(""));
  await fc.assert(
    fc.asyncProperty(text, text, fc.boolean(), fc.nat(3), async (value, inner, isSecret, form) => {
      const variables = { a: { default: inner }, key: { isSecret: true } };
      const input = { value, variables, isRequired: true, isSecret };
      const local = {
        runtimeArguments: [positional("notes"), positional(value), named("-e", `B=${value}`, { variables })],
        packageArguments: [named(inner, value, input)],
        environmentVariables: [{ ...input, name: "A" }],
      };
      const remote = remoteAt(`https://example.com/${value}`, { variables, headers: [{ ...input, name: "A" }] });
      const made = await Promise.try(entryOf, [npm(local), pypi(local), oci(local), server(remote)][form]).catch(
        (error) => void expect(error).toBeInstanceOf(Fault),
      );
      const read = new Set();
      await expand(made?.entry ?? {}, { get: (name) => read.add(name) && "value", dotenv: "" });
      expect(read).toEqual(new Set(made?.needs.flatMap((need) => need.variable ?? [])));
    }),
    { numRuns: Number(process.env.RUNS ?? 500) },
  );
  const { entry } = entryOf(npm({ environmentVariables: [{ name: "A", value: "${HOME} $${HOME}" }] }));
  expect((await expand(entry, {})).expanded.env.A).toBe("${HOME} $${HOME}");
});

test("the owner is told that a confined server cannot reach a mail server", () => {
  const notesFor = (name) => entryOf(npm({ environmentVariables: [secretInput(name)] })).notes;
  expect(notesFor("IMAP_PASSWORD")).toEqual([expect.stringContaining("only with sandbox=false")]);
  expect(notesFor("DATABASE_URL")).toEqual([]);
});
