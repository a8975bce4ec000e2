import { setTimeout as sleep } from "node:timers/promises";
import { ConfigLoader } from "../config/loader.ts";
import type { Paths } from "../config/paths.ts";
import { membersOf } from "../json.ts";
import { withRpc } from "../sources/gateway/rpc.ts";

const WAIT_MS = 30_000;
const POLL_MS = 250;

/** Whether the running gateway is seen to take up an edit of its file. `isEdited` looks at the file as it has read it. */
export async function isApplied(paths: Paths, isEdited: (config: unknown) => boolean): Promise<boolean> {
  const loader = new ConfigLoader(paths);
  const signal = AbortSignal.timeout(WAIT_MS);
  try {
    await loader.load();
    return await withRpc(await loader.localGateway(), "operator.read", signal, async (rpc) => {
      for (; ; await sleep(POLL_MS)) {
        const { parsed, configRevisionHash, appliedConfigHash } = membersOf(await rpc("config.get", {}));
        if (isEdited(parsed) && configRevisionHash === appliedConfigHash) return true;
      }
    });
  } catch {
    return false;
  }
}
