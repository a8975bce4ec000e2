import { once } from "node:events";
import { createServer } from "node:net";
import { BIN, freePort, save, stop } from "../test/support/basics.ts";
import { mockProvider } from "../test/support/providers.ts";
import { browse } from "../test/support/sign-in.ts";
import { stdioCaller } from "./callers.ts";
import { against, interleave, report } from "./measure.ts";
import { peer } from "./peers.ts";
import { ECHO, milliseconds, Stage } from "./stage.ts";

export async function commands({ rounds = 15 }) {
  await using stage = new Stage();
  const porter = await peer("mcporter");
  const entry = { command: process.execPath, args: [ECHO] };
  const theirs = (lifecycle) => [
    porter,
    "--config",
    save(stage.home.file(`${lifecycle}.json`), { mcpServers: { s: { ...entry, lifecycle } }, imports: [] }),
  ];
  const [cold, warm] = [theirs("ephemeral"), theirs("keep-alive")];
  stage.home.configure({ s: entry }).keep({ close: () => stage.run(...warm, "daemon", "stop") });
  const timed =
    (expected, ...args) =>
    () =>
      milliseconds(async () => {
        if (!(await stage.run(...args)).includes(expected))
          throw new Error(`${args.join(" ")} printed no "${expected}".`);
      });
  const compare = async (title, ours, mcporter, floors = {}) => {
    const results = await interleave(
      { Clawspan: ours, mcporter, ...floors, "node -e 0": timed("", "-e", "0") },
      { rounds, warmups: 2 },
    );
    report(`${title}, from spawn to exit, ${rounds} rounds`, "ms", results, against(results));
  };
  const call = timed("hello", BIN, "call", "s__echo", "text=hello");
  await compare("call, with no hub and no daemon", call, timed("hello", ...cold, "call", "s.echo", "text=hello"));
  await compare(
    "tools from the store, and from mcporter's daemon",
    timed("echo29", BIN, "tools"),
    timed("echo29", ...warm, "list", "s"),
  );
  await stage.serve({ s: entry });
  const greeter = stage.home.keep(createServer((socket) => socket.once("data", () => socket.end("hello"))));
  await once(greeter.listen(0, "127.0.0.1"), "listening");
  const exchange = `require("node:net").connect(${greeter.address().port}, "127.0.0.1")
    .on("data", (data) => process.stdout.write(data)).write("?");`;
  await compare(
    "call, with a hub and a daemon running",
    call,
    timed("hello", ...warm, "call", "s.echo", "text=hello"),
    { "Node, with one exchange on a socket": timed("hello", save(stage.home.file("exchange.cjs"), exchange)) },
  );
}

/** The commands that no peer has in the same form, with no hub running. The provider approves at once. */
export async function chores({ rounds = 9 }) {
  await using stage = new Stage();
  const { url } = stage.home.keep(await mockProvider());
  stage.home.configure({ s: { command: process.execPath, args: [ECHO] }, locked: { url } });
  const command =
    (...args) =>
    () =>
      milliseconds(() => stage.run(BIN, ...args));
  const signIn = () =>
    milliseconds(async () => {
      const child = stage.spawn([BIN, "auth", "locked", "--no-browser"]);
      const exited = once(child, "exit");
      await browse(`${await once(child.stdout, "data")}`.trim());
      if ((await exited)[0] !== 0) throw new Error("The sign-in failed.");
    });
  const other = save(stage.home.file("other.json"), { mcpServers: { t: { command: "t" } } });
  const arms = {
    "node -e 0": () => milliseconds(() => stage.run("-e", "0")),
    auth: signIn,
    "call, signed in": command("call", "locked__echo"),
    servers: command("servers"),
    search: command("search", "say it back"),
    doctor: command("doctor", "s"),
    import: command("import", other),
    "token create": command("token", "create", "--tools", "*"),
  };
  const results = await interleave(arms, { rounds, warmups: 1 });
  report(`From spawn to exit, ${rounds} rounds`, "ms", results, against(results, "node -e 0"));
}

/** With the gateway down, so that the figure is ours alone. */
export async function expose({ rounds = 15 }) {
  await using stage = new Stage();
  const env = { OPENCLAW_GATEWAY_URL: `http://127.0.0.1:${await freePort()}`, OPENCLAW_GATEWAY_TOKEN: "unused" };
  const list = async () => {
    const start = performance.now();
    const child = stage.spawn([BIN, "expose"], env);
    const { tools } = await (await stdioCaller(child)).request("tools/list");
    const ms = performance.now() - start;
    if (tools.length !== 7) throw new Error(`expose listed ${tools.length} tools.`);
    await stop(child);
    return ms;
  };
  const floor = () => milliseconds(() => stage.run("-e", "0"));
  const results = await interleave({ "node -e 0": floor, Clawspan: list }, { rounds, warmups: 2 });
  report(`expose, from spawn to tool list, ${rounds} rounds`, "ms", results, against(results, "node -e 0"));
}
