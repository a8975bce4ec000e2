// Stands in for Docker. OpenClaw's own rules and file bridge apply, and the bridge's commands run on this machine.
import { spawnSync } from "node:child_process";
import { registerSandboxBackend } from "openclaw/plugin-sdk/sandbox";

async function runShellCommand({ script, args = [], stdin, allowFailure }) {
  const { stdout, stderr, status } = spawnSync("sh", ["-c", script, "sh", ...args], {
    input: stdin,
    maxBuffer: 2 ** 28,
  });
  if (status !== 0 && !allowFailure) throw new Error(`${stderr}`);
  return { stdout, stderr, code: status };
}

async function backend({ workspaceDir }) {
  const buildExecSpec = () => Promise.reject(new Error("This sandbox runs no programs."));
  return {
    id: "local",
    runtimeId: "local",
    runtimeLabel: "local",
    workdir: workspaceDir,
    buildExecSpec,
    runShellCommand,
  };
}

export default { id: "box", register: () => void registerSandboxBackend("local", backend) };
