import type { Definition } from "../definition.ts";

export const ACCESS_DEFINITIONS: Definition[] = [];
