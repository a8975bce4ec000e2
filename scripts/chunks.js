import { join, relative } from "node:path";

const SRC = join(import.meta.dirname, "../src");

/** A test of whether a module's path in src/ begins with a pattern. */
const source = (pattern) => (id) => new RegExp(`^(${pattern})`).test(relative(SRC, id).replaceAll("\\", "/"));

/**
 * The files of the built package. Each takes what its modules import, unless an earlier one has it. They are few
 * because OpenClaw copies and hashes each at every start, and apart because
 * most commands need only the first, or with no hub running, few more.
 */
export const GROUPS = Object.entries({
  shell: source("cli/main"),
  parser: source("cli/(parser|local-commands)"),
  hub: source("cli/(own-hub|token)|commands/(servers|records|inbox|long-work|prompt)\\.|auth/faults"),
  process: source("sources/(transports/stdio|process/(?!sandbox/)|process/sandbox/program)"),
  edit: source("commands/(?!diagnosis)"),
  sandbox: source("sources/process/sandbox/"),
  serve: source("cli/(serve|expose|control-server)\\."),
  remote: source("sources/(transports/|gateway/transport)|auth/account\\."),
  oauth: source("auth/|.*/node_modules/jose/"),
  registry: source("registry/"),
  gateway: source("sources/gateway/"),
  site: source("serve/site/"),
  manage: source("cli/"),
  diagnose: source("commands/"),
}).map(([name, test], index, all) => ({ name, test, priority: all.length - index }));
