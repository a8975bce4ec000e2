import { until } from "./basics.ts";
import { atTerminal } from "./terminal.ts";

/** Runs `clawspan answer` at a terminal. Resolves to what it printed. */
export const answer = async (home, ...words) => (await atTerminal(home, "answer", ...words).ended).text;

/** Resolves to the items of `clawspan inbox`, once there are `count` of them. */
export const waiting = (home, count = 1) =>
  until(async () => {
    const items = await home.json("inbox");
    return items.length === count && items;
  }, `${count} in the inbox`);
