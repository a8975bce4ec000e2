import { expect, test } from "vitest";
import { nameAndType } from "../../src/repair/file-name.ts";

test.for([
  ["a.txt", "text/plain", "application/pdf", "a.pdf application/pdf"],
  ["a.exe", "application/pdf; q=1", undefined, "a.pdf application/pdf"],
  ["a.csv", "application/octet-stream", undefined, "a.csv text/csv"],
  ["a.jpeg", undefined, "image/jpeg", "a.jpeg image/jpeg"],
  ["a", undefined, "image/jpeg", "a.jpg image/jpeg"],
  ["a", "image/jpg", undefined, "a.jpg image/jpg"],
  ["a", undefined, "audio/ogg; codecs=opus", "a.ogg audio/ogg"],
  ["a", "video/quicktime", undefined, "a.mov video/quicktime"],
  ["a.py", "text/plain", undefined, "a.py text/plain"],
  ["a.py", "text/x-python", undefined, "a.py text/x-python"],
  ["a", "image/x-sh", undefined, "a.bin image/x-sh"],
  ["a", undefined, undefined, "a.bin application/octet-stream"],
])("%s, labelled %s, whose bytes show %s, is %s", ([given, label, shown, expected]) => {
  const { stem, extension, mimeType } = nameAndType(given, label, shown);
  expect(`${stem}.${extension} ${mimeType}`).toBe(expected);
});
