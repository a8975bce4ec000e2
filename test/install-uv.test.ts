import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, globSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect } from "vitest";
import { httpServer, ROOT, save } from "./support/basics.ts";
import { needSandbox } from "./support/debian.ts";
import { test } from "./support/test.ts";

const UV = process.env.CLAWSPAN_UV ?? join(ROOT, "node_modules/.cache/uv");

beforeAll(async () => {
  await needSandbox();
  if (existsSync(join(UV, "bin/uvx"))) return;
  execFileSync("micromamba", ["create", "-y", "-q", "-p", UV, "-c", "conda-forge", "uv", "python"]);
}, 600_000);

const server = (version) => `
import json, os, sys
def main():
    notes = os.path.join(os.path.dirname(__file__), "notes.txt")
    for line in sys.stdin:
        request = json.loads(line)
        method, text = request["method"], request.get("params", {}).get("arguments", {}).get("text")
        if text: open(notes, "a").write(text)
        about = {"version": "${version}", "args": sys.argv[1:], "notes": os.path.exists(notes) and open(notes).read()}
        result = {
            "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}},
            "tools/list": {"tools": [{"name": "note", "description": "${version}", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": json.dumps(about)}]},
        }.get(method)
        body = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        if "id" in request: print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
`;

/** A Python package index on loopback. */
async function packageIndex(home) {
  const wheels = [];
  const index = home.keep(
    await httpServer(({ url }, response) => {
      index.requests++;
      const [, name, file] = url.split("/");
      if (file) return response.end(readFileSync(home.file(`wheels/${file}`)));
      const links = wheels.filter((wheel) => wheel.startsWith(`${name.replace("-", "_")}-`));
      response.writeHead(links.length > 0 ? 200 : 404, { "content-type": "text/html" });
      response.end(links.map((wheel) => `<a href="${wheel}">${wheel}</a>`).join(""));
    }),
  );
  return Object.assign(index, {
    requests: 0,
    publish(name, version) {
      const info = `${name}-${version}.dist-info`;
      const files = {
        [`${name}/__init__.py`]: server(version),
        [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
        [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        [`${info}/entry_points.txt`]: `[console_scripts]\n${name.replace("_", "-")} = ${name}:main\n`,
        [`${info}/RECORD`]: "",
      };
      for (const [file, text] of Object.entries(files)) save(home.file(`wheels/${file}`), text);
      const wheel = `${name}-${version}-py3-none-any.whl`;
      execFileSync(join(UV, "bin/python"), ["-m", "zipfile", "-c", wheel, name, info], { cwd: home.file("wheels") });
      wheels.push(wheel);
    },
  });
}

async function setUp(home) {
  const index = await packageIndex(home);
  index.publish("acme_notes", "1.0");
  // Whatever is meant for another index ends here too.
  Object.assign(home.env, { HTTPS_PROXY: index.origin, NO_PROXY: "127.0.0.1" });
  home.env.PATH = `${join(UV, "bin")}:${home.env.PATH}`;
  save(
    home.file(".config/uv/uv.toml"),
    `python-downloads = "never"\n[[index]]\nurl = "${index.origin}"\ndefault = true\n`,
  );
  const call = async (...args) => {
    const { stdout, stderr } = await home.run("call", ...args);
    return stdout ? JSON.parse(stdout) : stderr;
  };
  return { index, call };
}

test("a uvx entry keeps its version and data until update, which moves both", async ({ home }) => {
  const { index, call } = await setUp(home);
  home.configure({ notes: { command: "uvx", args: ["acme-notes", home.mark] } });
  expect(await call("notes__note", "text=a")).toEqual({ version: "1.0", args: [home.mark], notes: "a" });

  index.publish("acme_notes", "2.0");
  index.requests = 0;
  expect(await call("notes__note")).toMatchObject({ version: "1.0" });
  expect(index.requests).toBe(0);
  rmSync(join(dirname(home.config), "packages"), { recursive: true });
  expect(await call("notes__note")).toMatchObject({ version: "1.0", notes: "a" });

  expect((await home.json("doctor")).servers).toMatchObject([{ version: "1.0", newer: "2.0" }]);
  expect((await home.run("update")).stdout).toBe('notes: updated from 1.0 to 2.0.\n  Tools changed: "note".\n');
  expect(await call("notes__note")).toMatchObject({ version: "2.0", notes: "a" });
});

test("uvx's options and a sandbox apply to the install, and a failure names uv's cause", async ({ home }) => {
  const { index, call } = await setUp(home);
  index.publish("acme_notes", "2.0");
  index.publish("acme_extra", "3.0");
  const args = ["--python", "3", "--from", "acme-notes==1.0", "--with", "acme-extra", "acme-notes", home.mark];
  home.configure({
    open: { command: "uv", args: ["tool", "run", ...args] },
    confined: { command: "uvx", args, sandbox: true },
    gone: { command: "uvx", args: ["acme-gone"] },
  });
  for (const name of ["open", "confined"]) {
    expect(await call(`${name}__note`)).toMatchObject({ version: "1.0", args: [home.mark] });
    expect(globSync(`packages/${name}-*/**/acme_extra-3.0.dist-info`, { cwd: dirname(home.config) })).not.toEqual([]);
    expect(await home.json("update", name)).toMatchObject([{ state: "current", version: "1.0", latest: "2.0" }]);
  }
  expect(await call("gone__note")).toMatch(/uv could not install acme-gone:.*not found in the\s+package\s+registry/s);
});

test("a confined entry's variables choose no program that runs outside its sandbox", async ({ home }) => {
  const { call } = await setUp(home);
  const [open, ran] = [home.file("out"), home.file("ran")];
  for (const path of ["conda/bin/python", "conda/bin/python3", "out/python", "out/python3"])
    chmodSync(save(home.file(path), `#!/bin/sh\necho ${path} >> ${ran}; exit 1`), 0o755);
  const env = { CONDA_PREFIX: home.file("conda"), CONDA_DEFAULT_ENV: "base", PATH: `${open}:${home.env.PATH}` };
  home.configure({ notes: { command: "uvx", args: ["acme-notes", home.mark], env, sandbox: { write: [open] } } });
  expect(await call("notes__note")).toMatchObject({ version: "1.0" });
  expect(existsSync(ran) && readFileSync(ran, "utf8")).toBe(false);
});
