import { sep } from "node:path";
import { PACKAGE_ROOT } from "../../config/paths.ts";

/** Under `openclaw clawspan`, this is OpenClaw's working copy of the installed plugin. */
export const IS_CAPTURED = PACKAGE_ROOT.split(sep).includes("plugin-captures");

/** No config may point at a copy that goes away. */
export const IS_PASSING_COPY = IS_CAPTURED || PACKAGE_ROOT.split(sep).includes("_npx");
