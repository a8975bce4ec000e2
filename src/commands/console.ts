import { LIMITS } from "../limits.ts";
import { newConsoleCode } from "../store/console-code.ts";
import type { Command } from "./command.ts";

export const openConsole: Command = async ({ hub, face }, _args, options) => {
  const site = hub.site.address;
  const { code, expiresAt } = await newConsoleCode(hub.store, face);
  // A fragment is never sent, so no proxy logs the code and no chat's link preview spends it.
  const url = site && `${site.url}/#code=${code}`;
  const text = [
    ...(url ? ["Open this link to sign in to the console:", url, ""] : []),
    `${url ? "Or enter" : "Enter"} this code on a page of Clawspan's that asks for one:`,
    code,
    "",
    `It works once, within ${LIMITS.consoleCodeMs / 60_000} minutes. Whoever uses it can approve calls, so never give it to an agent.`,
  ].join("\n");
  const notes = options.isOnOtherConfig ? [`This is the console of the hub on ${hub.config.paths.config}.`] : [];
  if (!site) notes.push('No hub is running on this config. The gateway and "clawspan serve" each have a console.');
  else if (face === "chat" && !site.isPublic) {
    notes.push("The link works only on the gateway's own machine. For other devices, set gateway.publicOrigin.");
  }
  return { data: { url, code, expiresAt }, text, notes };
};
