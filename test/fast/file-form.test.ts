import { expect, test } from "vitest";
import { SchemaDocument } from "../../src/repair/document.ts";
import { fileFormOf } from "../../src/repair/file-form.ts";
import { Place } from "../../src/repair/place.ts";
import { repairTool } from "../../src/repair/tool.ts";

const $defs = { bytes: { type: "string", contentEncoding: "base64" } };

/** A name, a description or the keywords of a string's schema, the form, and the arguments beside it. */
const PARAMETERS = [
  ["x", { contentEncoding: "base64" }, "base64"],
  ["x", { format: "byte" }, "base64"],
  ["x", { $ref: "#/$defs/bytes" }, "base64"],
  ["x", { type: undefined, anyOf: [{ type: "null" }, { $ref: "#/$defs/bytes" }] }, "base64"],
  ["path", { format: "uri", "x-mcp-file": {} }, "data-uri"],
  ["x", { format: "data-url" }, "data-uri"],
  ["x", { pattern: "^data:image/" }, "data-uri"],
  ["x", { format: "file-path" }, "path"],
  ["x", { contentMediaType: "text/csv" }, "text"],
  ["content", { format: "binary" }, undefined],
  ["content", { format: "binary", description: "Base64 of the file" }, "base64"],
  ["x", { format: { toString: 1 }, description: { toString: 1 } }, undefined],

  ["imageBase64", "", "base64"],
  ["pdf_b64", "", "base64"],
  ["image", "A base64-encoded PNG", "base64"],
  ["image", "Base64, without the data: prefix", "base64"],
  ["image", "The image data: base64 only", "base64"],
  ["image", "A file path, a URL or base64", "base64"],
  ["content", "The file's content, in base64", "base64"],
  ["content", "Plain text. Do not base64-encode it", "text"],
  ["content", "The text, or base64 for a binary file", undefined],
  ["cursor", "A base64 string for the next page", undefined],
  ["use_base64", { type: "boolean" }, undefined],
  ["mode", { enum: ["base64", "url"], description: "Return base64 or a link" }, undefined],

  ["imageDataUri", "", "data-uri"],
  ["data_url", { title: "Data Url" }, "data-uri"],
  ["data_url", "Where to download the table", undefined],
  ["image_base64", "As in data:image/png;base64,AAAA", "data-uri"],
  ["image", "A link or a data URL", "data-uri"],
  ["markdown", "The page. Images may be data URIs", undefined],

  ["path", "", "path"],
  ["fileAbsolutePath", "", "path"],
  ["document", "Path to a local PDF", "path"],
  ["script", "Path to the script", "path"],
  ["filename", "Absolute path of the workbook", "path"],
  ["filename", "", undefined],
  ["file_name", "The name to show for the file", undefined],
  ["repo_path", "", undefined],
  ["output_path", "", undefined],
  ["jsonPath", "", undefined],
  ["path", "Path to the directory to list", undefined],
  ["path", "The file's path in the repository", undefined],
  ["downloads", "A local directory path", undefined],
  ["route", "The path of a page, such as /blog", undefined],

  ["content", "", "text"],
  ["newText", "", "text"],
  ["svg_code", "", "text"],
  ["content", "What to write to the file at that path", "text"],
  ["country_code", "", undefined],
  ["image_source", "", undefined],
  ["file_content", "", undefined],
  ["data", "", undefined],
  ["file", "", undefined],

  ["content", "", "base64", { encoding: "base64" }],
  ["data", "Text, or base64 if encoding says so", "text", { content_encoding: "utf-8" }],
  ["content", "", undefined, { encoding: "hex" }],
  ["file", "", undefined, { encoding: "utf-8" }],
];

test.for(PARAMETERS)("%s, with %j, takes %s", ([name, about, form, siblings = {}]) => {
  const schema = { type: "string", ...(typeof about === "string" ? { description: about } : about) };
  expect(fileFormOf({ place: new Place([schema], new SchemaDocument({ $defs })), name, siblings })).toBe(form);
});

test("an item goes by the description of its list", () => {
  const schema = { type: "array", items: { type: "string" }, description: "Pictures, in base64" };
  const list = new Place([schema], new SchemaDocument({}));
  expect(fileFormOf({ place: list.item(0), list, name: "pictures", siblings: {} })).toBe("base64");
  expect(fileFormOf({ place: list, name: "pictures", siblings: {} })).toBeUndefined();
});

test("OpenClaw is told a file's rules in words, so that it lets a reference through, and keeps all other rules", () => {
  const rules = { type: "string", pattern: "^[A-Z]+$", minLength: 500 };
  const properties = {
    images: { type: "array", items: { ...rules, contentEncoding: "base64" } },
    pdfBase64: rules,
    country: rules,
  };
  const listed = (audience) =>
    repairTool({ name: "t", inputSchema: { type: "object", properties } }, audience).tool.inputSchema.properties;
  const description = 'Must also satisfy {"pattern":"^[A-Z]+$","minLength":500}.';
  expect(listed("host")).toEqual({
    images: { type: "array", items: { type: "string", contentEncoding: "base64", description } },
    pdfBase64: { type: "string", description },
    country: rules,
  });
  expect(listed("any")).toEqual(properties);
});
