import { EventEmitter, once } from "node:events";
import { buffer } from "node:stream/consumers";
import { httpServer, until } from "./basics.ts";

const BOT = { id: 999, is_bot: true, first_name: "Claw", username: "claw_test_bot" };
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&amp;": "&" };

const person = (id) => ({ id, is_bot: false, first_name: `User ${id}` });
/** As on Telegram, a direct chat has its user's id and a group has a negative one. */
const chatOf = (id) => (id < 0 ? { id, type: "supergroup", title: "Group" } : { id, type: "private" });
const now = () => Math.floor(Date.now() / 1000);
const shown = (html) => html.replace(/<[^>]*>/g, "").replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);

/** Telegram's client writes its forms with unquoted names, which `formData` refuses. A file is `{ name, bytes }`. */
function paramsIn(body, type = "") {
  const [, boundary] = /boundary=(.+)/.exec(type) ?? [];
  if (!boundary) return JSON.parse(`${body}` || "{}");
  const parts = body.toString("latin1").split(`--${boundary}`).slice(1, -1);
  return Object.fromEntries(
    parts.map((part) => {
      const [, head, content] = /^(.*?)\r\n\r\n(.*)\r\n$/s.exec(part);
      const [key, name] = ["\\bname", "filename"].map((word) => RegExp(`${word}="?([^";\\r]+)`).exec(head)?.[1]);
      const bytes = Buffer.from(content, "latin1");
      return [key, name ? { name, bytes } : `${bytes}`];
    }),
  );
}

/**
 * A Bot API for OpenClaw's bundled Telegram channel. Put `channel` under `channels.telegram` in the gateway's config.
 * A message of the bot's is `{ id, chat, text, buttons }`: its text as a person sees it, and its latest edit. It
 * may have a `file`, which is `{ kind, name, bytes }`.
 */
export async function startTelegram() {
  const arrivals = new EventEmitter();
  const sent = [];
  const uploads = new Map();
  let updates = [];
  let nextId = 1;
  let polled = false;
  let lastCallAt = 0;

  function push(update) {
    updates.push({ update_id: nextId++, ...update });
    arrivals.emit("update");
  }

  const wire = ({ id, chat, thread, text, markup }) => ({
    message_id: id,
    message_thread_id: thread,
    date: now(),
    chat: chatOf(chat),
    from: BOT,
    text,
    reply_markup: markup,
  });

  function write(message, { text, parse_mode, reply_markup }) {
    if (text !== undefined) message.text = parse_mode === "HTML" ? shown(text) : text;
    return wire(Object.assign(message, { markup: reply_markup, buttons: reply_markup?.inline_keyboard?.flat() ?? [] }));
  }

  const find = (id) => sent.find((message) => message.id === Number(id));
  const edit = (params) => write(find(params.message_id), params);
  const sendFile = (kind) => (params) => {
    const file = { kind, ...params[params[kind].replace("attach://", "")] };
    sent.push({ id: nextId++, chat: Number(params.chat_id), file });
    return write(sent.at(-1), { ...params, text: params.caption ?? "" });
  };
  const METHODS = {
    getMe: () => ({ ...BOT, can_join_groups: true, can_read_all_group_messages: true }),
    getChat: ({ chat_id }) => chatOf(Number(chat_id)),
    getWebhookInfo: () => ({ url: "", pending_update_count: 0 }),
    async getUpdates({ offset = 0, timeout = 0 }) {
      polled = true;
      updates = updates.filter((update) => update.update_id >= offset);
      const signal = AbortSignal.timeout(Math.min(timeout, 5) * 1000);
      if (updates.length === 0) await once(arrivals, "update", { signal }).catch(() => {});
      return updates;
    },
    sendMessage(params) {
      sent.push({
        id: nextId++,
        chat: Number(params.chat_id),
        thread: params.message_thread_id,
        at: performance.now(),
      });
      return write(sent.at(-1), params);
    },
    getFile: ({ file_id }) => ({ file_id, file_size: uploads.get(file_id).length, file_path: `files/${file_id}` }),
    sendPhoto: sendFile("photo"),
    sendDocument: sendFile("document"),
    sendAudio: sendFile("audio"),
    editMessageText: edit,
    editMessageReplyMarkup: edit,
    deleteMessage({ message_id }) {
      find(message_id).deleted = true;
      return true;
    },
  };

  const server = await httpServer(async (request, response) => {
    const body = await buffer(request).catch(() => "");
    if (request.url.startsWith("/file/")) return void response.end(uploads.get(request.url.split("/").at(-1)));
    const method = METHODS[request.url.split(/[/?]/)[2]];
    if (method !== METHODS.getUpdates) lastCallAt = performance.now();
    const result = method ? await method(paramsIn(body, request.headers["content-type"])) : true;
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ ok: true, result }));
  });

  const messages = (chat) => sent.filter((message) => message.chat === chat && !message.deleted);

  /** Resolves to the bot's first message in a chat that fits a pattern or a predicate, and is later than `after`. */
  function message(chat, wanted = /./, after = 0) {
    const fits = (each) => each.id > after && (wanted instanceof RegExp ? wanted.test(each.text) : wanted(each));
    return until(() => messages(chat).find(fits), `${wanted} in Telegram chat ${chat}`, 90_000);
  }

  /** Writes as a user, in their direct chat or in a group. Returns the message's id, to use as `after`. */
  function send(user, text, chat = user) {
    const id = nextId++;
    const [command] = /^\/\w+/.exec(text) ?? [];
    const entities = command && [{ type: "bot_command", offset: 0, length: command.length }];
    push({ message: { message_id: id, date: now(), chat: chatOf(chat), from: person(user), text, entities } });
    return id;
  }

  /** Sends a photo with a caption, as a user. */
  function sendPhoto(user, bytes, caption, chat = user) {
    const id = nextId++;
    const file_id = `photo${id}.jpg`;
    uploads.set(file_id, bytes);
    const photo = [{ file_id, file_unique_id: file_id, width: 64, height: 64, file_size: bytes.length }];
    push({ message: { message_id: id, date: now(), chat: chatOf(chat), from: person(user), caption, photo } });
    return id;
  }

  /** Presses the inline button whose label holds `label`, under a message of the bot's. */
  function press(user, under, label) {
    const button = under.buttons.find(({ text }) => text.includes(label));
    if (!button) throw new Error(`There is no button "${label}" among ${JSON.stringify(under.buttons)}`);
    const query = { id: `${nextId++}`, from: person(user), chat_instance: `${under.chat}`, message: wire(under) };
    push({ callback_query: { ...query, data: button.callback_data } });
  }

  return {
    ...server,
    /** OpenClaw makes one request a second about a chat. Resolves once its next one would not have to wait. */
    rested: () => until(() => performance.now() - lastCallAt > 1200, "a pause at Telegram"),
    /** A channel that these users may talk to, directly and in any group. */
    channel: (...users) => ({
      enabled: true,
      botToken: `${BOT.id}:test`,
      apiRoot: server.origin,
      dmPolicy: "allowlist",
      allowFrom: users.map(String),
      groupPolicy: "allowlist",
      groups: { "*": { requireMention: false } },
      streaming: { mode: "off" },
    }),
    ready: () => until(() => polled, "the Telegram channel to poll", 90_000),
    messages,
    message,
    send,
    sendPhoto,
    press,
    /** Sends, and resolves to the text of the bot's next message in that chat. */
    say: async (user, text, chat = user) => (await message(chat, /./, send(user, text, chat))).text,
  };
}
