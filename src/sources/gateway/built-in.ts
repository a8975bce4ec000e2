import type { CustomTool } from "../../config/gateway-tools.ts";
import type { JsonObject } from "../../json.ts";

const text = (description: string): JsonObject => ({ type: "string", description });
const whole = (description: string): JsonObject => ({ type: "integer", description });

function tool(name: string, description: string, required: string[], properties: JsonObject): CustomTool {
  return { name, description, inputSchema: { type: "object", properties, required, additionalProperties: true } };
}

/** The usual arguments of the default tools, for when the gateway has never said. Other arguments pass too. */
export const BUILT_IN: CustomTool[] = [
  tool("web_search", "Search the web with the gateway's search provider.", ["query"], {
    query: text("What to search for."),
    count: whole("How many results to return."),
  }),
  tool("web_fetch", "Download a web page and return its readable text.", ["url"], {
    url: text("An http or https address."),
    extractMode: { type: "string", enum: ["markdown", "text"] },
    maxChars: whole("Cut the text at this length."),
  }),
  tool(
    "browser",
    "Drive the gateway's web browser: open pages, read them, click, type, take screenshots.",
    ["action"],
    {
      action: text("Such as status, start, stop, tabs, open, navigate, snapshot, screenshot, act or close."),
      targetUrl: text("The address, for open and navigate."),
      targetId: text("The tab, as open or tabs returned it."),
      profile: text("The browser profile."),
      fullPage: { type: "boolean", description: "For screenshot: the whole page." },
      request: { type: "object", description: 'For act: what to do, such as {"kind": "click", "ref": "e3"}.' },
    },
  ),
  tool("pdf", "Have a model read PDF documents, and answer a prompt about them.", [], {
    pdf: text("A URL, or a path on the gateway's machine."),
    pdfs: { type: "array", items: { type: "string" }, description: "Several of those." },
    prompt: text("What to find out."),
    pages: text("Such as 1-3,7."),
    password: text("For an encrypted PDF."),
  }),
  tool("message", "Send a message through one of the gateway's chat channels.", ["action"], {
    action: text("Usually send. A channel may add others."),
    channel: text("Such as telegram, discord or whatsapp."),
    target: text("The chat or person, by the channel's id."),
    message: text("The text."),
    media: text("A URL or path to attach."),
  }),
  tool("canvas", "Show, hide or navigate the Canvas panel of a paired node.", ["action"], {
    action: text("Such as present, hide or navigate."),
    node: text("The node's id or name."),
    url: text("What to show."),
  }),
  tool("sessions_send", "Send a message to another OpenClaw session, and wait for its agent's reply.", ["message"], {
    sessionKey: text("The session that gets the message."),
    label: text("That session's label, in place of its key."),
    message: text("The text."),
    timeoutSeconds: whole("How long to wait for the reply; 0 does not wait."),
  }),
];
