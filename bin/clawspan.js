#!/usr/bin/env node
import { isNewEnough, tooOld } from "./node-version.js";

if (isNewEnough(process.version)) {
  process.getBuiltinModule("node:module").enableCompileCache();
  import("../dist/cli.js").then(async ({ main }) => {
    process.exitCode = await main(process.argv.slice(2));
  });
} else {
  console.error(tooOld);
  process.exitCode = 1;
}
