import { outcome, type Step } from "../commands/adding/plan.ts";
import { ConfigFiles } from "../config/files.ts";
import { findExposePaths, readExposeFile, USUAL_FILE } from "../config/gateway-expose.ts";
import { DEFAULT_TOOLS } from "../config/gateway-tools.ts";
import { saveTrust } from "../config/gateway-trust.ts";
import { Fault } from "../errors.ts";
import type { Common } from "./common-options.ts";
import { agreed, canAsk } from "./config/preview.ts";
import { print, reportOf } from "./report.ts";

/** Accepts the `openclaw-mcp.json` of the current folder as it is now. The client's variables are not known here. */
export async function trust({ config, json = false }: Common): Promise<number> {
  if (config !== undefined) throw new Fault("usage", "A file that you name needs no trust. Leave out --config.");
  const paths = findExposePaths(USUAL_FILE);
  const files = new ConfigFiles();
  const { content, warnings } = readExposeFile(files.document(paths.config) ?? {}, paths.config, files);
  const { options, custom } = content;
  const step = (action: string, name: string, target?: string): Step => ({ action, name, target, notes: [] });
  const steps = [
    options.gateway?.url ? step("send calls and your token to", options.gateway.url) : [],
    options.toolMode === "search" ? step("call every tool through one", "toolMode") : [],
    (options.tools ?? []).filter((name) => !DEFAULT_TOOLS.includes(name)).map((name) => step("add", name)),
    custom.map(({ name, description }) => step(DEFAULT_TOOLS.includes(name) ? "redefine" : "add", name, description)),
  ].flat();
  const plan = { heading: `${paths.config} would:`, steps, notes: warnings, data: { file: paths.config } };
  const asks = canAsk({ json });
  const applied = await agreed(plan, "Trust this file? Its tools run with your gateway's token.", { yes: !asks });
  const ending = applied
    ? `${paths.config} is trusted until it changes. To take that back, delete ${saveTrust(paths, content)}.`
    : "Nothing was changed.";
  return print(reportOf(outcome(plan, applied, ending, asks), json));
}
