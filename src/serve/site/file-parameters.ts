import { membersOf } from "../../json-values.ts";
import { SchemaDocument } from "../../repair/document.ts";
import { fileFormOf, type Parameter } from "../../repair/file-form.ts";
import { Place } from "../../repair/place.ts";
import type { FileParameter } from "./contract.ts";

/** Places that are looked at inside one parameter. A schema may refer to itself. */
const PLACES = 200;

function membersAt(place: Place): Parameter[] {
  const names = new Set(place.facets.flatMap(({ properties }) => Object.keys(membersOf(properties))));
  return [...names].map((name) => ({ place: place.member(name), name, siblings: {} }));
}

const itemsOf = (list: Parameter): Parameter[] =>
  list.place.facets.some(({ items, prefixItems }) => items ?? prefixItems)
    ? [{ ...list, place: list.place.item(0), list: list.place }]
    : [];

function takesOf(parameter: Parameter): FileParameter["takes"] | undefined {
  const form = fileFormOf(parameter);
  if (form) return form === "text" ? "text" : "file";
  if (itemsOf(parameter).some((item) => (fileFormOf(item) ?? "text") !== "text")) return "files";
  const inside = [parameter];
  for (const each of inside) {
    if (fileFormOf(each)) return "inside";
    inside.push(...[...membersAt(each.place), ...itemsOf(each)].slice(0, PLACES - inside.length));
  }
  return undefined;
}

/** The parameters of a tool that can be given a file. */
export function fileParametersOf(inputSchema: unknown): FileParameter[] {
  const document = new SchemaDocument(membersOf(inputSchema));
  return membersAt(new Place([document.root], document)).flatMap((parameter) => {
    const takes = takesOf(parameter);
    return takes ? { name: parameter.name, takes } : [];
  });
}
