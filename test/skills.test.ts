import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { manifest, skillServer } from "./fixtures/skill-server.js";
import { test } from "./support/test.ts";

test.concurrent("the SDK's client loads two servers' skills, also under one URI", async ({ home, expect }) => {
  const filesOf = (owner) => ({
    "brew/SKILL.md": manifest("brew", `Brew as ${owner} does.`),
    "brew/notes/tea.md": `Tea of ${owner} ☕`,
    [`${owner}/SKILL.md`]: manifest(owner, "Alone."),
    [`${owner}/image.png`]: Uint8Array.of(0x89, 0xff, 0),
  });
  const [a, b] = [home.keep(await skillServer(filesOf("a"))), home.keep(await skillServer(filesOf("b"), "reject"))];
  const hub = await home.configure({ a: { url: a.url }, b: { url: b.url } }).serve();
  await home.json("tools");
  for (const era of ["legacy", "modern"]) {
    const client = await hub.connect({ era });
    const skills = new SkillsClient(client);
    const listed = (await skills.list()).skills;
    expect(listed.map(({ uri }) => uri)).toEqual([
      "skill://a/SKILL.md",
      "clawspan://a/skill://brew/SKILL.md",
      "skill://b/SKILL.md",
      "clawspan://b/skill://brew/SKILL.md",
    ]);
    for (const skill of listed) {
      expect((await skills.get(skill.uri)).skill).toEqual(skill);
      for (const { uri } of skill.resources) await skills.read(skill, uri);
    }
    const { resources } = await skills.readDirectory("clawspan://b/skill://brew/notes");
    const { contents } = await client.readResource({ uri: resources[0].uri });
    expect(contents[0].text).toBe("Tea of b ☕");
  }
});

test.concurrent("a skill that has changed since it was listed can be read", async ({ home, expect }) => {
  const files = { "brew/SKILL.md": manifest("brew", "Old.") };
  const { skills, url } = home.keep(await skillServer(files, "stateless"));
  const client = await (await home.configure({ s: { url } }).serve()).connect({ path: "/s" });
  const read = async () => (await client.readResource({ uri: "skill://brew/SKILL.md" })).contents[0].text;
  expect(await read()).toContain("Old.");
  files["brew/SKILL.md"] = manifest("brew", "Newer.");
  await skills.reload();
  expect(await read()).toContain("Newer.");
});
