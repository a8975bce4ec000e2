import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { editOwnFile } from "../../src/store/config-edit.ts";
import { lock } from "../../src/store/lock.ts";
import { save } from "../support/basics.ts";
import { test } from "../support/test.ts";

const pathsWith = (home, servers) => ({ home: home.file("state"), config: save(home.file("a.json"), { servers }) });
const serversIn = ({ config }) => JSON.parse(readFileSync(config, "utf8")).servers;

test("edits wait for the lock with the thread free, and none is lost", async ({ home }) => {
  const paths = pathsWith(home, {});
  const unlock = lock(join(paths.home, "config.lock"));
  const edits = ["a", "b"].map((name) => editOwnFile(paths, (own) => own.set(name, { command: name })));
  await sleep(60);
  expect(serversIn(paths)).toEqual({});
  unlock();
  await Promise.all(edits);
  expect(serversIn(paths)).toEqual({ a: { command: "a" }, b: { command: "b" } });
});

test("a server or an option that is null can be removed", async ({ home }) => {
  const paths = pathsWith(home, { gone: null, kept: { command: "x", cwd: null } });
  await editOwnFile(paths, (own) => own.change("kept", { command: "x" }));
  expect(serversIn(paths)).toEqual({ gone: null, kept: { command: "x" } });
  await editOwnFile(paths, (own) => own.remove("gone"));
  expect(serversIn(paths)).toEqual({ kept: { command: "x" } });
});
