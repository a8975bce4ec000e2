import { spawn } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { BIN, until } from "./basics.ts";

export const [ENTER, DOWN, ESCAPE] = ["\r", "\u001b[B", "\u001b"];

/** Runs the command on a pseudo-terminal. `answer` waits for some text, and then types. */
export function atTerminal(home, ...args) {
  const line = `stty cols 120 rows 50; exec ${[process.execPath, BIN, ...args].map((word) => `'${word}'`).join(" ")}`;
  const words = process.platform === "darwin" ? ["-q", "/dev/null", "sh", "-c", line] : ["-qec", line, "/dev/null"];
  const child = spawn("script", words, { env: { ...home.env, TERM: "xterm-256color" } });
  home.keep({ close: () => child.kill() });
  let raw = "";
  let read = 0;
  child.stdout.on("data", (chunk) => (raw += chunk));
  const text = () => stripVTControlCharacters(raw);
  return {
    ended: new Promise((resolve) => child.once("close", (code) => resolve({ code, raw, text: text() }))),
    async answer(wanted, keys) {
      await until(() => text().includes(wanted, read), wanted).catch((error) => Promise.reject(`${error}\n${text()}`));
      read = text().indexOf(wanted, read) + wanted.length;
      child.stdin.write(keys);
    },
  };
}
