type Sources = typeof import("../sources/index.ts");

let loading: Promise<Sources> | undefined;

/** Lists come from the store, so a process that only lists never pays for the code that reaches servers. */
export function loadSources(): Promise<Sources> {
  loading ??= import("../sources/index.ts");
  return loading;
}
