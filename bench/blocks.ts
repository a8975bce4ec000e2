/** The thread's own time on a core, which other processes do not add to. */
export function threadMs() {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** Watches this thread's event loop. Returns a function that gives the longest block since it was last called. */
export function watchBlocks() {
  let [longest, last] = [0, threadMs()];
  function tick() {
    const now = threadMs();
    [longest, last] = [Math.max(longest, now - last), now];
  }
  setInterval(tick, 1).unref();
  return () => {
    tick();
    const found = longest;
    longest = 0;
    return found;
  };
}
