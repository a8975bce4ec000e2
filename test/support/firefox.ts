import { existsSync } from "node:fs";
import { launch } from "puppeteer-core";
import { httpServer } from "./basics.ts";
import { installAsRoot, onPath } from "./debian.ts";

const NAMES = ["firefox-esr", "firefox"];
const MAC = "/Applications/Firefox.app/Contents/MacOS/firefox";

const find = () => NAMES.map(onPath).find(Boolean) ?? [MAC].find(existsSync);

/** Puppeteer's profile turns off updates and telemetry. What is left goes to a proxy that answers nothing. */
const offline = (port) => ({
  "network.proxy.type": 1,
  "network.proxy.http": "127.0.0.1",
  "network.proxy.http_port": port,
  "network.proxy.ssl": "127.0.0.1",
  "network.proxy.ssl_port": port,
  "network.proxy.failover_direct": false,
  "network.proxy.allow_bypass": false,
  "network.dns.disabled": true,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
});

/**
 * A stock Firefox, for as long as a home lasts. Root, as in CI, gets Debian's installed. Playwright's BiDi channel needs
 * commands that this one lacks.
 */
export async function firefox(home) {
  installAsRoot("firefox-esr", find());
  const executablePath = find();
  if (!executablePath) throw new Error("This test needs Firefox on PATH. On Debian: apt-get install firefox-esr");
  const deadEnd = home.keep(await httpServer((_, response) => response.destroy()));
  const env = { PATH: process.env.PATH, HOME: home.folder };
  return home.keep(await launch({ browser: "firefox", executablePath, env, extraPrefsFirefox: offline(deadEnd.port) }));
}
