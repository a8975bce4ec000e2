import type { Command } from "../commands.ts";

export const ACCESS_COMMANDS = {} satisfies Record<string, Command>;
