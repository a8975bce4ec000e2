import { isObject } from "../../json-values.ts";
import { mapItems, mapMembers } from "../../repair/values.ts";

// Many servers put a file in a string: as a whole text, as a member of structured content, or in the JSON of a text.

/** A shorter string costs a model little, and may be an id or a key. */
const LEAST_CHARS = 1024;
const DATA_URI = String.raw`data:[^,"\s]{0,200};base64,`;
const WHOLE = new RegExp(`^(?:${DATA_URI})?[A-Za-z\\d+/]{${LEAST_CHARS}}`);
const QUOTED = new RegExp(`"(?:${DATA_URI})?[A-Za-z\\d+/]{${LEAST_CHARS}}`, "g");

/** The base64 in a string that is nothing else, and the type that a data URI gives. */
export function base64In(text: string): { data: string; label?: string } | undefined {
  const [prefix = "", label] = /^data:([^,;]*)[^,]*,/.exec(text) ?? [];
  const data = text.slice(prefix.length).trimEnd();
  return /[^A-Za-z\d+/=]|=[^=]/.test(data) ? undefined : { data, label };
}

function inText(text: string, replace: (base64: string) => string | undefined): string {
  if (text.length < LEAST_CHARS) return text;
  if (WHOLE.test(text)) return replace(text) ?? text;
  let [replaced, copied] = ["", 0];
  const quoted = new RegExp(QUOTED);
  for (let found = quoted.exec(text); found; found = quoted.exec(text)) {
    const end = text.indexOf('"', quoted.lastIndex);
    if (end === -1) break;
    const other = replace(text.slice(found.index + 1, end));
    quoted.lastIndex = end;
    if (other === undefined) continue;
    replaced += text.slice(copied, found.index) + JSON.stringify(other);
    copied = end + 1;
  }
  return copied === 0 ? text : replaced + text.slice(copied);
}

/** Offers `replace` each string that begins as long base64 does. What it leaves alone stays the same object. */
export function mapBase64<T>(value: T, replace: (base64: string) => string | undefined): T {
  if (typeof value === "string") return inText(value, replace) as T;
  if (Array.isArray(value)) return mapItems(value, (item) => mapBase64(item, replace)) as T;
  return (isObject(value) ? mapMembers(value, (member) => mapBase64(member, replace)) : value) as T;
}
