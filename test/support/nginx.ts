import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { untrustedCertificate } from "../fixtures/http-server.js";
import { ROOT, save, stop, until } from "./basics.ts";
import { onPath, unpackAsRoot } from "./debian.ts";

let program = onPath("nginx");

/** The path of nginx. To get it holds up this process, so a file of concurrent tests calls this before them. */
export function nginx() {
  if (program) return program;
  const folder = join(ROOT, "node_modules/.cache/nginx");
  unpackAsRoot("nginx", folder);
  program = [join(folder, "usr/sbin/nginx")].find(existsSync);
  if (!program) throw new Error("This test needs nginx on PATH. On Debian: apt-get install nginx");
  return program;
}

/** nginx as an HTTPS proxy on a loopback port, for as long as a home lasts. `location` is its one such block. */
export async function httpsProxy(home, port, location) {
  const pem = save(home.file("nginx/key.pem"), untrustedCertificate());
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const config = `daemon off; master_process off; pid pid; events {}
    http {
      access_log off; ${folders.join(" ")}
      server { listen 127.0.0.1:${port} ssl; ssl_certificate ${pem}; ssl_certificate_key ${pem}; ${location} }
    }`;
  const args = ["-e", "stderr", "-p", home.file("nginx"), "-c", save(home.file("nginx/nginx.conf"), config)];
  const child = spawn(nginx(), args, { stdio: ["ignore", "ignore", "inherit"] });
  home.keep({ close: () => stop(child) });
  await until(() => existsSync(home.file("nginx/pid")), "nginx to listen");
}
