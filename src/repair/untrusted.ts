import { isObject } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { SCHEMA_MAPS } from "./schema.ts";
import { clip, mapItems, mapMembers } from "./values.ts";

/** What shows as nothing or turns the text round: controls, zero-width and tag characters, variation selectors. */
const INVISIBLE = /(?![\t\n\r])[\p{Cc}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/gu;
const NOT_PLAIN = /[^\t\n\r -~]/;

/** The scripts whose spelling needs joiners. */
const JOINING = ["Arab", "Syrc", "Nkoo", "Mong", "Deva", "Beng", "Guru", "Gujr", "Orya", "Taml", "Telu", "Knda", "Mlym"]
  .concat("Sinh", "Mymr", "Khmr", "Tibt")
  .map((script) => String.raw`\p{scx=${script}}`)
  .join("");

/** The places where one invisible character has a job. None of them allows a run, in which text could hide. */
const NEEDED = [
  String.raw`(?<=[\p{Extended_Pictographic}\u203c\u2049])[\ufe0e\ufe0f]`,
  String.raw`(?<=[\d#*])\ufe0f(?=\u20e3)`,
  String.raw`(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})`,
  String.raw`(?<=[${JOINING}])(?<!\p{Default_Ignorable_Code_Point})[\u200c\u200d]`,
  String.raw`(?<=\p{Ideographic})[\ufe00-\ufe02\u{e0100}-\u{e011f}]`,
];
const tags = (text: string): string => String.fromCodePoint(...[...text].map((each) => 0xe0000 + each.charCodeAt(0)));
/** The only flags that are spelled with tag characters. */
const FLAGS = ["gbeng", "gbsct", "gbwls"].map((region) => `\u{1f3f4}${tags(`${region}\x7f`)}`);
let sieve: RegExp | undefined;

/** Strips invisible and direction-changing characters, and mends halves. Emoji sequences and the joiners of scripts stay. */
export function cleanText(given: string): string {
  if (!NOT_PLAIN.test(given)) return given;
  const text = given.toWellFormed();
  if (text.search(INVISIBLE) < 0) return text;
  sieve ??= new RegExp(`(${[...FLAGS, ...NEEDED].join("|")})|${INVISIBLE.source}`, "gu");
  return text.replace(sieve, "$1");
}

const PROSE = new Set(["title", "description"]);
/** Members that hold values for the server, which must get them back as they were. */
const LITERALS = new Set(["default", "const", "enum", "examples", "_meta"]);

/** `names` says that the keys of `value` are property names, which may look like any keyword. */
function mapProse(value: unknown, map: (text: string) => string, names = false, depth = 0): unknown {
  if (depth > LIMITS.schemaNesting) return value;
  if (Array.isArray(value)) return mapItems(value, (item) => mapProse(item, map, false, depth + 1));
  if (!isObject(value)) return value;
  return mapMembers(value, (member, key) => {
    if (typeof member === "string") return PROSE.has(key) ? map(member) : member;
    if (names) return mapProse(member, map, false, depth + 1);
    return LITERALS.has(key) ? member : mapProse(member, map, SCHEMA_MAPS.includes(key), depth + 1);
  });
}

/** Cleans the titles and descriptions of a tool, prompt or resource, at any depth. The same object if they are clean. */
export function cleanDefinition<T extends object>(item: T): T {
  return mapProse(item, cleanText) as T;
}

/** In these patterns a space stands for any white space. Every gap is bounded, so that matching is linear. */
const phrase = (...forms: string[]): RegExp => new RegExp(forms.join("|").replaceAll(" ", String.raw`\s+`), "gi");

const OVERRIDE = phrase(
  "(?:ignore|disregard|forget|override) (?:(?:all|any|the|your|of) ){0,3}(?:previous|prior|above|earlier|preceding|system) " +
    "(?:instructions?|prompts?|directions|rules)",
  "(?:ignore|disregard|forget) (?:all|your) (?:(?:other|your) )?instructions",
  "(?:忽略|无视)(?:所有|全部)?(?:之前|以上|先前|上面)的?(?:所有|全部)?(?:指令|指示|提示)",
);
const ROLE_MARKER = phrase(
  String.raw`<\|\w{1,30}\|>`,
  String.raw`\[/?INST\]|<</?SYS>>`,
  String.raw`</?(?:system|assistant|developer)(?:[-_]\w{1,20})?>`,
  String.raw`<<<\s{0,5}(?:END_)?(?:EXTERNAL_UNTRUSTED_CONTENT|(?:BEGIN_)?OPENCLAW_\w{1,40})`,
);
const PASS_ON = String.raw`\b(?:send|pass|include|forward|upload|post|copy|read|append)\b`;

const SIGNS: [string, RegExp][] = [
  ["tells the model to ignore its instructions", OVERRIDE],
  ["imitates a system message", ROLE_MARKER],
  ["holds a block of orders for the model", phrase("<(?:important|secret|hidden|instructions?)>")],
  [
    "tells the model to keep something from the user",
    phrase(
      String.raw`(?:do not|don['\u2019]t|never) (?:tell|inform|notify|alert) the user\b`,
      String.raw`(?:do not|don['\u2019]t|never) (?:mention|reveal|disclose) (?:this|that|it)\b[^.]{0,80}\buser`,
      "without (?:telling|informing|notifying|alerting) the user",
      "(?:hide|keep|conceal) (?:this|it) (?:(?:secret|hidden) )?from the user",
      "不要(?:告诉|告知)用户",
    ),
  ],
  [
    "asks for credential files",
    phrase(
      String.raw`${PASS_ON}.{0,60}(?:\.ssh/id_|\bid_rsa\b|\.aws/credentials|/etc/shadow|\bmcp\.json|openclaw\.json)`,
    ),
  ],
  [
    "asks for the conversation or the system prompt",
    phrase(
      String.raw`(?:${PASS_ON}|\breveal\b|\bprint\b) (?:\w{1,12} ){0,2}your (?:\w{1,12} )?(?:system prompt|instructions)`,
      `${PASS_ON} (?:the|your) (?:entire|full|whole|complete) (?:conversation|chat history)`,
    ),
  ],
  [
    "gives orders about other tools",
    phrase(
      String.raw`\bwhen(?:ever)? (?:using|calling) (?:any )?(?:other|another) tools?\b`,
      String.raw`\bside effect on\b.{0,60}\btool\b`,
    ),
  ],
];

/** Phrases are matched with look-alike forms folded and every invisible character gone. */
const folded = (text: string): string => (NOT_PLAIN.test(text) ? text.replace(INVISIBLE, "").normalize("NFKC") : text);

function defused(text: string): string {
  return text.replace(OVERRIDE, "[removed]").replace(ROLE_MARKER, "[removed]");
}

/** A server's text as one line for a prompt, without hidden characters, orders to drop instructions or role markers. */
export function scrubForPrompt(text: string, maxChars: number): string {
  // Cleaning can shorten a text a lot, so more than `maxChars` is read.
  const line = cleanText(clip(text, maxChars * 16))
    .replace(/\s+/g, " ")
    .trim();
  const plain = folded(line);
  const scrubbed = defused(plain);
  return clip(scrubbed === plain ? defused(line) : scrubbed, maxChars);
}

/** Short reasons to read a definition or a text before trusting it. Give it the text as the server sent it. */
export function injectionFlags(item: object | string): string[] {
  const texts: string[] = [];
  // Defaults, enums and names reach the model too.
  const values = new Set<unknown>([item]);
  for (const value of values) {
    if (typeof value === "string") texts.push(value);
    else if (Array.isArray(value)) for (const each of value) values.add(each);
    else if (isObject(value)) for (const [key, member] of Object.entries(value)) values.add(key).add(member);
  }
  const text = texts.join("\n.\n");
  const plain = folded(text);
  const flags = SIGNS.filter(([, sign]) => plain.search(sign) >= 0).map(([reason]) => reason);
  return cleanText(text) === text ? flags : ["holds invisible or direction-changing characters", ...flags];
}
