import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { LIMITS } from "../../src/limits.ts";
import { hiddenFolder, StoredFiles } from "../../src/store/files.ts";
import { Store } from "../../src/store/store.ts";
import { scratch } from "../support/basics.ts";

function newFiles() {
  const store = new Store(scratch());
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(async () => {
    vi.useRealTimers();
    await store.close();
    rmSync(store.home, { recursive: true });
  });
  const files = new StoredFiles(store);
  const add = async (id, conversation, size = 1) => {
    const file = { id, conversation, holder: "ann", size, folders: [join(store.home, id)], hiddenAs: `hidden-${id}` };
    mkdirSync(file.folders[0]);
    vi.advanceTimersByTime(1000);
    await files.add([file]);
    return file;
  };
  return { files, add };
}

test("a saved file goes after a day, also while it is hidden, and an attachment stays", async () => {
  const { files, add } = newFiles();
  const file = await add("old", "one");
  const folders = [file.folders[0], hiddenFolder(file, file.folders[0])];
  mkdirSync(folders[1]);
  await files.add([{ id: "photo", conversation: "one", holder: "chat", size: 0, folders: [] }]);
  vi.advanceTimersByTime(LIMITS.storedResults.ms);
  expect(["old", "photo"].map((id) => files.withId(id).length)).toEqual([0, 1]);
  await files.sweep();
  expect(folders.map(existsSync)).toEqual([false, false]);
});

test("at the disk cap, the conversation with the most loses its oldest", async () => {
  const { add } = newFiles();
  const half = LIMITS.storedResults.bytes / 2;
  const saved = [await add("quiet", "one"), await add("first", "two", half), await add("second", "two", half)];
  expect(saved.map(({ folders }) => existsSync(folders[0]))).toEqual([true, false, true]);
});
