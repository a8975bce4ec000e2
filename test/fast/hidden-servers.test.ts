import { expect, test } from "vitest";
import { isDenied } from "../../src/config/host-names.ts";
import { allBut } from "../../src/openclaw/turns/hidden-servers.ts";

test("the allow list of a turn leaves out the hidden servers, and no name that is like theirs", () => {
  const patterns = allBut(["readwise__", "read__", "bundle-mcp-x__"]);
  const kept = ["read", "read_", "readwise", "read_x", "readwise2__a", "my-read__a", "Exec", "a.b:c", "x"];
  const hidden = ["read__a", "READ__a", "readwise__resources_read", "bundle-mcp-x__a"];
  expect([...kept, ...hidden].filter((name) => isDenied(patterns, [name]))).toEqual(kept);
  expect(patterns).not.toContain("bundle-mcp");
});
