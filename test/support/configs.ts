import { readFileSync } from "node:fs";
import JSON5 from "json5";

export const text = (file) => readFileSync(file, "utf8");
export const parsed = (file) => JSON5.parse(text(file));

/** By server, the notes of a command's `--json` output as one text. */
export const notesOf = ({ servers }) => Object.fromEntries(servers.map(({ name, notes }) => [name, notes.join("\n")]));
export const actionsOf = ({ servers }) => Object.fromEntries(servers.map(({ name, action }) => [name, action]));

/** The text of the line that a `file:line` points at. */
export function lineAt(place) {
  const [, file, line] = /^(.*):(\d+)$/.exec(place);
  return text(file).split("\n")[line - 1].trim();
}
