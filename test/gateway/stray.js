// A preload for the test gateway: on a signal, it makes the plugin's own code fail where nobody waits for it.
process.on("SIGWINCH", async () => globalThis[Symbol.for("clawspan.resident")].bridge.agents.beginTurn());
