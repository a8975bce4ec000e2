// The inputs of `stalls`. Each is made at a `scale` of 1, a usual size, or of 10.

const LINE = 'A line of ordinary text, with "quotes", a number such as 1234 and an accent: é.\n';
const object = (properties, more) => ({ type: "object", properties, ...more });
const string = { type: "string" };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const keyed = (count, make) => Object.fromEntries(times(count, (index) => [`key${index}`, make(index)]));
const nested = (levels, wrap, inner) => (levels === 0 ? inner : wrap(nested(levels - 1, wrap, inner)));
const text = (text) => ({ type: "text", text });
const row = (id) => ({ id, name: `row ${id}`, note: null });
const image = (base64) => ({ type: "image", mimeType: "image/png", data: `iVBORw0KGgoA${base64}` });
const runs = (count, chars) => times(count, (id) => `${id}`.padStart(chars, "Q"));
const longId = (index) => JSON.rawJSON(`${1234567890123456789n + BigInt(index)}`);

const ROW = object({ id: { type: "integer" }, name: string, note: { type: ["string", "null"] } });
const ROWS = { type: "array", items: { $ref: "#/$defs/row" } };
const TREE = object({ id: { type: "integer" }, child: { $ref: "#/$defs/tree" } });

/** The schema of every value below, as arguments and as structured content. */
export const SCHEMA = object(
  { rows: ROWS, trees: { type: "array", items: { $ref: "#/$defs/tree" } }, map: { additionalProperties: ROW }, string },
  { $defs: { row: ROW, tree: TREE } },
);

export const ARGUMENTS = {
  deep: (scale) => ({ trees: times(100 * scale, (id) => nested(90, (child) => ({ id, child }), { id })) }),
  wide: (scale) => ({ map: keyed(5000 * scale, row) }),
  "long strings": (scale) => ({ string: LINE.repeat(12_000 * scale) }),
  "big numbers": (scale) => ({ rows: times(5000 * scale, (index) => ({ ...row(index), id: longId(index) })) }),
  "long lists, by reference": (scale) => ({ rows: times(10_000 * scale, row) }),
  "long lists, to be mended": (scale) => ({ rows: times(10_000 * scale, (id) => ({ ...row(id), name: null })) }),
};

/** As the SDKs send a value: as structured content, and as its text. */
const both = (make) => (scale) => ({ content: [text(JSON.stringify(make(scale)))], structuredContent: make(scale) });

export const RESULTS = {
  "many blocks": (scale) => ({
    content: times(20_000 * scale, (id) => text(JSON.stringify(row(id)))),
    structuredContent: { rows: times(20_000 * scale, row) },
  }),
  "many links": (scale) => ({
    content: times(5000 * scale, (id) => ({ type: "resource_link", uri: `row://${id}`, name: `row ${id}` })),
  }),
  deep: both(ARGUMENTS.deep),
  wide: both(ARGUMENTS.wide),
  "long strings": (scale) => ({ content: [text(LINE.repeat(12_000 * scale))] }),
  "an image": (scale) => ({ content: [image("AB/9".repeat(250_000 * scale))] }),
  "tiny images": (scale) => ({ content: times(200 * scale, (id) => image(`${id}`.padStart(88, "A"))) }),
  "quoted runs, too short for files": (scale) => ({ content: [text(`"${"A".repeat(1023)}",`.repeat(1000 * scale))] }),
  "quoted runs, of no known type": (scale) => ({ content: [text(JSON.stringify(runs(1000 * scale, 1024)))] }),
  "long runs that differ at the end": (scale) => ({
    content: [],
    structuredContent: { runs: runs(50 * scale, 20_000) },
  }),
  "names of files": (scale) => ({
    content: [text(times(30_000 * scale, (id) => `./out/${id}.png "a ${id}.txt"`).join(" "))],
  }),
  "names that never end": (scale) => ({ content: [text(" /a.b-".repeat(170_000 * scale))] }),
  "paths with no ending": (scale) => ({ content: [text(`.${" /".repeat(500_000 * scale)}`)] }),
  "big numbers": both(ARGUMENTS["big numbers"]),
  "long lists, by reference": both(ARGUMENTS["long lists, by reference"]),
};

const tools = (count, inputSchema, description = "Does a thing.") =>
  times(count, (index) => ({ name: `tool_${index}`, description, inputSchema }));

/** Six models, each of which refers to the other five. */
const MODELS = Object.fromEntries(
  times(6, (own) => [
    `Model${own}`,
    object({
      id: string,
      ...Object.fromEntries(
        times(6, (other) => [`to${other}`, { $ref: `#/$defs/Model${other}` }]).filter((_, other) => other !== own),
      ),
    }),
  ]),
);
const described = (index) => ({ ...string, description: `The value of field ${index}.` });

export const LISTS = {
  deep: (scale) =>
    tools(
      30 * scale,
      nested(40, (child) => object({ child }), string),
    ),
  wide: (scale) => tools(5, object(keyed(500 * scale, described))),
  "long strings": (scale) => tools(10, object({}), LINE.repeat(1200 * scale)),
  "big numbers": (scale) =>
    tools(100 * scale, object(keyed(10, (index) => ({ type: "integer", maximum: longId(index) })))),
  references: (scale) => tools(300 * scale, object({ first: { $ref: "#/$defs/Model0" } }, { $defs: MODELS })),
  "long lists": (scale) => tools(1000 * scale, object(keyed(3, described))),
};
