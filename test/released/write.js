// Has a release write a state folder, for `test/released.test.ts`. A folder is written once, and never changed.
// Usage: CLAWSPAN_BIN=<the release's bin/clawspan.js> node test/released/write.js format-N
import { copyFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { save } from "../support/basics.ts";
import { Home } from "../support/hub.ts";
import { signIn } from "../support/sign-in.ts";
import { notesServer } from "./notes.js";

const home = new Home();
const folder = join(import.meta.dirname, process.argv[2]);
await notesServer(home);
await signIn(home, "notes");
const made = await home.json("token", "create", "--tools", "notes__*", "--name", "laptop", "--expires", "never");
const hub = await home.serve();
const handlers = { "elicitation/create": () => ({ action: "accept", content: { decision: "Allow always" } }) };
const client = await hub.connect({ capabilities: { elicitation: {} }, handlers });
await client.call("notes__echo", { text: "héllo" });
await client.close();
await hub.close();
mkdirSync(folder);
for (const file of ["clawspan.db", "key"]) copyFileSync(join(dirname(home.config), file), join(folder, file));
save(join(folder, "token.json"), `${JSON.stringify({ token: made.token }, null, 2)}\n`);
await home.close();
