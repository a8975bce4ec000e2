/** The bounds on fitting schemas, arguments and results. */
export const FIT_LIMITS = {
  /** Levels of JSON that are looked into. Real schemas stay under 20, and the stack holds many times this. */
  nesting: 100,
  /** Characters that inlining may add to one schema. A few references to references can otherwise make gigabytes. */
  inlinedChars: 200_000,
  /** References followed in a row. Each is tried in turn, until the schema stays within `inlinedChars`. */
  referenceHops: [16, 4, 2, 1, 0],
  /** Characters of one rule or block that a note quotes. */
  noteChars: 2000,
  /** Comparisons of a value with a schema, after which the value is taken to fit. */
  checkSteps: 200_000,
  /** Structured content is a summary when the text is longer than twice its JSON, by this many characters. */
  summaryChars: 200,
} as const;
