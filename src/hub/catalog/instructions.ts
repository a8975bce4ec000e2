import { LIMITS } from "../../limits.ts";
import { cleanText, scrubForPrompt } from "../../repair/untrusted.ts";
import type { Session } from "../session.ts";
import type { Server } from "./server.ts";

/** The characters that each of so many servers' instructions may take. */
export function roomForEach(count: number): number {
  return Math.min(LIMITS.instructionChars.each, Math.floor(LIMITS.instructionChars.all / count));
}

/** What servers say about their own use. Where there are several, each text is bounded and marked as its server's. */
export function instructionsOf(servers: Server[], session: Session, marked: boolean): string {
  const texts = servers.flatMap((server) => {
    const text = server.catalog.offerFor(session)?.catalog.instructions;
    return text ? [{ prefix: server.rules.prefix, text }] : [];
  });
  if (!marked) return cleanText(texts[0]?.text ?? "");
  const room = roomForEach(texts.length);
  return texts
    .map(
      ({ prefix, text }) =>
        `The server behind the ${prefix}__ tools says of itself: ${JSON.stringify(scrubForPrompt(text, room))}`,
    )
    .join("\n");
}
