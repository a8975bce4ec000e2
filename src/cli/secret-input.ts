import { addAbortSignal } from "node:stream";
import { isCancel, password } from "@clack/prompts";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { LIMITS } from "../limits.ts";

/** See `Terminal.readSecret`. */
export async function readSecret(name: string, signal: AbortSignal): Promise<string | undefined> {
  if (process.stdin.isTTY) {
    const typed = await password({ message: `The value of ${name}`, output: process.stderr, signal });
    return isCancel(typed) ? undefined : (typed ?? "");
  }
  let bytes = Buffer.alloc(0);
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    bytes = Buffer.concat([bytes, chunk]);
    // Even as UTF-16, which PowerShell writes, that is too long to be stored.
    if (bytes.length > 4 * LIMITS.secret.bytes) break;
  }
  return legacyHookDecode(bytes);
}
