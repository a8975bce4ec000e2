import type { Definition } from "../definition.ts";

export const DIAGNOSIS_DEFINITIONS: Definition[] = [];
