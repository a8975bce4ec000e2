import { hasFileReference } from "../../protocol/file-reference.ts";
import type { Server } from "../catalog/server.ts";
import type { Call } from "./call.ts";
import { type FileArgument, findFiles } from "./file-arguments.ts";
import type { Target } from "./target.ts";

/** Aims a call at its target, with the files that its arguments refer to. It returns a promise only to look those up. */
export function aimCall(call: Call, server: Server, { request, tool }: Target): Promise<void> | undefined {
  const aim = (files?: FileArgument[]): undefined =>
    void call.aimAt({ server: server.name, place: server.place, request, tool, files });
  const [args, found] = [request.params.arguments, call.record.aim?.files];
  return found || !hasFileReference(args) ? aim(found) : findFiles(args, tool, server, call.caller).then(aim);
}
