import { type Face, inFormFor, withServerName } from "../../advice.ts";
import { Fault } from "../../errors.ts";
import { type JsonObject, listOf, membersOf, valueAt } from "../../json-values.ts";
import { isFailure, RpcError } from "../../protocol/messages.ts";
import { textBlock } from "../../repair/blocks.ts";
import type { Sandbox } from "../../sources/process/sandbox/sandbox.ts";
import type { Server } from "../catalog/server.ts";

/** Sends a request to a confined server, and adds to its result or error what the sandbox blocked meanwhile. */
export async function withSandboxNotes(
  sandbox: Sandbox,
  { config }: Server,
  face: Face,
  params: JsonObject,
  send: () => Promise<JsonObject>,
): Promise<JsonObject> {
  const blocked = sandbox.watch();
  const noteOn = (failure?: string): string => {
    const inputs = Object.values(membersOf(params.arguments))
      .flat()
      .filter((value) => typeof value === "string");
    return inFormFor(face, withServerName(config.secrets.redact(blocked(failure, inputs).join("\n")), config.name));
  };
  try {
    const result = await send();
    if (!Array.isArray(result.content)) return result;
    const texts = (): unknown[] => listOf(result.content).map((block) => valueAt(block, "text"));
    const note = noteOn(isFailure(result) ? texts().join("\n") : undefined);
    return note ? { ...result, content: [...result.content, textBlock(note)] } : result;
  } catch (error) {
    if (!(error instanceof RpcError || error instanceof Fault)) throw error;
    const note = noteOn(error instanceof RpcError ? error.message : undefined);
    if (!note || error.message.includes(note)) throw error;
    const message = `${error.message}\n${note}`;
    throw error instanceof Fault ? new Fault(error.kind, message) : new RpcError(error.code, message, error.data);
  }
}
