import { Fault } from "../../errors.ts";
import { isRawNumber, type JsonObject, listOf } from "../../json.ts";
import { losesDigits } from "../../parse-json.ts";
import { textIn } from "./truncation.ts";

// OpenClaw reads every JSON number as a double, a model's as well as a server's.

function findIn(value: unknown, isWanted: (value: unknown) => boolean): unknown {
  const open = [value];
  while (open.length > 0) {
    const next = open.pop();
    if (isWanted(next)) return next;
    if (next instanceof Object) for (const member of Object.values(next)) open.push(member);
  }
  return undefined;
}

/** An integer with more digits than a double holds. A round one, such as 10 ** 18, is what the model wrote. */
const isRounded = (value: unknown): boolean => isRawNumber(value) && /^-?\d{15}0*[1-9]\d*$/.test(value.source);

/** A rounded id would name another record. */
export function refuseRounded(args: unknown): void {
  const rounded = findIn(args, isRounded);
  if (rounded === undefined) return;
  const advice = "Write its digits as a string, in quotes. It is sent as a number where the tool wants one.";
  throw new Fault("usage", `The call was not sent: OpenClaw may have rounded the number ${rounded}. ${advice}`);
}

/** Structured content whose numbers the host would change goes to the model as text. An App gets it as well. */
export function withExactNumbers(result: JsonObject, feedsApp: boolean): JsonObject {
  const { structuredContent, ...rest } = result;
  if (findIn(structuredContent, isRawNumber) === undefined) return result;
  const text = JSON.stringify(structuredContent, null, 2);
  const others = listOf(result.content).filter((block) => textIn(block) !== text);
  // The host shows the structured content itself, and would not know this text for a copy of it: it writes 1.0 as 1.
  if (findIn(structuredContent, losesDigits) === undefined) return { ...result, content: others };
  return { ...(feedsApp ? result : rest), content: [{ type: "text", text }, ...others] };
}
