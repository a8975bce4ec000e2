import manifest from "../package.json" with { type: "json" };

/** How Clawspan introduces itself to servers and callers. */
export const IMPLEMENTATION = { name: "clawspan", version: manifest.version };
