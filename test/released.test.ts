import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { notesServer } from "./released/notes.js";
import { test } from "./support/test.ts";

const FOLDER = join(import.meta.dirname, "released");
const FORMATS = readdirSync(FOLDER).filter((name) => name.startsWith("format-"));

test.for(FORMATS)("a state folder that a release wrote opens whole: %s", async (format, { home }) => {
  const provider = await notesServer(home);
  for (const file of ["clawspan.db", "key"]) copyFileSync(join(FOLDER, format, file), join(dirname(home.config), file));
  const { token } = JSON.parse(readFileSync(join(FOLDER, format, "token.json"), "utf8"));
  // Two processes race to upgrade it.
  const [grants, tokens] = await Promise.all([home.json("approvals"), home.json("token", "list")]);
  expect(grants).toMatchObject([{ server: "notes", tool: "echo" }]);
  expect(tokens).toMatchObject([{ name: "laptop", tools: ["notes__*"] }]);
  expect(await home.history()).toMatchObject([{ subject: "echo", outcome: "ok", arguments: '{"text":"héllo"}' }]);

  const hub = await home.serve();
  const [client, laptop] = await Promise.all([hub.connect(), hub.connect({ token })]);
  expect(await client.text("notes__echo", { text: "granted" })).toBe("granted");
  provider.accepts = "second";
  expect(await client.text("notes__echo", { text: "renewed" })).toBe("renewed");
  expect(provider.requests.filter(({ path }) => /^\/(token|register|authorize)/.test(path))).toHaveLength(1);
  expect(await laptop.text("notes__count")).toContain("awaiting_approval");
  expect(await home.json("inbox")).toMatchObject([{ server: "notes", caller: expect.stringContaining("laptop") }]);
});
