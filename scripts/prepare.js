// npm's `prepare` step, which builds the package. It also gets `npm install -g <git URL>` past two faults of npm's:
// the install that should fetch a clone's build tools inherits "-g", so it fetches none, and it links the temporary
// clone into the very place where the package is about to be unpacked.
import { execSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const root = process.cwd();
const inClone = basename(root).startsWith("git-clone");
// npm runs this twice in a clone: during that install, which sets this variable, and then to pack the result.
const packing = !process.env._PACOTE_NO_PREPARE_;

if (!inClone || packing) execSync("node scripts/run.js build", { stdio: "inherit" });
if (inClone && packing) {
  const place = join(execSync("npm root --global", { encoding: "utf8" }).trim(), "clawspan");
  if (existsSync(place) && realpathSync(place) === realpathSync(root)) {
    unlinkSync(place);
    mkdirSync(place);
  }
}
