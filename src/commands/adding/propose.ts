import { homedir } from "node:os";
import { Fault } from "../../errors.ts";
import type { Caller } from "../../hub/caller.ts";
import { shownItem } from "../../hub/calls/inbox.ts";
import type { Hub } from "../../hub/hub.ts";
import { LIMITS } from "../../limits.ts";
import type { InboxItem } from "../../protocol/inbox-item.ts";
import { hasLeftFiles } from "../../sources/process/install/leaving.ts";
import type { Command } from "../command.ts";
import { PASTED_KEY } from "../secret.ts";
import { withinAgentLimits } from "./agent-limits.ts";
import type { ProposedPlan } from "./carry-out.ts";
import { isSetIn, keyLinksFor, keysIn, missingKeysIn } from "./keys.ts";
import { isChange } from "./placement.ts";
import { type Addition, planAdditions } from "./planning.ts";
import { describeAddition } from "./proposal-text.ts";
import { type AddOptions, type Candidate, candidatesFor } from "./request.ts";

export interface Proposing {
  /** As they would follow `add`: perhaps a name, and then a registry name, an npm package, a URL or a command line. */
  words: string[];
  /** Each as `key=value`. */
  set?: string[];
  /** With an `origin`, its conversation is told what came of it. */
  caller: Caller;
}

/** A hub's own working folder is nothing that a person in a chat knows of. */
async function readRequest(hub: Hub, words: string[], options: AddOptions): Promise<Candidate[]> {
  if (hub.config.loader.paths.format)
    throw new Fault("usage", "This hub serves a gateway's tools, and takes no other server.");
  return candidatesFor(words, options, { folder: homedir(), registry: hub.registry });
}

function reasonsOf(steps: Addition[]): string {
  return steps.map(({ name, notes }) => `${name}: ${notes.join("; ") || "it is in the config already"}.`).join("\n");
}

async function post(hub: Hub, plan: ProposedPlan, caller: Caller, typed: unknown): Promise<InboxItem> {
  const isSet = isSetIn(hub.config.loader, hub.secrets);
  const entries = plan.steps.map(({ entry }) => entry);
  const parts = plan.steps.map((step) => describeAddition(step, isSet, !!caller.isCommand));
  const message = (await Promise.all(parts)).join("\n\n");
  if (message.length > LIMITS.chatItemChars) throw new Fault("limit", "That is too long to be shown whole in a chat.");
  // The variables of a server in the registry are its own.
  const meant = keysIn([typed, plan.steps.map(({ listing }) => caller.isCommand && listing?.entry)]);
  const unasked = keysIn(entries).filter((name) => isSet(name) && !meant.includes(name));
  const draft = {
    server: plan.steps.map(({ name }) => name).join(", "),
    message,
    warning: unasked.length > 0 ? `It would be given what you keep as ${unasked.join(", ")}.` : undefined,
    missingKeys: missingKeysIn(plan.steps, isSet),
    plan,
  };
  return shownItem(await hub.proposals.post(draft, caller));
}

/** Puts an agent's server in the owner's inbox. Nothing is fetched or run before their yes. */
export async function propose(hub: Hub, { words, set, caller }: Proposing): Promise<InboxItem> {
  await hub.config.reload();
  const [candidate, ...more] = await readRequest(hub, words, { set });
  if (!candidate || more.length > 0) throw new Fault("usage", "Propose one server at a time.");
  if (hub.servers.prefixes.has(candidate.name))
    throw new Fault("usage", `There is a server "${candidate.name}" already. Use it, or propose another name.`);
  if (await hasLeftFiles(hub.config.paths, candidate.name))
    throw new Fault("usage", `It would get the data of an earlier server "${candidate.name}". Propose another name.`);
  const steps = await planAdditions(hub.config.paths, [withinAgentLimits(candidate)], {});
  if (!steps.every(isChange)) throw new Fault("usage", `Nothing was proposed. ${reasonsOf(steps)}`);
  // No earlier data is copied to it.
  const plan = { steps: steps.map(({ assessment: _, ...step }) => step) };
  return post(hub, plan, { ...caller, isCommand: false }, []);
}

/** `add` in chat and the console, where it waits for a yes. */
export const add: Command = async ({ hub, caller, face }, args, given) => {
  const options = given as AddOptions;
  const candidates = await readRequest(hub, args, options);
  if (face === "chat" && candidates.some(({ secrets = {} }) => Object.keys(secrets).length > 0))
    throw new Fault("usage", `${PASTED_KEY} Send the command without it, and you get a link to a masked field.`);
  const planned = await planAdditions(hub.config.paths, candidates, options);
  const steps = planned.filter(isChange);
  for (const { name, action, notes } of steps)
    if (action === "add" && (await hasLeftFiles(hub.config.paths, name)))
      notes.push("it gets the data that an earlier server of this name has left");
  const others = reasonsOf(planned.filter((step) => !isChange(step)));
  if (steps.length === 0) throw new Fault("usage", `Nothing was added. ${others}`);
  const item = await post(hub, { steps, probe: options.probe }, caller, [args, given]);
  const notes = [others || [], face === "chat" ? await keyLinksFor(hub, item) : []].flat();
  return { data: item, item: item.id, text: item.params.message, notes };
};
