import { readFileSync } from "node:fs";
import { join } from "node:path";
import { valueAt } from "../json-values.ts";
import { IMPLEMENTATION, isAfter } from "../version.ts";
import { PACKAGE_ROOT, type Paths } from "./paths.ts";

// A new version reaches the gateway in three steps: npm installs the package, `setup` gives OpenClaw a copy of it, and the
// gateway loads that. This says which step is missing. It runs with every command, so it only reads two small files.

const { version: OWN } = IMPLEMENTATION;

/** Where `setup` notes the `version` that it gave OpenClaw, and the `source` folder that it copied. */
export const setupNoteOf = ({ home }: Paths): string => join(home, "setup.json");

/** Nothing while the file is missing or half written, as during an install. */
function textIn(file: string, key: string): string | undefined {
  try {
    const value = valueAt(JSON.parse(readFileSync(file, "utf8")), key);
    return typeof value === "string" ? value : undefined;
  } catch {
    return undefined;
  }
}

const versionIn = (folder: string | undefined): string | undefined =>
  folder && textIn(join(folder, "package.json"), "version");

const behind = (installed: string, who: string, running: string): string =>
  `Clawspan ${installed} is installed, but ${who} still runs ${running}.`;

function ofGateway(paths: Paths, running: string, installed = running): string | undefined {
  const copied = textIn(setupNoteOf(paths), "version") ?? running;
  if (isAfter(installed, running) && isAfter(installed, copied))
    return `${behind(installed, "the gateway", running)} In a shell there, run "clawspan setup".`;
  if (!isAfter(copied, running)) return undefined;
  return `${behind(copied, "the gateway", running)} Restart it: "openclaw gateway restart".`;
}

function ofOtherHub(running: string, installed = running): string | undefined {
  if (!isAfter(installed, running)) return undefined;
  return `${behind(installed, "the hub", running)} Restart "clawspan serve", or the client that starts it.`;
}

/** What this process's hub has to say, if a newer version is installed. */
export function upgradeNotice(paths: Paths, inGateway: boolean): string | undefined {
  if (!inGateway) return ofOtherHub(OWN, versionIn(PACKAGE_ROOT));
  return ofGateway(paths, OWN, versionIn(textIn(setupNoteOf(paths), "source")));
}

/** What a shell command has to say of a hub that runs another version. */
export function upgradeNoticeFor(paths: Paths, running: string, isGateway: boolean): string | undefined {
  const notice = isGateway ? ofGateway(paths, running, OWN) : ofOtherHub(running, OWN);
  if (notice || !isAfter(running, OWN)) return notice;
  return `This command is Clawspan ${OWN}, but ${isGateway ? "the gateway" : "the hub"} runs ${running}. Install that version with npm.`;
}

/** What there is to say of OpenClaw's copy while no gateway runs it. */
export function oldCopyNotice(paths: Paths): string | undefined {
  const copied = textIn(setupNoteOf(paths), "version");
  if (!copied || !isAfter(OWN, copied)) return undefined;
  return `Clawspan ${OWN} is installed, but OpenClaw was last given ${copied}. Run "clawspan setup".`;
}
