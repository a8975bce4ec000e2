import { setCommand } from "../advice.ts";
import { Fault, messageOf } from "../errors.ts";
import type { Server } from "../hub/catalog/server.ts";
import { statusOf } from "../hub/pool/status.ts";
import type { SignInRoute, StartedSignIn } from "../hub/sign-ins.ts";
import type { JsonObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { plural } from "../plural.ts";
import type { Command, Context, Output } from "./command.ts";
import type { Terminal } from "./terminal.ts";

const NOT_AN_ADDRESS = 'That is not the address that the browser ended on, which has "state=" in it. Copy it whole.';

function senderFor(server: Server, { caller }: Context, options: JsonObject): string | undefined {
  if (server.perSender) return (options.as as string | undefined) ?? caller.sender;
  if (options.as === undefined) return undefined;
  throw new Fault(
    "usage",
    `Everyone shares one account on "${server.name}". For --as, first use ${setCommand({ "oauth.identity": "per-requester" }, server.name)}.`,
  );
}

/** Some chat apps wrap an address in angle brackets, and escape its ampersands. */
function queryIn(pasted: string): URLSearchParams {
  const [, query] = /\?([^\s#<>|]*)/.exec(pasted.replaceAll("&amp;", "&")) ?? [];
  const params = new URLSearchParams(query);
  if (!params.has("state")) throw new Fault("not-found", NOT_AN_ADDRESS);
  return params;
}

function signedIn({ hub }: Context, server: Server, sender: string | undefined): Output {
  const { tools = 0 } = statusOf(hub, server, sender);
  const text = `Signed in to ${server.name}${sender ? ` as ${sender}` : ""}: ${plural(tools, "tool")}.`;
  return { data: { server: server.name, sender, signedIn: true, tools }, text };
}

/** A provider refuses an address that a hand-made client does not list, on a page that seldom says which. */
function registrationHint({ config: { target } }: Server, { redirectUrl }: StartedSignIn): string[] {
  const byHand = "signIn" in target && target.signIn?.clientId;
  return byHand && redirectUrl ? [`The client must be registered with the redirect address ${redirectUrl}`] : [];
}

async function takePasted({ hub }: Context, terminal: Terminal, over: AbortSignal): Promise<void> {
  for (let line = await terminal.readLine(null, over); line !== undefined; line = await terminal.readLine(null, over)) {
    try {
      if (line.trim()) return void (await hub.signIns.finish(queryIn(line)));
    } catch (error) {
      // Any other failure is the sign-in's own, and ends it.
      if (!(error instanceof Fault && error.kind === "not-found")) return;
      terminal.remark(messageOf(error));
    }
  }
}

async function inShell(context: Context, terminal: Terminal, server: Server, options: JsonObject): Promise<Output> {
  const sender = senderFor(server, context, options);
  terminal.progress(`Asking ${server.name} how to sign in`);
  const route: SignInRoute = { redirect: "loopback", watched: true, device: options.device ? "always" : undefined };
  const started = await context.hub.signIns.start(server, sender, route);
  const { link, userCode, redirectUrl } = started;
  const over = new AbortController();
  if (link) {
    for (const hint of registrationHint(server, started)) terminal.remark(hint);
    terminal.remark(`Open this address to sign in to ${server.name}${userCode ? `, with the code ${userCode}` : ""}:`);
    terminal.print(options.json ? JSON.stringify({ link, userCode, redirectUrl }) : link);
    if (options.browser) terminal.browse(link);
  }
  if (redirectUrl) {
    terminal.remark("If the browser ends on a page that does not load, paste that page's address here.");
    takePasted(context, terminal, over.signal).catch(() => {});
  } else terminal.progress("Waiting for the sign-in");
  const warning = await started.done.finally(() => over.abort());
  if (warning) terminal.remark(warning);
  return signedIn(context, server, sender);
}

/** A chat command has one reply, so the sign-in goes on behind it. */
async function inChat(context: Context, server: Server, pasted: string, options: JsonObject): Promise<Output> {
  const { hub } = context;
  const sender = senderFor(server, context, options);
  if (pasted) {
    const name = await hub.signIns.finish(queryIn(pasted));
    return { data: { server: name, signedIn: true }, text: `Signed in to ${name}.` };
  }
  const route: SignInRoute = hub.site.address?.isPublic
    ? { redirect: "site" }
    : { redirect: "loopback", device: "if-offered" };
  const started = await hub.signIns.start(server, sender, options.device ? { ...route, device: "always" } : route);
  const { link, userCode, redirectUrl, returnsToSite } = started;
  if (!link) return started.done.then(() => signedIn(context, server, sender));
  const paste = `If you end on a page that does not load, copy its address and send:\n\`/clawspan auth ${server.name} ADDRESS\``;
  const lines = [
    `Sign in to ${server.name} here${userCode ? `, with the code ${userCode}` : ""}:\n${link}`,
    `The link works once, for ${LIMITS.signInMs / 60_000} minutes. The tools are there as soon as you are done.`,
    ...(redirectUrl && !returnsToSite ? [paste] : []),
  ];
  return { data: undefined, text: lines.join("\n\n"), notes: registrationHint(server, started) };
}

/** The server's card shows how it went. */
async function inConsole({ hub, siteUrl }: Context, server: Server): Promise<Output> {
  const { link, userCode } = await hub.signIns.start(server, undefined, { redirect: "site", siteUrl });
  return { data: { link, userCode }, text: "" };
}

export const auth: Command = (context, [name = "", ...pasted], options) => {
  const server = context.hub.servers.get(name);
  const { terminal } = context;
  if (context.face === "console") return inConsole(context, server);
  return terminal ? inShell(context, terminal, server, options) : inChat(context, server, pasted.join(" "), options);
};

export const logout: Command = async (context, [name = ""], options) => {
  const server = context.hub.servers.get(name);
  const sender = senderFor(server, context, options);
  const outcome = await context.hub.signIns.signOut(server, sender);
  const text = {
    revoked: `Signed out of ${name}, and its token is revoked.`,
    forgotten: `Signed out of ${name}. Its token was deleted here, but could not be revoked at the provider.`,
    absent: `There is no sign-in to ${name}${sender ? ` as ${sender}` : ""}.`,
  }[outcome];
  return { data: { server: name, sender, outcome }, text };
};
