import { readFileSync } from "node:fs";
import { join } from "node:path";

const RUNTIME = join(import.meta.dirname, "../node_modules/@anthropic-ai/sandbox-runtime");
const NO_FORGE = "\0no-forge";

/**
 * A bundler plugin that ships the sandbox runtime's seccomp helper. It leaves out node-forge, which is slow to load, and
 * which the runtime needs only to open TLS, as we never have it do.
 */
export function sandboxRuntime() {
  return {
    name: "sandbox-runtime",
    resolveId: (id) => (id === "node-forge" ? NO_FORGE : null),
    load: (id) => (id === NO_FORGE ? "export default { pki: {}, asn1: {} };" : undefined),
    generateBundle() {
      for (const arch of ["x64", "arm64"]) {
        const source = readFileSync(join(RUNTIME, "vendor/seccomp", arch, "apply-seccomp"));
        this.emitFile({ type: "asset", fileName: `vendor/apply-seccomp-${arch}`, source });
      }
    },
  };
}
