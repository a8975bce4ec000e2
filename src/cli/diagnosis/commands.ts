import type { Command } from "../commands.ts";

// Loaded on use, because every other hub command would pay for their parsers.
export const DIAGNOSIS_COMMANDS = {
  doctor: async (...args) => (await import("./doctor.ts")).doctor(...args),
  why: async (...args) => (await import("./why.ts")).why(...args),
} satisfies Record<string, Command>;
