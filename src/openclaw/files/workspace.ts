import { copyFile, mkdir, open, readFile, realpath } from "node:fs/promises";
import { dirname, join, posix, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { resolveAgentConfig } from "openclaw/plugin-sdk/agent-scope-runtime";
import { expandHome } from "../../config/paths.ts";
import { Fault } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { isInside, type LocalFile, openUnchanged } from "../../store/local-file.ts";
import type { Host, Sandbox } from "../host.ts";
import type { FileUser } from "./file-user.ts";

/** The folder that an agent works in. A sandbox's files are reached through the host, which follows no link out of it. */
export class Workspace {
  /** On this machine. */
  readonly folder: string;
  /** Whether the agent's tools reach nothing else. */
  readonly isConfined: boolean;
  readonly #sandbox?: Sandbox;

  static async of(host: Host, { agentId = "main", sessionKey }: FileUser): Promise<Workspace> {
    const { config } = host;
    const folder = host.api.runtime.agent.resolveAgentWorkspaceDir(config, agentId);
    const sandbox = await host.sandboxOf(agentId, sessionKey, folder);
    const only = resolveAgentConfig(config, agentId)?.tools?.fs?.workspaceOnly ?? config.tools?.fs?.workspaceOnly;
    return new Workspace(sandbox?.workspaceDir ?? folder, !!sandbox || only === true, sandbox);
  }

  private constructor(folder: string, isConfined: boolean, sandbox: Sandbox | undefined) {
    this.folder = folder;
    this.isConfined = isConfined;
    this.#sandbox = sandbox;
  }

  get isSandbox(): boolean {
    return this.#sandbox !== undefined;
  }

  /** The way from the workspace to what the agent calls `name`, with `/` between its steps. Nothing if that is outside. */
  async wayTo(name: string): Promise<string | undefined> {
    if (this.#sandbox) {
      const { containerWorkdir: root } = this.#sandbox;
      const way = posix.relative(root, posix.resolve(root, name));
      return way.split("/")[0] === ".." ? undefined : way;
    }
    const named = this.#pathOf(name);
    const [root, path] = await Promise.all([realpath(this.folder), realpath(named).catch(() => undefined)]);
    // What does not exist is told so only if its name lies inside.
    const [from, to] = path ? [root, path] : [this.folder, named];
    return isInside(from, to) ? relative(from, to).replaceAll(sep, "/") : undefined;
  }

  /** For a sandbox. */
  async read(way: string): Promise<Buffer> {
    const bytes = await this.#sandbox?.fsBridge
      ?.readFile({ filePath: way, maxBytes: LIMITS.fileBytes })
      .catch(() => {});
    if (bytes) return bytes;
    throw new Fault("usage", `the file "${way}" does not exist in the sandbox, cannot be read or is too large.`);
  }

  /** Puts a copy of a file at a new place in it. Resolves to the path by which the agent finds that. */
  async receive(source: string, way: string): Promise<string> {
    const sandbox = this.#sandbox;
    if (sandbox?.fsBridge && sandbox.workspaceAccess !== "ro") {
      await sandbox.fsBridge.writeFile({ filePath: way, data: await readFile(source), mkdir: true });
      return way;
    }
    const path = join(this.folder, way);
    await mkdir(dirname(path), { recursive: true });
    await copyFile(source, path);
    return sandbox ? way : path;
  }

  /** Gives the file `name` the bytes of another, if all that it holds is `placeholder`. */
  async fill(name: string, placeholder: string, source: LocalFile): Promise<boolean> {
    const bridge = this.#sandbox?.fsBridge;
    const expected = Buffer.from(placeholder);
    await using from = await openUnchanged(source);
    if (bridge) {
      const held = await bridge.readFile({ filePath: name, maxBytes: expected.length }).catch(() => undefined);
      if (!held?.equals(expected)) return false;
      await bridge.writeFile({ filePath: name, data: await from.readFile() });
      return true;
    }
    await using to = await open(this.#pathOf(name), "r+").catch(() => undefined);
    if (!to || (await to.stat()).size !== expected.length) return false;
    const { buffer } = await to.read({ buffer: Buffer.alloc(expected.length), position: 0 });
    if (!buffer.equals(expected)) return false;
    await to.truncate();
    await to.writeFile(from.createReadStream({ autoClose: false }));
    return true;
  }

  async isSameFile(name: string, { path }: LocalFile): Promise<boolean> {
    return (await realpath(this.#pathOf(name)).catch(() => undefined)) === path;
  }

  /** As the host's tools read a path. */
  #pathOf(name: string): string {
    const plain = name.replace(/^@/, "");
    return plain.startsWith("file://") ? fileURLToPath(plain) : resolve(this.folder, expandHome(plain));
  }
}
