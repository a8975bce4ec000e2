import { randomUUID } from "node:crypto";
import { serveModel } from "../real-clients/model.ts";

const fullName = ({ namespace, name }) => [namespace?.replace(/_+$/, ""), name].filter(Boolean).join("__");

/** A model that plays scripts. A step is `[tool, arguments, the call's id]`, or a function of the results that gives one. */
export async function startScriptedModel() {
  const scripts = new Map();
  const model = await serveModel(async ({ body, tools, messages, results }) => {
    const said = JSON.stringify(messages.filter(({ role }) => role === "user"));
    const script = scripts.get(said.match(/script-\w{8}/g)?.at(-1));
    if (!script || script.isOver || tools.length === 0) return undefined;
    if (script.called) script.results.push(JSON.stringify(results.at(-1)));
    script.request ??= JSON.stringify(body);
    script.tools = tools.map(fullName);
    const [next] = script.steps;
    const [wanted, args = {}, id] = (typeof next === "function" ? next(script.results) : next) ?? [];
    const tool = wanted && tools.find((each) => fullName(each).endsWith(wanted));
    script.called = !!tool;
    if (tool) return script.steps.shift() && { tool, args, id };
    // Codex shows an MCP tool only once it has been searched for.
    const search = wanted && script.sought !== wanted && tools.find(({ type }) => type === "tool_search");
    script.sought = wanted;
    if (search) return { tool: search, args: { query: wanted.replace("__", " ") } };
    script.isOver = true;
    script.missing = wanted;
  });

  /** Whoever sends `prompt` to an agent gets these steps played. */
  function script(...steps) {
    const prompt = `script-${randomUUID().slice(0, 8)}`;
    return scripts.set(prompt, { prompt, steps, results: [] }).get(prompt);
  }

  return { ...model, script };
}
