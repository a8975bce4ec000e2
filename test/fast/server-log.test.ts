import { expect } from "vitest";
import { setCommand } from "../../src/advice.ts";
import { entry, test } from "../support/memory-hub.ts";

test("advice in a server's log names that server", async ({ world }) => {
  const { hub } = await world.configure({ db: entry() });
  hub.servers.get("db").log.debug(`Use ${setCommand({ "sandbox.network+": "example.test" })}.`);
  expect(hub.journal.lines("db").at(-1).text).toBe("Use `clawspan set db sandbox.network+=example.test`.");
});
