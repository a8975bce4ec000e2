import { expect, test } from "vitest";
import { wrongParamHeader } from "../../src/protocol/param-headers.ts";

const tool = { inputSchema: { type: "object", properties: { to: { type: "string", "x-mcp-header": "To" } } } };

test.for([
  ["SGVsbG8=", "Hello", true],
  ["", "", true],
  ["SGVsbG8", "Hello", false],
  ["SGVs!!!bG8=", "Hello", false],
  ["SGVsbG8=AAAA", "Hello", false],
  ["Pz8_", "???", false],
  ["/w==", "\ufffd", false],
  ["!", undefined, false],
])("the base64 %j in a header stands for %j: %s", ([encoded, to, fits]) => {
  const wrong = wrongParamHeader(tool, { to }, { "mcp-param-to": `=?base64?${encoded}?=` });
  expect(wrong).toBe(fits ? undefined : "mcp-param-to");
});
