// OpenClaw removes a plugin's files when it reloads it, and the hub lives on. So all that the hub loads late goes
// through `lazy`, and is loaded while the files are still there.

const loaders = new Set<() => Promise<unknown>>();

/** Takes an `import()`, and runs it once, when it is first needed. */
export function lazy<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let module: Promise<Module> | undefined;
  const loader = (): Promise<Module> => {
    module ??= load();
    return module;
  };
  loaders.add(loader);
  return loader;
}

/** Loads all that has not been needed so far, and what that would load in its turn. */
export async function loadEverything(): Promise<void> {
  for (const load of loaders) await load();
}
