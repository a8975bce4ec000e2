// A preload for the built command, which gives some of its `LIMITS` other values. Other programs are left alone.
const { bin, file, limits } = JSON.parse(process.env.TEST_LIMITS ?? "{}");

if (bin && process.argv[1] === bin) {
  process.getBuiltinModule("node:module").enableCompileCache();
  Object.assign((await import(file)).LIMITS, limits);
}
