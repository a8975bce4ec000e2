// The long fault test: `npm run soak -- [--calls N] [--seed N]`. test/soak.test.ts is the short one.
import { parseArgs } from "node:util";
import { Home } from "../test/support/hub.ts";
import { soak } from "../test/support/soak.ts";

const { values } = parseArgs({
  options: { calls: { type: "string", default: "100000" }, seed: { type: "string", default: "1" } },
});
const home = new Home();
try {
  console.log(await soak(home, { calls: Number(values.calls), sessions: 50, faultEvery: 500, seed: values.seed }));
} finally {
  await home.close();
}
