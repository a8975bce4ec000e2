// One agent turn on a throwaway real gateway, with a scripted model.
import { everything, save } from "../test/support/basics.ts";
import { Gateway } from "../test/support/gateway.ts";

const gateway = await Gateway.create();
try {
  console.log("Installing Clawspan in a throwaway OpenClaw…");
  await gateway.install();
  save(gateway.ownFile, { servers: { everything: everything() } });
  console.log("Starting its gateway…");
  await gateway.start();
  await gateway.hasEntries("everything");

  console.log(`\nyou    /mcp servers\nclaw   ${await gateway.say("/mcp servers")}`);
  console.log('\nThe model is scripted to call everything__get-sum { "a": 19, "b": 23 }.');
  const { results } = await gateway.turn("demo", ["everything__get-sum", { a: 19, b: 23 }]);
  const sum = /The sum of[^.]*\./.exec(results[0]);
  if (!sum) throw new Error(`The call failed: ${results[0]}`);
  console.log(`tool   ${sum[0]}`);
  console.log(`\nyou    /mcp servers\nclaw   ${await gateway.say("/mcp servers")}`);
} catch (error) {
  console.error(gateway.log);
  throw error;
} finally {
  await gateway.destroy();
}
