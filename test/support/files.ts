import { randomBytes } from "node:crypto";

const string = (more) => ({ type: "string", ...more });

/** A tool that takes files in every form. On the bare-wire server, it answers with what it got. */
export const SEND = {
  name: "send",
  inputSchema: {
    type: "object",
    properties: {
      image: string({ description: "A base64-encoded picture." }),
      link: string({ format: "data-url" }),
      small: string({ format: "uri", "x-mcp-file": { maxSize: 5000 } }),
      content: string(),
      path: string(),
      thing: string(),
      scans: { type: "array", items: { $ref: "#/$defs/bytes" } },
      mail: { anyOf: [{ type: "null" }, { type: "object", properties: { parts: { $ref: "#/$defs/parts" } } }] },
    },
    $defs: {
      bytes: string({ contentEncoding: "base64" }),
      parts: {
        type: "array",
        items: { type: "object", properties: { raw: { $ref: "#/$defs/bytes" }, body: string() } },
      },
    },
  },
};

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** A picture with bytes after its end, so that no two are alike and none is UTF-8. */
export const photo = (bytes = 3001) => Buffer.concat([PNG, randomBytes(bytes - PNG.length)]);

export const blob = (uri, mimeType, bytes) => ({
  type: "resource",
  resource: { uri, mimeType, blob: Buffer.from(bytes).toString("base64") },
});
