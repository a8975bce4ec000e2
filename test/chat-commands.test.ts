import { expect, test } from "vitest";
import { LIMITS } from "../src/limits.ts";
import { answerChatCommand } from "../src/openclaw/chat/commands.ts";

test.for([
  ["guest", "operator.write"],
  ["owner", "operator.admin"],
])("a command that is too long for the %s is refused unread", async ([who, scope]) => {
  const most = LIMITS.chatCommandChars[who];
  const send = (chars) =>
    answerChatCommand({}, {}, "mcp", { args: `secret ${"a".repeat(chars)}`, gatewayClientScopes: [scope] }, []);
  expect((await send(most)).text).toContain(`at most ${most} characters`);
  expect((await send(most - 10)).text).toContain("holds a key");
});
