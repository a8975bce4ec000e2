import { textBlock } from "../../repair/blocks.ts";
import { repairResult } from "../../repair/result.ts";
import { wellFormed } from "../../repair/well-formed.ts";
import { rememberLinks } from "../catalog/resources.ts";
import type { CallResult, RoutedCall } from "./routed-call.ts";

/** Repairs a result for its reader. With `hadLostState`, it says so, unless another result has by now. */
export function fitResult(
  { result, tool }: CallResult,
  { server, caller }: RoutedCall,
  hadLostState: boolean,
): CallResult {
  rememberLinks(caller.session, server.name, result);
  if (!tool) return { result: caller.audience ? wellFormed(result) : result };
  const fitted = caller.audience ? wellFormed(repairResult(result, tool, caller.audience)) : result;
  const content: unknown[] = Array.isArray(fitted.content) ? fitted.content : [fitted.content ?? []].flat();
  const afresh = `Note: server "${server.name}" started afresh before this call. What earlier calls left in it is gone.`;
  const noted = hadLostState && caller.session.takeLostState(server.name) ? [...content, textBlock(afresh)] : content;
  return { result: { ...fitted, content: noted }, tool };
}
