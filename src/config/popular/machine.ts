import { existsSync } from "node:fs";
import type { Circumstance } from "./servers.ts";

/** Where Playwright and Puppeteer look for Google Chrome on Linux. */
const CHROME = "/opt/google/chrome/chrome";
const CHROMIUM = ["/usr/bin/chromium", "/usr/bin/chromium-browser", "/snap/bin/chromium"];

export interface Machine extends Record<Circumstance, boolean> {
  chromium?: string;
}

/** This machine, as a server that has the variables `env` finds it. */
export function machineFor(env: Record<string, unknown>): Machine {
  const linux = process.platform === "linux";
  const chromium = linux && !existsSync(CHROME) ? CHROMIUM.find(existsSync) : undefined;
  return {
    "no display": linux && !["DISPLAY", "WAYLAND_DISPLAY"].some((name) => env[name] ?? process.env[name]),
    "Chromium but no Chrome": chromium !== undefined,
    root: linux && process.getuid?.() === 0,
    chromium,
  };
}
