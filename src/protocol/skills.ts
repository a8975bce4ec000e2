import type { ServerCapabilities } from "@modelcontextprotocol/client";
import { isObject, type JsonObject } from "../json-values.ts";
import { EXTENSION } from "./messages.ts";

// The Skills extension (SEP-2640): a skill is a folder of resources, with a `SKILL.md` at its root.

export interface SkillFile extends JsonObject {
  uri: string;
}

export interface Skill extends JsonObject {
  /** That of its `SKILL.md`. */
  uri: string;
  frontmatter: JsonObject & { name: string; description: string };
  resources: SkillFile[] | "dynamic";
}

/** The extension's settings, if a server declares it. */
export function skillsSupportOf(capabilities: ServerCapabilities | undefined): JsonObject | undefined {
  const settings = capabilities?.extensions?.[EXTENSION.skills];
  return isObject(settings) ? settings : undefined;
}

export function hasUri(value: unknown): value is SkillFile {
  return isObject(value) && typeof value.uri === "string";
}

export function isSkill(value: unknown): value is Skill {
  if (!hasUri(value)) return false;
  const { frontmatter, resources } = value;
  const isNamed =
    isObject(frontmatter) && [frontmatter.name, frontmatter.description].every((text) => typeof text === "string");
  return isNamed && (resources === "dynamic" || (Array.isArray(resources) && resources.every(hasUri)));
}

/** Whether a URI is that of a skill's folder, or of anything in it. */
export function isInSkill(skill: Skill, uri: string): boolean {
  return (
    skill.uri === uri ||
    (skill.uri.endsWith("/SKILL.md") && `${uri}/`.startsWith(skill.uri.slice(0, -"SKILL.md".length)))
  );
}

/** The same skill, with `prefix` before each of its URIs. */
export function withUriPrefix(skill: Skill, prefix: string): Skill {
  const { uri, resources } = skill;
  const files = resources === "dynamic" ? resources : resources.map((file) => ({ ...file, uri: prefix + file.uri }));
  return { ...skill, uri: prefix + uri, resources: files };
}
