import type { Command } from "../commands.ts";

export const DIAGNOSIS_COMMANDS = {} satisfies Record<string, Command>;
