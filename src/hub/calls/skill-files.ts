import { hash } from "node:crypto";
import { Fault } from "../../errors.ts";
import { digest, type JsonObject, listOf, membersOf, numberOf } from "../../json.ts";
import { lazy } from "../../lazy.ts";
import { LIMITS } from "../../limits.ts";
import { RpcError } from "../../protocol/messages.ts";
import { isSkill, type Skill, type SkillFile } from "../../protocol/skills.ts";

const loadYaml = lazy(() => import("yaml"));

function fileIn({ resources }: Skill, uri: string): SkillFile | undefined {
  return resources === "dynamic" ? undefined : resources.find((file) => file.uri === uri);
}

async function frontmatterOf(bytes: Buffer): Promise<unknown> {
  const start = new TextDecoder().decode(bytes.subarray(0, LIMITS.frontmatterBytes));
  const [, yaml = ""] = /^---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|$)/s.exec(start) ?? [];
  const { parse } = await loadYaml();
  // What cannot be parsed, or refers to itself, matches nothing.
  return Promise.try(() => JSON.parse(JSON.stringify(parse(yaml, { logLevel: "error" })))).catch(() => null);
}

/** What about a file is not as its skill's entry says. */
async function mismatchIn(skill: Skill, uri: string, contents: unknown[]): Promise<string | undefined> {
  const file = fileIn(skill, uri);
  if (contents.length !== 1) return "number of parts";
  const { text, blob } = membersOf(contents[0]);
  const bytes = typeof text === "string" ? Buffer.from(text) : Buffer.from(`${blob}`, "base64");
  if (skill.resources !== "dynamic") {
    if (numberOf(file?.size) !== bytes.length) return "size";
    if (file?.digest !== `sha256:${hash("sha256", bytes)}`) return "digest";
  }
  const differs = uri === skill.uri && digest([await frontmatterOf(bytes)]) !== digest([skill.frontmatter]);
  return differs ? "frontmatter" : undefined;
}

/**
 * Throws unless the `result` of reading `uri` is what the entry of its skill says, if it has one. The skill may have
 * changed since it was listed, so a file that differs is held against the entry that `getSkill` gives now.
 */
export async function verifySkillFile(
  skills: Skill[],
  uri: string,
  result: JsonObject,
  getSkill: (uri: string) => Promise<JsonObject>,
): Promise<void> {
  const listed = skills.find((skill) => skill.uri === uri) ?? skills.find((skill) => fileIn(skill, uri));
  const contents = listOf(result.contents);
  const mismatch = listed && (await mismatchIn(listed, uri, contents));
  if (!mismatch) return;
  const { skill } = await getSkill(listed.uri).catch((error): JsonObject => {
    if (error instanceof RpcError) return {};
    throw error;
  });
  if (isSkill(skill) && skill.uri === listed.uri && !(await mismatchIn(skill, uri, contents))) return;
  throw new Fault(
    "rejected",
    `the ${mismatch} of ${uri} is not what its own list of skills says, so the file is withheld. Tell the server's author.`,
  );
}
